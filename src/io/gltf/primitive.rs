//! Decodes a primitive to triangles, and applies its morph weights and its skin.

use std::collections::BTreeMap;

use gltf::json::accessor::ComponentType;
use gltf::json::mesh::{TRIANGLE_FAN, TRIANGLE_STRIP, TRIANGLES};
use nalgebra::{Matrix4, Vector3};
use serde::Deserialize;

use super::accessor::Decoder;
use super::compression::DracoMesh;
use super::elements::{Elements, PackedArray, Selection};
use super::json::{create_range_error, to_usize};
use super::material_reader::UvMapping;
use crate::io::error::{Cause, ParseError};
use crate::io::limits;
use crate::io::model::{check_indices, compute_normal_matrix, zero_non_finite};
use crate::mesh::compact_indices;
use crate::scene::split_component;

/// The vertex attributes to decode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::io) enum AttributeSet<'a> {
    /// Those of a [`Scene`](crate::scene::Scene), with the attributes that have these names.
    Scene(&'a [String]),
    /// Also normals, and texture coordinates that no material uses.
    Shading,
}

#[derive(Deserialize)]
pub(super) struct Mesh {
    pub primitives: Vec<Primitive>,
    #[serde(default)]
    pub weights: Vec<f32>,
}

/// Accessor indices by attribute name.
type Attributes = BTreeMap<String, usize>;

#[derive(Deserialize)]
pub(super) struct Primitive {
    attributes: Attributes,
    indices: Option<usize>,
    pub material: Option<usize>,
    mode: Option<u32>,
    #[serde(default)]
    targets: Vec<Attributes>,
    #[serde(default)]
    extensions: PrimitiveExtensions,
}

#[derive(Default, Deserialize)]
struct PrimitiveExtensions {
    #[serde(rename = "KHR_draco_mesh_compression")]
    draco: Option<DracoExtension>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DracoExtension {
    buffer_view: usize,
    attributes: BTreeMap<String, u32>,
}

/// The deformation of a mesh.
pub(super) struct Pose<'a> {
    pub morph_weights: &'a [f32],
    /// From the mesh's coordinates to the scene's, for each joint of a skin. Empty without a skin.
    pub joint_matrices: Vec<Matrix4<f64>>,
}

/// Each attribute has one value for each position, or is empty.
#[derive(Default)]
pub(super) struct DecodedPrimitive {
    pub positions: PackedArray<[f32; 3]>,
    /// The origin of `positions`. Skinned positions are in the scene's coordinates, which may be too large for `f32`.
    pub origin: Vector3<f64>,
    pub is_skinned: bool,
    /// The index in the skin of the joint with the largest weight.
    pub dominant_joints: Vec<usize>,
    pub normals: Vec<[f32; 3]>,
    pub uvs: Vec<[f32; 2]>,
    pub colours: Vec<[f32; 4]>,
    /// In the order of the requested names.
    pub attributes: Vec<Vec<f32>>,
    pub triangles: PackedArray<[u32; 3]>,
    pub material: Option<usize>,
}

/// The triangles of a primitive, and the undecoded elements of its attributes and of each morph target by name.
#[derive(Default)]
pub(super) struct RawPrimitive {
    pub triangles: Vec<[u32; 3]>,
    pub attributes: BTreeMap<String, Elements>,
    pub targets: Vec<BTreeMap<String, Elements>>,
}

