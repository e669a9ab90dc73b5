//! Interpolates the vertex attributes and samples the material of a triangle at a hit.

use std::ops::{Add, Mul};

use glam::{Vec2, Vec3, Vec4};

use super::material::{BlendMode, ShadingMaterial, ShadingParameters};
use super::mesh_table::PlacedTriangle;
use super::mipmap::{Mipmap, TextureLookup};
use crate::scene::vertex_alpha_to_coverage;

/// The limits on the offset of a ray's origin from its triangle, in pixel footprints. The minimum avoids
/// self-intersection, and the maximum keeps shadows attached to large triangles. Tuned by eye.
const MIN_ORIGIN_OFFSET: f32 = 0.05;
const MAX_ORIGIN_OFFSET: f32 = 1.5;
/// A bound on the rounding error of an interpolated position, relative to the coordinates of the corners.
const RELATIVE_POSITION_ERROR: f32 = 8.0 * f32::EPSILON;

/// The minimum cosine between a ray and a normal that widens the texture filter. It limits the blur at silhouettes.
const MIN_FILTER_COSINE: f32 = 0.1;

/// A point on the side of a surface from which it is seen.
#[derive(Clone, Copy)]
pub struct SurfacePoint {
    /// The origin of secondary rays, which is slightly off the surface.
    pub position: Vec3,
    /// The interpolated normal.
    pub normal: Vec3,
    /// The normal of the triangle's plane.
    pub geometric_normal: Vec3,
    /// The width of a pixel at this distance from the camera, in metres.
    pub footprint: f32,
}

/// A hit with its triangle's attributes and material.
pub struct SurfaceHit<'a> {
    pub triangle: PlacedTriangle<'a>,
    pub material: &'a ShadingMaterial,
    pub blend_mode: BlendMode,
    /// In local coordinates.
    pub corners: [Vec3; 3],
    /// The weights of the second and third corners.
    pub barycentrics: [f32; 2],
}

