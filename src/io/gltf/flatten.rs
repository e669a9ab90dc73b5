//! Collects the meshes of the default scene into one triangle soup, with a placement for each copy of a repeated mesh.

use nalgebra::Matrix4;
use rayon::prelude::*;

use super::accessor::Decoder;
use super::draw_list::{Draw, DrawList};
use super::elements::Selection;
use super::hierarchy::{Hierarchy, Node};
use super::json::{create_range_error, deserialize_item, format_location};
use super::material_reader::{UvMapping, read_materials};
use super::primitive::{AttributeSet, DecodedPrimitive, Pose, Primitive};
use super::source::Source;
use super::vertex_storage::{PrimitiveCopy, allocate_model, store_copies};
use crate::io::error::{Cause, ParseError};
use crate::io::limits::GeometryTotals;
use crate::io::model::{Model, is_mirroring};
use crate::io::pbr_material::to_scene_materials;
use crate::scene::{Instance, Object, Part};
use crate::settings::{Message, message};

impl Source {
    /// A hidden node becomes an object without parts.
    pub fn flatten(&self, attribute_set: AttributeSet) -> Result<Model, ParseError> {
        let hierarchy = Hierarchy::new(&self.json)?;
        let decoder = Decoder::new(self);
        let draw_list = DrawList::new(&hierarchy, &decoder)?;
        let (materials, uv_mappings) = read_materials(self);
        let flattener = Flattener { hierarchy, decoder, draw_list, uv_mappings, attribute_set };

        let DrawList { draws, first_draws, .. } = &flattener.draw_list;
        // Collecting all results first makes the reported error independent of the thread count.
        let results: Vec<_> = first_draws.par_iter().map(|&index| flattener.decode_mesh(&draws[index])).collect();
        let variants = results.into_iter().collect::<Result<Vec<_>, _>>()?;

        let mut model = flattener.build_model(&variants)?;
        let hidden_nodes = flattener.hierarchy.iter_hidden_mesh_nodes();
        model.scene.objects.extend(hidden_nodes.map(|node_index| flattener.create_object(node_index)));
        model.scene.materials = to_scene_materials(&materials);
        model.shading.materials = materials;
        Ok(model)
    }

    /// Returns a warning for each kind of content that [`Self::flatten`] omits and that other formats therefore lose.
    pub fn list_conversion_warnings(&self) -> Vec<Message> {
        let hidden_count = Hierarchy::new(&self.json).map_or(0, |hierarchy| hierarchy.iter_hidden_mesh_nodes().count());
        let hidden_warning = (hidden_count > 0)
            .then(|| message!("the input's hidden nodes ({hidden_count}) are kept only in glTF output"));
        let file_warnings = self.extension_files.iter().map(|file| {
            let (path, extension_name) = (&file.path, &file.extension_name);
            message!("\"{path}\" of {extension_name} is kept only in glTF output")
        });
        hidden_warning.into_iter().chain(file_warnings).collect()
    }
}

/// The decoded primitives of one variant of a mesh. Each has triangles.
type Variant = Vec<DecodedPrimitive>;

struct Flattener<'a> {
    hierarchy: Hierarchy,
    decoder: Decoder<'a>,
    draw_list: DrawList,
    /// Indexed by material. `None` for a material without textures.
    uv_mappings: Vec<Option<UvMapping>>,
    attribute_set: AttributeSet<'a>,
}