impl Primitive {
    /// The triangles are those of [`decode`](Self::decode), in the same order. `location` is used in errors.
    pub fn read_raw(&self, decoder: &Decoder, location: &str) -> Result<RawPrimitive, ParseError> {
        if !self.attributes.contains_key("POSITION")
            || !(TRIANGLES..=TRIANGLE_FAN).contains(&self.mode.unwrap_or(TRIANGLES))
        {
            return Ok(RawPrimitive::default());
        }
        let reader = AttributeReader::new(self, decoder, location)?;
        let read_attribute = |(name, &index): (&String, &usize)| Ok((name.clone(), reader.get_elements(name, index)?));
        let attributes: BTreeMap<_, _> =
            self.attributes.iter().map(read_attribute).collect::<Result<_, ParseError>>()?;
        let read_target = |target: &Attributes| {
            target.iter().map(|(name, &index)| Ok((name.clone(), decoder.get_accessor(index)?))).collect()
        };
        let targets = self.targets.iter().map(read_target).collect::<Result<_, ParseError>>()?;
        Ok(RawPrimitive {
            triangles: reader.read_triangles(attributes["POSITION"].count)?.to_vec(),
            attributes,
            targets,
        })
    }

    /// Returns the triangle count and the vertex count that the accessors declare, without decoding them.
    pub fn get_declared_counts(&self, decoder: &Decoder) -> [usize; 2] {
        let get_count =
            |accessor_index: usize| to_usize(&decoder.source.json["accessors"][accessor_index]["count"]).unwrap_or(0);
        let Some(vertex_count) = self.attributes.get("POSITION").copied().map(get_count) else { return [0; 2] };
        let index_count = self.indices.map_or(vertex_count, get_count);
        match self.mode.unwrap_or(TRIANGLES) {
            TRIANGLES => [index_count / 3, vertex_count.min(index_count)],
            TRIANGLE_STRIP | TRIANGLE_FAN => [index_count.saturating_sub(2), vertex_count.min(index_count)],
            _ => [0; 2],
        }
    }

    /// Texture coordinates are decoded only with a `uv_mapping`. `location` is used in errors.
    pub fn decode(
        &self,
        decoder: &Decoder,
        pose: &Pose,
        uv_mapping: Option<&UvMapping>,
        attribute_set: AttributeSet,
        location: &str,
    ) -> Result<DecodedPrimitive, ParseError> {
        let (Some(&position_accessor), TRIANGLES..=TRIANGLE_FAN) =
            (self.attributes.get("POSITION"), self.mode.unwrap_or(TRIANGLES))
        else {
            return Ok(DecodedPrimitive::default());
        };
        let mut reader = AttributeReader::new(self, decoder, location)?;
        let positions = reader.get_elements("POSITION", position_accessor)?;
        let vertex_count = positions.count;
        let mut triangles = reader.read_triangles(vertex_count)?;
        // Many primitives may each use a few vertices of one large accessor.
        let used_vertices = (vertex_count > 3 * triangles.len()).then(|| {
            let mut reindexed_triangles = triangles.to_vec();
            let used_vertices = compact_indices(&mut reindexed_triangles);
            triangles = reindexed_triangles.into();
            used_vertices
        });
        reader.selection = match &used_vertices {
            Some(indices) => Selection::Indexed { indices, min_count: vertex_count },
            None => Selection::First(vertex_count),
        };

        let mut decoded = DecodedPrimitive { triangles, material: self.material, ..DecodedPrimitive::default() };
        decoded.positions = match positions.try_cast(ComponentType::F32) {
            Some(positions) if used_vertices.is_none() && self.targets.is_empty() => positions,
            _ => reader.read_morphed_attribute("POSITION", pose.morph_weights)?.into(),
        };
        decoded.colours = reader.read_attribute("COLOR_0", [1.0; 4])?;
        decoded.colours.iter_mut().for_each(|colour| *colour = zero_non_finite(*colour));
        match attribute_set {
            AttributeSet::Scene(names) => {
                decoded.attributes = names.iter().map(|name| reader.read_component(name)).collect::<Result<_, _>>()?;
            }
            AttributeSet::Shading => decoded.normals = reader.read_morphed_attribute("NORMAL", pose.morph_weights)?,
        }
        if let Some(UvMapping { set_index, transform }) = uv_mapping {
            decoded.uvs = reader.read_attribute(&format!("TEXCOORD_{set_index}"), [0.0; 2])?;
            decoded.uvs.iter_mut().for_each(|uv| *uv = zero_non_finite(transform.apply(*uv)));
        }
        if !pose.joint_matrices.is_empty() {
            reader.apply_skin(&mut decoded, &pose.joint_matrices)?;
        }
        Ok(decoded)
    }
}

