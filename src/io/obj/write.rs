//! Writes OBJ text, with its material library and textures as companions.

use rayon::prelude::*;

use super::chunk::AttributeCounts;
use super::mtl_material::MtlMaterial;
use super::read::Source;
use super::{ADDED_BEGIN_MARKER, ADDED_END_MARKER, LABEL_PREFIX, NOTE_PREFIX};
use crate::io::model::{Shading, compute_extent_and_centre, get_or_insert_with, try_normalize, zero_non_finite};
use crate::io::output::OutputFiles;
use crate::io::pbr_material::{OpacitySource, PbrMaterial};
use crate::io::speckle_bands::{split_into_bands, threshold_material};
use crate::io::spool::Chunk;
use crate::io::text::{NameAllocator, sanitize_file_name, sanitize_text};
use crate::math::srgb;
use crate::scene::{AddedMesh, Alpha, Part, Scene};
use crate::settings::Message;

/// The number of lines that one parallel task formats.
const LINES_PER_CHUNK: usize = 1 << 14;
/// The significant digits of a mesh's extent that positions keep at any offset. This exceeds single precision.
const POSITION_DIGITS: f64 = 9.0;
/// The reciprocal of the step to which colours, UVs and normals are rounded.
const ATTRIBUTE_SCALE: f64 = 1e6;

/// Writes the scene with [`copy_source`](Self::copy_source) or [`write_scene`](Self::write_scene), and then the added
/// meshes with [`append_batch`](Self::append_batch).
#[derive(Default)]
pub(in crate::io) struct Writer {
    pub chunks: Vec<Chunk>,
    attribute_counts: AttributeCounts,
    materials: Vec<MtlMaterial>,
    material_names: NameAllocator,
}

/// The state that the batches of added meshes share.
pub(in crate::io) struct Additions {
    /// One scale for all meshes keeps their shared positions equal.
    position_scale: f64,
    scene_chunk_count: usize,
    scene_material_count: usize,
    /// The name of each material, or of each band of coverage of a speckled one.
    material_names: Vec<((PbrMaterial, Option<f32>), String)>,
}

/// The vertex attributes of a mesh. All but the positions may be empty.
struct Vertices<'a> {
    positions: &'a [[f64; 3]],
    colours: &'a [[f32; 4]],
    uvs: &'a [[f32; 2]],
    normals: &'a [[f32; 3]],
}

impl Writer {
    pub fn write_label(&mut self, label: &str) {
        self.write_line(&format!("{LABEL_PREFIX}{}", sanitize_text(label)));
    }

    /// Starts the output with the text of an OBJ file.
    pub fn copy_source(&mut self, source: &Source) {
        self.chunks = source.text.iter().cloned().map(Chunk::from).collect();
        self.attribute_counts = source.attribute_counts;
        self.materials.clone_from(&source.materials);
        let last_chunk = source.text.iter().rfind(|chunk| !chunk.is_empty()).cloned().unwrap_or_default();
        // A trailing continuation would absorb the next statement.
        if last_chunk.trim_ascii_end().ends_with(b"\\") && !last_chunk.ends_with(b"\n\n") {
            self.write_line("\n");
        } else if !last_chunk.ends_with(b"\n") {
            self.write_line("");
        }
    }

    /// Starts the output with a scene from another format.
    pub fn write_scene(
        &mut self,
        scene: &Scene,
        Shading { normals, materials }: &Shading,
        warnings: &mut Vec<Message>,
    ) {
        if scene.parts.iter().any(|part| has_vertex_transparency(scene, part)) {
            warnings.push("OBJ has no vertex alpha, so it was omitted; glTF output keeps it".into());
        }
        let vertices = Vertices { positions: &scene.positions, colours: &scene.colours, uvs: &scene.uvs, normals };
        let base_counts = self.write_vertices(&vertices, compute_position_scale(&scene.positions));
        let fallback_material = PbrMaterial::create_fallback(scene);
        let mut material_names = vec![None; materials.len() + 1];
        let mut object_names = NameAllocator::default();
        let mut current_object = None;
        for part in &scene.parts {
            if current_object.replace(part.object) != Some(part.object) {
                let name = object_names.allocate_name(&sanitize_name(&scene.objects[part.object].name, "object"));
                self.write_line(&format!("o {name}"));
            }
            let index = part.material.unwrap_or(materials.len());
            let name = material_names[index]
                .get_or_insert_with(|| self.define_material(materials.get(index).unwrap_or(&fallback_material)));
            self.write_line(&format!("usemtl {name}"));
            self.write_faces(&scene.triangles[part.triangles.clone()], &vertices, base_counts);
        }
    }

