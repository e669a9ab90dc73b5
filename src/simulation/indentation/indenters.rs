//! The set of shapes into which some proxies expand, and its contact query.

use std::ops::ControlFlow;

use glam::Vec3;
use rand::Rng;

use super::box_index::BoxIndex;
use super::contact::{Contact, SnowPoint};
use super::footprints::{self, Footprint, generate_footprints};
use super::posed_mesh::{PosedMesh, cover_with_tiles};
use super::proxy::{Proxy, ProxyShape, TrackKind, TrackParameters};
use super::ruts::{RutSegment, generate_shovel_strip, generate_ski_ruts, generate_tyre_ruts};
use crate::bvh::Bvh;
use crate::math::{Bounds, create_point_rng};

/// The side of the tiles that cover a static mesh, in snow depths.
const TILE_SIZE_PER_DEPTH: f32 = 1.5;
/// A pose is omitted if no surface of the scene lies within this many snow depths below it.
const MAX_POSE_HEIGHT: f32 = 8.0;

/// The spacing of samples that resolves a rut, relative to that for a boot or a mesh.
const RUT_SPACING_RATIO: f32 = 1.8;

/// A contact, with the properties of its shape.
#[derive(Clone, Copy)]
pub struct ShapeContact {
    pub contact: Contact,
    /// That of the shape's proxy.
    pub pattern_index: usize,
    /// The spacing of samples that resolves the shape, relative to the finest.
    pub spacing_ratio: f32,
}

enum Shape {
    Stamp(PosedMesh),
    ShovelMesh(PosedMesh),
    Footprint(Footprint),
    Rut(RutSegment),
}

/// A box that covers part of the indenters in plan.
#[derive(Clone, Copy)]
pub struct IndenterTile {
    pub bounds: Bounds,
    /// An upper bound of the penetration, which is infinite for a mesh.
    pub max_penetration: f32,
}

pub struct Indenters {
    /// Each shape with the pattern index of its proxy.
    shapes: Vec<(Shape, usize)>,
    index: BoxIndex,
    pub tiles: Vec<IndenterTile>,
}

impl Indenters {
    /// Expands stamps and tracks. `scene` has the supports of the snow.
    pub fn from_stamps(proxies: &[Proxy], parameters: &TrackParameters, scene: &Bvh) -> Self {
        Self::new(proxies, parameters, scene, Shape::Stamp)
    }

    /// Expands the proxies whose snow is cleared. Their contacts have an infinite penetration.
    pub fn from_shovels(proxies: &[Proxy], parameters: &TrackParameters, scene: &Bvh) -> Self {
        Self::new(proxies, parameters, scene, Shape::ShovelMesh)
    }

    fn new(proxies: &[Proxy], parameters: &TrackParameters, scene: &Bvh, wrap_mesh: fn(PosedMesh) -> Shape) -> Self {
        let is_near_scene = |mesh: &PosedMesh| {
            let region = mesh.bounds.expand(Vec3::Y * MAX_POSE_HEIGHT * parameters.snow_depth);
            scene.view().for_each_triangle(region, |_, _| ControlFlow::Break(())).is_break()
        };
        let (mut shapes, mut tiles) = (Vec::new(), Vec::new());
        for (proxy_index, proxy) in proxies.iter().enumerate() {
            let seed = u64::from(create_point_rng(parameters.seed, Vec3::X * proxy_index as f32).next_u32());
            let new_shapes: Vec<Shape> = match &proxy.shape {
                ProxyShape::Mesh(bvh) => {
                    let boxes = cover_with_tiles(bvh, TILE_SIZE_PER_DEPTH * parameters.snow_depth).into_iter();
                    tiles.extend(boxes.map(|bounds| IndenterTile { bounds, max_penetration: f32::INFINITY }));
                    shapes.push((wrap_mesh(PosedMesh::from_static(bvh)), proxy.pattern_index));
                    continue;
                }
                ProxyShape::AnimatedMesh(bvh, poses) => {
                    PosedMesh::sample_motion(bvh, poses).into_iter().filter(is_near_scene).map(wrap_mesh).collect()
                }
                ProxyShape::Polyline(kind, points) => expand_polyline(*kind, points, parameters, seed),
            };
            tiles.extend(new_shapes.iter().map(|shape| shape.create_tile(parameters)));
            shapes.extend(new_shapes.into_iter().map(|shape| (shape, proxy.pattern_index)));
        }
        let index = BoxIndex::new(shapes.iter().map(|(shape, _)| shape.create_tile(parameters).bounds));
        Self { shapes, index, tiles }
    }

    /// Iterates over the contacts at `point`.
    pub fn iter_contacts(&self, point: SnowPoint) -> impl Iterator<Item = ShapeContact> {
        self.index.iter_boxes(point.xz, 0.0).filter_map(move |shape_index| {
            let (shape, pattern_index) = &self.shapes[shape_index];
            let spacing_ratio = if matches!(shape, Shape::Rut(_)) { RUT_SPACING_RATIO } else { 1.0 };
            Some(ShapeContact { contact: shape.find_contact(&point)?, pattern_index: *pattern_index, spacing_ratio })
        })
    }

    /// Returns the deepest penetration at `point`, with the earliest time.
    pub fn find_contact(&self, point: SnowPoint) -> Option<Contact> {
        self.iter_contacts(point)
            .map(|shape| shape.contact)
            .reduce(|a, b| Contact { penetration: a.penetration.max(b.penetration), time: a.time.min(b.time) })
    }
}

fn expand_polyline(kind: TrackKind, points: &[Vec3], parameters: &TrackParameters, seed: u64) -> Vec<Shape> {
    let segments = match kind {
        TrackKind::Footprints => {
            return generate_footprints(points, parameters, seed).into_iter().map(Shape::Footprint).collect();
        }
        TrackKind::Tyres => generate_tyre_ruts(points, parameters, seed),
        TrackKind::Skis => generate_ski_ruts(points, parameters, seed),
        TrackKind::Shovel => generate_shovel_strip(points, parameters),
    };
    segments.into_iter().map(Shape::Rut).collect()
}

impl Shape {
    fn create_tile(&self, parameters: &TrackParameters) -> IndenterTile {
        let (bounds, max_penetration) = match self {
            Self::Stamp(mesh) | Self::ShovelMesh(mesh) => (mesh.bounds, f32::INFINITY),
            Self::Footprint(footprint) => (footprint.compute_bounds(), footprints::MAX_SINKAGE * parameters.scale),
            Self::Rut(segment) => (segment.compute_bounds(), segment.max_sinkage()),
        };
        IndenterTile { bounds, max_penetration }
    }

    fn find_contact(&self, point: &SnowPoint) -> Option<Contact> {
        match self {
            Self::Stamp(mesh) => mesh.find_stamp_contact(point),
            Self::ShovelMesh(mesh) => mesh.find_shovel_contact(point),
            Self::Footprint(footprint) => footprint.find_contact(point),
            Self::Rut(segment) => segment.find_contact(point),
        }
    }
}