struct AttributeReader<'a> {
    primitive: &'a Primitive,
    decoder: &'a Decoder<'a>,
    draco_mesh: Option<DracoMesh>,
    selection: Selection<'a>,
    location: &'a str,
}

impl<'a> AttributeReader<'a> {
    fn new(primitive: &'a Primitive, decoder: &'a Decoder<'a>, location: &'a str) -> Result<Self, ParseError> {
        let draco_mesh = primitive
            .extensions
            .draco
            .as_ref()
            .map(|draco| decoder.decode_draco_mesh(draco.buffer_view))
            .transpose()?;
        Ok(Self { primitive, decoder, draco_mesh, selection: Selection::First(0), location })
    }

    /// Returns a function that locates an error at the primitive's `property`.
    fn locate_error(&self, property: &str) -> impl Fn(Cause) -> ParseError {
        move |cause| cause.at(format_args!("{}, {property}", self.location))
    }

    fn read_triangles(&self, vertex_count: usize) -> Result<PackedArray<[u32; 3]>, ParseError> {
        let (indices, mode) = match (&self.draco_mesh, self.primitive.indices) {
            (Some(mesh), _) => (mesh.collect_indices().into(), None),
            (None, Some(accessor_index)) => {
                let indices = self.decoder.get_accessor(accessor_index)?.read_indices();
                (indices.map_err(self.locate_error("indices"))?, self.primitive.mode)
            }
            (None, None) => (Vec::from_iter(0..vertex_count as u32).into(), self.primitive.mode),
        };
        check_indices(&indices, vertex_count).map_err(self.locate_error("indices"))?;
        let last_corners = 2..indices.len();
        Ok(match mode {
            Some(TRIANGLE_STRIP) => {
                let get_triangle =
                    |last: usize| [last - 2, last - 1 + last % 2, last - last % 2].map(|corner| indices[corner]);
                let has_distinct_vertices = |&[a, b, c]: &[u32; 3]| a != b && b != c && c != a;
                Vec::from_iter(last_corners.map(get_triangle).filter(has_distinct_vertices)).into()
            }
            Some(TRIANGLE_FAN) => {
                Vec::from_iter(last_corners.map(|last| [indices[0], indices[last - 1], indices[last]])).into()
            }
            _ => indices.into_chunks(),
        })
    }

    fn get_elements(&self, name: &str, accessor_index: usize) -> Result<Elements, ParseError> {
        let draco_id = self.primitive.extensions.draco.as_ref().and_then(|draco| draco.attributes.get(name));
        match (&self.draco_mesh, draco_id) {
            (Some(mesh), Some(&id)) => {
                let is_normalized = self.decoder.source.json["accessors"][accessor_index]["normalized"] == true;
                mesh.read_attribute(id, is_normalized).map_err(self.locate_error(name))
            }
            _ => self.decoder.get_accessor(accessor_index),
        }
    }

    /// Returns no values if the primitive lacks the attribute `name`. Missing components come from `default`.
    fn read_attribute<const N: usize>(&self, name: &str, default: [f32; N]) -> Result<Vec<[f32; N]>, ParseError> {
        let Some(&accessor_index) = self.primitive.attributes.get(name) else { return Ok(Vec::new()) };
        self.get_elements(name, accessor_index)?.read_floats(self.selection, default).map_err(self.locate_error(name))
    }

    /// Reads the component that `name` selects. It matches in any letter case, and without a leading underscore.
    fn read_component(&self, name: &str) -> Result<Vec<f32>, ParseError> {
        let (name, component) = split_component(name);
        let is_match = |key: &&String| key.trim_start_matches('_').eq_ignore_ascii_case(name.trim_start_matches('_'));
        let Some(key) = self.primitive.attributes.keys().find(is_match) else { return Ok(Vec::new()) };
        let vectors = self.read_attribute(key, [f32::NAN; 4])?;
        Ok(vectors.into_iter().map(|vector| vector[component.unwrap_or(0)]).collect())
    }