    /// Prepares to append meshes that lie in the bounding box of `positions`.
    pub fn begin_additions<'a>(&self, positions: impl IntoIterator<Item = &'a [f64; 3]>) -> Additions {
        Additions {
            position_scale: compute_position_scale(positions),
            scene_chunk_count: self.chunks.len(),
            scene_material_count: self.materials.len(),
            material_names: Vec::new(),
        }
    }

    /// Appends `meshes`, which must have no instances.
    pub fn append_batch(&mut self, additions: &mut Additions, meshes: &[&AddedMesh]) {
        // A name has one definition, and the snow of a previous run takes that of the new snow.
        let is_replaced = |material: &mut MtlMaterial| meshes.iter().any(|mesh| mesh.appearance.name == material.name);
        additions.scene_material_count -=
            self.materials.extract_if(..additions.scene_material_count, is_replaced).count();
        self.material_names = NameAllocator::default();
        for material in &self.materials {
            self.material_names.allocate_name(&material.name);
        }
        if !meshes.is_empty() && self.chunks.len() == additions.scene_chunk_count {
            self.write_line(ADDED_BEGIN_MARKER);
        }
        for note in meshes.iter().filter_map(|mesh| mesh.note.as_deref()) {
            self.write_line(&format!("{NOTE_PREFIX}{}", sanitize_text(note)));
        }
        self.write_added_meshes(meshes, additions);
    }

    /// Returns the whole text, and the byte count of the added meshes and their textures.
    pub fn finish(mut self, additions: Additions, files: &mut OutputFiles) -> (Vec<Chunk>, usize) {
        if self.chunks.len() > additions.scene_chunk_count {
            self.write_line(ADDED_END_MARKER);
        }
        let mesh_bytes: usize = self.chunks[additions.scene_chunk_count..].iter().map(Chunk::len).sum();
        let texture_bytes = self.write_library(additions.scene_material_count, files);
        (self.chunks, mesh_bytes + texture_bytes)
    }

    /// Returns the byte count of the textures that the first `scene_material_count` materials do not use.
    fn write_library(&mut self, scene_material_count: usize, files: &mut OutputFiles) -> usize {
        let stem = sanitize_stem(&files.get_stem());
        let (mut library, mut image_paths, mut added_texture_bytes) = (String::new(), Vec::new(), 0);
        for (index, material) in self.materials.iter().enumerate() {
            library += &material.format_definition(|image| {
                get_or_insert_with(&mut image_paths, image, |image| {
                    added_texture_bytes += if index < scene_material_count { 0 } else { image.bytes.len() };
                    let image_stem = format!("{stem}_textures/{}", sanitize_file_name(&image.name));
                    files.add_companion(&image_stem, image.extension(), vec![image.bytes.clone().into()])
                })
            });
        }
        if !library.is_empty() {
            let name = files.add_companion(&stem, "mtl", vec![library.into()]);
            self.chunks.insert(0, format!("mtllib {name}\n# {}\n", files.format_checksum_record()).into());
        }
        added_texture_bytes
    }

    fn write_added_meshes(&mut self, meshes: &[&AddedMesh], additions: &mut Additions) {
        let &mut Additions { position_scale, ref mut material_names, .. } = additions;
        for mesh in meshes {
            let mut material = PbrMaterial::from(&mesh.appearance);
            // OBJ has no vertex alpha, so the material takes its mean.
            if !mesh.opacities.is_empty() && !mesh.appearance.speckled {
                let opacity_sum: f64 = mesh.opacities.iter().copied().map(f64::from).sum();
                material.base_colour[3] *= (opacity_sum / mesh.opacities.len() as f64) as f32;
            }
            let vertices =
                Vertices { positions: &mesh.positions, colours: &[], uvs: &mesh.uvs, normals: &mesh.normals };
            let name = sanitize_name(&mesh.name, "added");
            // An `o` statement does not end a group, so the scene's last group would include these faces.
            self.write_line(&format!("o {name}\ng {name}"));
            let base_counts = self.write_vertices(&vertices, position_scale);
            let bands = if mesh.appearance.speckled { split_into_bands(mesh) } else { Vec::new() };
            let band_groups = bands.iter().map(|(coverage, triangles)| (Some(*coverage), triangles));
            for (coverage, triangles) in band_groups.chain(bands.is_empty().then_some((None, &mesh.triangles))) {
                let material_name = get_or_insert_with(material_names, (material.clone(), coverage), |_| {
                    let band_material =
                        coverage.map(|coverage| move_mask_to_opacity_map(threshold_material(&material, coverage)));
                    self.define_material(band_material.as_ref().unwrap_or(&material))
                });
                self.write_line(&format!("usemtl {material_name}\ns 1"));
                self.write_faces(triangles, &vertices, base_counts);
            }
        }
    }

    /// Adds a material to the library, and returns its unique name.
    fn define_material(&mut self, material: &PbrMaterial) -> String {
        let name = self.material_names.allocate_name(&sanitize_name(&material.name, "material"));
        self.materials.push(MtlMaterial::from_pbr(&name, material));
        name
    }

    fn write_line(&mut self, text: &str) {
        self.chunks.push(format!("{text}\n").into());
    }

    /// Formats `count` statements in parallel.
    fn write_statements(&mut self, keyword: &str, count: usize, push_arguments: impl Fn(usize, &mut Vec<u8>) + Sync) {
        self.chunks.par_extend((0..count).into_par_iter().step_by(LINES_PER_CHUNK).map(|start| {
            let range = start..count.min(start + LINES_PER_CHUNK);
            let mut text = Vec::with_capacity(40 * range.len());
            for index in range {
                text.extend_from_slice(keyword.as_bytes());
                push_arguments(index, &mut text);
                text.push(b'\n');
            }
            Chunk::from(text)
        }));
    }

    /// Writes `vertices`, and returns the attribute counts before them.
    fn write_vertices(&mut self, vertices: &Vertices, position_scale: f64) -> AttributeCounts {
        let Vertices { positions, colours, uvs, normals } = vertices;
        self.write_statements("v", positions.len(), |index, text| {
            push_numbers(text, positions[index], position_scale);
            if let Some(&[red, green, blue, _]) = colours.get(index) {
                push_numbers(text, [red, green, blue].map(srgb::encode_channel), ATTRIBUTE_SCALE);
            }
        });
        self.write_statements("vt", uvs.len(), |index, text| {
            let [u, v] = zero_non_finite(uvs[index]).map(f64::from);
            push_numbers(text, [u, 1.0 - v], ATTRIBUTE_SCALE);
        });
        self.write_statements("vn", normals.len(), |index, text| {
            push_numbers(text, try_normalize(normals[index]).unwrap_or([0.0, 1.0, 0.0]), ATTRIBUTE_SCALE);
        });
        let base_counts = self.attribute_counts;
        self.attribute_counts =
            [base_counts[0] + positions.len(), base_counts[1] + uvs.len(), base_counts[2] + normals.len()];
        base_counts
    }

    fn write_faces(&mut self, triangles: &[[u32; 3]], vertices: &Vertices, base_counts: AttributeCounts) {
        let has_uvs = !vertices.uvs.is_empty();
        let has_normal =
            |&vertex: &u32| vertices.normals.get(vertex as usize).is_some_and(|&normal| normal != [0.0; 3]);
        self.write_statements("f", triangles.len(), |index, text| {
            let has_normals = triangles[index].iter().all(has_normal);
            let mut buffer = itoa::Buffer::new();
            for vertex in triangles[index] {
                let mut push_index = |separator: &[u8], attribute: usize| {
                    text.extend_from_slice(separator);
                    text.extend_from_slice(buffer.format(base_counts[attribute] + vertex as usize + 1).as_bytes());
                };
                push_index(b" ", 0);
                if has_uvs {
                    push_index(b"/", 1);
                }
                if has_normals {
                    push_index(if has_uvs { b"/" } else { b"//" }, 2);
                }
            }
        });
    }
}