impl SurfaceHit<'_> {
    fn interpolate<T: Add<Output = T> + Mul<f32, Output = T>>(&self, [a, b, c]: [T; 3]) -> T {
        let [b_weight, c_weight] = self.barycentrics;
        a * (1.0 - b_weight - c_weight) + b * b_weight + c * c_weight
    }

    /// Returns the width of the isotropic texture filter that has the area of a pixel's `footprint` on the triangle.
    pub fn compute_filter_width(&self, direction: Vec3, footprint: f32) -> f32 {
        let [a, b, c] = self.corners;
        footprint / (b - a).cross(c - a).normalize_or_zero().dot(direction).abs().max(MIN_FILTER_COSINE).sqrt()
    }

    /// Returns the texture coordinates of the corners, and the lookup with `filter_width` in metres.
    fn compute_lookup(&self, filter_width: f32) -> Option<([Vec2; 3], TextureLookup)> {
        let (uvs, [a, b, c]) = (self.triangle.gather_attribute(self.triangle.mesh.uvs)?.map(Vec2::from), self.corners);
        let uv_area = (uvs[1] - uvs[0]).perp_dot(uvs[2] - uvs[0]).abs();
        let uv_width = filter_width * (uv_area / (b - a).cross(c - a).length()).sqrt();
        Some((uvs, TextureLookup { uv: self.interpolate(uvs), uv_width }))
    }

    /// Returns the shading parameters, and `normal` perturbed by the normal map. `filter_width` is in metres.
    pub fn sample_shading(&self, normal: Vec3, filter_width: f32) -> (ShadingParameters, Vec3) {
        let material = self.material;
        let Some((uvs, lookup)) = material.has_shading_maps().then(|| self.compute_lookup(filter_width)).flatten()
        else {
            return (material.base_parameters, normal);
        };
        let mapped_normal =
            material.normal_map.as_ref().and_then(|map| self.apply_normal_map(map, normal, uvs, lookup));
        (material.sample_parameters(lookup), mapped_normal.unwrap_or(normal))
    }

    /// The tangents follow the texture's axes across the triangle, so mirrored coordinates need no special case.
    /// Returns `None` if the map is unreadable or the coordinates are degenerate.
    fn apply_normal_map(&self, map: &Mipmap, normal: Vec3, uvs: [Vec2; 3], lookup: TextureLookup) -> Option<Vec3> {
        let ([a, b, c], [a_uv, b_uv, c_uv]) = (self.corners, uvs.map(|uv| map.transform_uv(uv)));
        let (first_edge, second_edge) = (b_uv - a_uv, c_uv - a_uv);
        let orientation = first_edge.perp_dot(second_edge).signum();
        let compute_tangent =
            |weights: Vec2| ((b - a) * weights.x + (c - a) * weights.y).reject_from_normalized(normal).try_normalize();
        // V increases towards the bottom of the image.
        let right = compute_tangent(Vec2::new(second_edge.y, -first_edge.y) * orientation)?;
        let up = compute_tangent(Vec2::new(second_edge.x, -first_edge.x) * orientation)?;
        let texel = map.sample_data(lookup)? * 2.0 - 1.0;
        ((right * texel.x + up * texel.y) * self.material.normal_scale + normal * texel.z.max(0.0)).try_normalize()
    }

    /// Returns the linear RGBA, filtered over `filter_width` in metres. The alpha of an opaque material has no meaning.
    pub fn sample_colour(&self, filter_width: f32) -> Vec4 {
        let (mesh, material) = (self.triangle.mesh, self.material);
        let lookup = material.has_colour_maps().then(|| self.compute_lookup(filter_width)).flatten();
        let colour = lookup.map_or(material.base_colour, |(_, lookup)| material.sample_colour(lookup));
        let vertex_colour =
            self.triangle.gather_attribute(mesh.colours).map(|colours| self.interpolate(colours.map(Vec4::from)));
        let opacity = self.triangle.gather_attribute(mesh.opacities).map(|opacities| self.interpolate(opacities));
        if let Some((_, lookup)) = lookup.filter(|_| material.is_speckled) {
            let coverage = opacity.or(vertex_colour.map(|colour| vertex_alpha_to_coverage(colour.w))).unwrap_or(1.0);
            return colour.with_w(material.filter_speckles(lookup, colour.w, coverage));
        }
        colour * vertex_colour.unwrap_or(Vec4::ONE) * Vec4::ONE.with_w(opacity.unwrap_or(1.0))
    }

    /// Returns the sRGB false colour, if a field has a value at the hit.
    pub fn compute_false_colour(&self) -> Option<[u8; 3]> {
        let (field, first_index) = self.triangle.mesh.field?;
        let values = self.triangle.get_vertices().map(|vertex| field.get_value(first_index + vertex));
        field.compute_colour(self.interpolate(values))
    }

    /// Returns the point on the side that a ray along `direction` hits.
    pub fn compute_point(&self, direction: Vec3, footprint: f32) -> SurfacePoint {
        let corners @ [a, b, c] = self.corners;
        let plane_normal = (b - a).cross(c - a).normalize_or(-direction);
        let geometric_normal = if plane_normal.dot(direction) > 0.0 { -plane_normal } else { plane_normal };
        let corner_normals = self.triangle.compute_corner_normals();
        let normal = self.interpolate(corner_normals).normalize_or(geometric_normal);
        let normal_sign = 1.0_f32.copysign(normal.dot(geometric_normal));
        let position = self.interpolate(corners);

        // Rays start on the curved surface that the corner normals define, so that adjacent triangles do not shadow
        // each other (Hanika, "Hacking the Shadow Terminator", 2021).
        let tangent_plane_distances =
            [0, 1, 2].map(|index| (normal_sign * (corners[index] - position).dot(corner_normals[index])).max(0.0));
        let curvature_offset = self
            .interpolate(tangent_plane_distances)
            .clamp(MIN_ORIGIN_OFFSET * footprint, MAX_ORIGIN_OFFSET * footprint);
        let rounding_error = RELATIVE_POSITION_ERROR * a.abs().max(b.abs()).max(c.abs()).dot(geometric_normal.abs());
        SurfacePoint {
            position: position + geometric_normal * (curvature_offset + rounding_error),
            normal: normal * normal_sign,
            geometric_normal,
            footprint,
        }
    }
}