    fn read_morphed_attribute(&self, name: &str, weights: &[f32]) -> Result<Vec<[f32; 3]>, ParseError> {
        let active_count = weights.iter().filter(|&&weight| weight != 0.0).count();
        limits::check_count("morph targets in use", active_count, limits::MAX_MORPH_TARGETS)
            .map_err(self.locate_error("targets"))?;
        let mut values = self.read_attribute(name, [0.0; 3])?;
        for (target, &weight) in self.primitive.targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
            let Some(&accessor_index) = target.get(name) else { continue };
            let displacements = self.decoder.get_accessor(accessor_index)?.read_floats(self.selection, [0.0; 3]);
            let displacements = displacements.map_err(self.locate_error("targets"))?;
            for (value, displacement) in values.as_flattened_mut().iter_mut().zip(displacements.as_flattened()) {
                *value += weight * displacement;
            }
        }
        Ok(values)
    }

    /// Applies linear blend skinning, if the primitive has joints.
    fn apply_skin(&self, decoded: &mut DecodedPrimitive, joint_matrices: &[Matrix4<f64>]) -> Result<(), ParseError> {
        let mut joint_sets = Vec::new();
        for set_index in (0..).take_while(|index| self.primitive.attributes.contains_key(&format!("JOINTS_{index}"))) {
            limits::check_count("sets of joints", set_index + 1, limits::MAX_JOINT_SETS)
                .map_err(self.locate_error("JOINTS"))?;
            let [joints, weights] =
                ["JOINTS", "WEIGHTS"].map(|name| self.read_attribute(&format!("{name}_{set_index}"), [0.0; 4]));
            joint_sets.push((joints?, weights?));
        }
        if joint_sets.is_empty() {
            return Ok(());
        }
        decoded.is_skinned = true;
        decoded.origin = joint_matrices[0].column(3).xyz();
        let mut positions = decoded.positions.to_vec();
        for (vertex, position) in positions.iter_mut().enumerate() {
            let influences = joint_sets.iter().flat_map(|(joints, weights)| {
                joints[vertex].into_iter().zip(weights.get(vertex).copied().unwrap_or_default())
            });
            let dominant_influence = influences.clone().max_by(|a, b| a.1.total_cmp(&b.1));
            decoded.dominant_joints.push(dominant_influence.map_or(0, |(joint, _)| joint as usize));
            let skin_matrix = blend_joint_matrices(joint_matrices, influences).map_err(self.locate_error("JOINTS"))?;
            let skinned_position = (skin_matrix * Vector3::from(*position).cast().push(1.0)).xyz();
            *position = (skinned_position - decoded.origin).cast().into();
            if let Some(normal) = decoded.normals.get_mut(vertex) {
                *normal = (compute_normal_matrix(&skin_matrix) * Vector3::from(*normal).cast()).cast().into();
            }
        }
        decoded.positions = positions.into();
        Ok(())
    }
}

/// `influences` are pairs of a joint index and a weight. The weights are normalised.
fn blend_joint_matrices(
    joint_matrices: &[Matrix4<f64>],
    influences: impl Iterator<Item = (f32, f32)>,
) -> Result<Matrix4<f64>, Cause> {
    let (mut weighted_sum, mut total_weight) = (Matrix4::zeros(), 0.0);
    for (joint_index, weight) in influences.filter(|&(_, weight)| weight != 0.0) {
        let matrix = joint_matrices.get(joint_index as usize);
        let matrix = matrix.ok_or_else(|| create_range_error("joint", joint_index as usize, joint_matrices.len()))?;
        weighted_sum += matrix * f64::from(weight);
        total_weight += f64::from(weight);
    }
    Ok(if total_weight == 0.0 { joint_matrices[0] } else { weighted_sum / total_weight })
}