/// Blender shows a white mask as overexposed if one image is both `map_Kd` and `map_d`, so it becomes `map_d` alone.
fn move_mask_to_opacity_map(material: PbrMaterial) -> PbrMaterial {
    let opacity_source = material.get_opacity_map().map_or(OpacitySource::None, OpacitySource::Separate);
    PbrMaterial { colour_map: None, opacity_source, ..material }
}

fn has_vertex_transparency(scene: &Scene, part: &Part) -> bool {
    let is_transparent = |&vertex: &u32| scene.colours.get(vertex as usize).is_some_and(|colour| colour[3] < 1.0);
    part.material.is_some_and(|material| scene.materials[material].alpha != Alpha::Opaque)
        && scene.triangles[part.triangles.clone()].as_flattened().iter().any(is_transparent)
}

/// Appends the shortest form of each value, rounded to a multiple of `1 / scale`. `scale` is a power of ten.
#[inline]
fn push_numbers<T: Into<f64>, const N: usize>(text: &mut Vec<u8>, values: [T; N], scale: f64) {
    let mut buffer = zmij::Buffer::new();
    for value in values {
        // Adding zero turns -0 into +0.
        let digits = buffer.format((value.into() * scale).round() / scale + 0.0);
        text.push(b' ');
        text.extend_from_slice(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
    }
}

fn compute_position_scale<'a>(positions: impl IntoIterator<Item = &'a [f64; 3]>) -> f64 {
    let extent = compute_extent_and_centre(positions).0;
    10f64.powi((POSITION_DIGITS - extent.log10().floor()).clamp(0.0, 22.0) as i32)
}

/// Replaces the characters that would end the statement, or start a comment or a continuation.
fn sanitize_name(name: &str, fallback: &str) -> String {
    let name = sanitize_text(name).replace(['\\', '#'], "_");
    if name.trim().is_empty() { fallback.to_owned() } else { name.trim().to_owned() }
}

/// Spaces separate the names after `mtllib`, and a leading dash would start an option of a map.
fn sanitize_stem(stem: &str) -> String {
    let stem =
        sanitize_text(stem).replace(|character: char| character.is_whitespace() || "\\#\"".contains(character), "_");
    if stem.starts_with(['-', '.']) { format!("_{stem}") } else { stem }
}