impl Flattener<'_> {
    fn decode_mesh(&self, draw: &Draw) -> Result<Variant, ParseError> {
        let (node, mesh) = (&self.hierarchy.nodes[draw.node_index], &self.draw_list.meshes[&draw.mesh_index]);
        let morph_weights = node.weights.as_ref().unwrap_or(&mesh.weights);
        let pose = Pose { morph_weights, joint_matrices: self.compute_joint_matrices(node)? };
        let default_mapping = (self.attribute_set == AttributeSet::Shading).then_some(&UvMapping::DEFAULT);
        let decode_primitive = |(primitive_index, primitive): (usize, &Primitive)| {
            let location = format!("meshes[{}].primitives[{primitive_index}]", draw.mesh_index);
            let uv_mapping = match primitive.material {
                Some(index) => (self.uv_mappings.get(index))
                    .ok_or_else(|| create_range_error("material", index, self.uv_mappings.len()).at(&location))?,
                None => &None,
            };
            primitive.decode(
                &self.decoder,
                &pose,
                uv_mapping.as_ref().or(default_mapping),
                self.attribute_set,
                &location,
            )
        };
        let results: Vec<_> = mesh.primitives.par_iter().enumerate().map(decode_primitive).collect();
        results
            .into_iter()
            .filter(|result| !result.as_ref().is_ok_and(|primitive| primitive.triangles.is_empty()))
            .collect()
    }

    /// Returns no matrices if `node` has no skin.
    fn compute_joint_matrices(&self, node: &Node) -> Result<Vec<Matrix4<f64>>, ParseError> {
        let Some(skin_index) = node.skin else { return Ok(Vec::new()) };
        let locate_error = |cause: Cause| cause.at(format_location("skins", skin_index));
        let skin: gltf::json::Skin = deserialize_item(&self.decoder.source.json, "skins", skin_index)?;
        let inverse_bind_matrices = match skin.inverse_bind_matrices {
            Some(accessor) => (self.decoder.get_accessor(accessor.value())?)
                .read_floats(Selection::First(skin.joints.len()), [0.0; 16])
                .map_err(locate_error)?,
            None => Vec::new(),
        };
        let world_transforms = &self.hierarchy.world_transforms;
        let compute_joint_matrix = |(joint_index, node_index): (usize, usize)| {
            let world_transform = world_transforms.get(node_index);
            let world_transform = world_transform
                .ok_or_else(|| locate_error(create_range_error("node", node_index, world_transforms.len())))?;
            let inverse_bind_matrix = inverse_bind_matrices.get(joint_index);
            Ok(world_transform
                * inverse_bind_matrix.map_or(Matrix4::identity(), |matrix| Matrix4::from_column_slice(matrix).cast()))
        };
        skin.joints.iter().map(|joint| joint.value()).enumerate().map(compute_joint_matrix).collect()
    }

    /// Names the object after its node, or else its mesh, or else its index.
    fn create_object(&self, node_index: usize) -> Object {
        let node = &self.hierarchy.nodes[node_index];
        let get_mesh_name = || self.decoder.source.json["meshes"][node.mesh?]["name"].as_str();
        let is_named = |name: &&str| !name.is_empty();
        let name = node.name.as_deref().filter(is_named).or_else(get_mesh_name).filter(is_named);
        Object {
            name: name.map_or_else(|| format!("node_{node_index}"), str::to_owned),
            node: Some(node_index),
            ..Object::default()
        }
    }

    fn build_model(&self, variants: &[Variant]) -> Result<Model, ParseError> {
        let (is_variant_shared, stored_totals) = self.select_shared_variants(variants)?;
        let mut model = allocate_model(&stored_totals, variants).map_err(|cause| cause.at("the scene"))?;
        let mut copies = Vec::new();
        // For each variant, the first stored triangle of its latest stored copy.
        let (mut first_stored_triangles, mut stored_count) = (vec![None; variants.len()], 0);
        let scene = &mut model.scene;
        for draw in self.draw_list.draws.iter().filter(|draw| !variants[draw.variant_index].is_empty()) {
            let (primitives, is_shared) = (&variants[draw.variant_index], is_variant_shared[draw.variant_index]);
            let node_transform = self.hierarchy.world_transforms[draw.node_index];
            for instance_transform in self.hierarchy.nodes[draw.node_index].iter_instance_transforms(&self.decoder)? {
                if primitives.iter().all(|primitive| !primitive.is_skinned) {
                    scene.instances.push(Instance {
                        mesh_id: draw.variant_index,
                        transform: node_transform * instance_transform,
                        parts: scene.parts.len()..scene.parts.len() + primitives.len(),
                    });
                }
                let reused_triangle = first_stored_triangles[draw.variant_index].filter(|_| is_shared);
                let mut stored_start = reused_triangle.unwrap_or(stored_count);
                first_stored_triangles[draw.variant_index] = Some(stored_start);
                for primitive in primitives {
                    // Skinned positions are in the scene's coordinates, whatever the node's transform is.
                    let parent_transform = if primitive.is_skinned { Matrix4::identity() } else { node_transform };
                    let transform = (parent_transform * instance_transform).prepend_translation(&primitive.origin);
                    let triangles = scene.add_placement(
                        stored_start..stored_start + primitive.triangles.len(),
                        is_shared.then_some(transform),
                        is_shared && is_mirroring(&transform),
                    );
                    scene.parts.push(Part { triangles, object: scene.objects.len(), material: primitive.material });
                    copies.push(PrimitiveCopy {
                        draw,
                        primitive,
                        transform,
                        is_shared,
                        is_stored: reused_triangle.is_none(),
                    });
                    stored_start += primitive.triangles.len();
                }
                stored_count = stored_count.max(stored_start);
            }
            scene.objects.push(self.create_object(draw.node_index));
        }
        if scene.placements.iter().all(|placement| placement.transform.is_none()) {
            scene.placements.clear();
        }
        store_copies(&mut model, &copies)?;
        Ok(model)
    }

    /// Returns whether each variant is stored once for all its copies, and the totals of the stored geometry.
    ///
    /// Also checks the decoded sizes against the limits, because Draco data need not agree with its declared sizes.
    fn select_shared_variants(&self, variants: &[Variant]) -> Result<(Vec<bool>, GeometryTotals), ParseError> {
        let mut copy_counts = vec![0_usize; variants.len()];
        let (mut placed_totals, mut stored_totals) = (GeometryTotals::default(), GeometryTotals::default());
        for draw in &self.draw_list.draws {
            let copy_count = &mut copy_counts[draw.variant_index];
            let stored_copy_count = usize::from(*copy_count == 0);
            let locate_error = |cause: Cause| cause.at(format_location("nodes", draw.node_index));
            *copy_count = copy_count.saturating_add(draw.instance_count);
            for primitive in &variants[draw.variant_index] {
                let counts = [primitive.triangles.len(), primitive.positions.len()];
                placed_totals.add_primitive(counts, draw.instance_count).map_err(locate_error)?;
                stored_totals.add_primitive(counts, stored_copy_count).map_err(locate_error)?;
            }
        }
        Ok((copy_counts.into_iter().map(|copy_count| copy_count > 1).collect(), stored_totals))
    }
}
