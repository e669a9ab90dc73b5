//! Reads the polygons of a geometric prim, with their materials, primvars and subdivision rules.

use std::collections::BTreeMap;

use openusd::usd::Prim;

use super::context::{Context, ReadResult};
use super::material_reader::{MaterialInputs, MaterialReader};
use super::primvar::{expand_attribute, read_primvar, read_primvar_component};
use super::shapes::build_shape;
use super::skinning::apply_pose;
use crate::io::error::Cause;
use crate::io::model::check_indices;
use crate::mesh::{FaceSurface, PolygonMesh, Scheme, SubdivisionSurface};

/// The sharpness from which a crease or a corner is infinitely sharp, as `UsdGeomMesh::SHARPNESS_INFINITE`.
const INFINITE_SHARPNESS: f32 = 10.0;
/// The names of the texture coordinates of a mesh whose material names none, in order of preference.
const DEFAULT_UV_NAMES: [&str; 5] = ["st", "st0", "UVMap", "uv", "map1"];

pub(super) struct ControlMesh {
    /// The path of its prim.
    pub path: String,
    pub polygons: PolygonMesh,
    /// `None` if the polygons are the surface.
    pub subdivision: Option<SubdivisionSurface>,
}

/// Returns `None` if `type_name` is not that of a mesh or a shape.
pub(super) fn read_mesh(
    context: &Context,
    materials: &mut MaterialReader,
    prim: &Prim,
    type_name: &str,
) -> ReadResult<Option<ControlMesh>> {
    let is_mesh = type_name == "Mesh";
    let polygons = if is_mesh { Some(read_topology(context, prim)?) } else { build_shape(context, prim, type_name)? };
    let Some(mut polygons) = polygons else { return Ok(None) };
    let used_materials = assign_materials(context, materials, prim, &mut polygons)?;
    read_surface_primvars(context, materials, prim, &used_materials, &mut polygons)?;
    let attributes = context.attribute_names.iter().map(|name| read_primvar_component(context, prim, name, &polygons));
    polygons.attributes = attributes.collect::<ReadResult<_>>()?;
    let mut subdivision = None;
    if is_mesh {
        for face in context.get_indices(prim, "holeIndices")? {
            *get_face_surface(&mut polygons, face)? = FaceSurface::Hole;
        }
        let mut normals = read_primvar(context, prim, "normals", &polygons)?;
        if normals.is_empty() {
            normals = expand_attribute(context, &prim.attribute("normals"), "vertex", &polygons)?;
        }
        subdivision = read_subdivision(context, prim, &polygons, !normals.is_empty())?;
        polygons.normals = if subdivision.is_none() { normals } else { Vec::new() };
        apply_pose(context, prim, &mut polygons)?;
        if context.get_token(prim, "orientation")? == "leftHanded" {
            reverse_faces(&mut polygons);
        }
    }
    Ok(Some(ControlMesh { path: prim.path().to_string(), polygons, subdivision }))
}

fn read_topology(context: &Context, prim: &Prim) -> ReadResult<PolygonMesh> {
    let positions = context.get_positions(prim, "points")?;
    let (face_sizes, corners) =
        (context.get_indices(prim, "faceVertexCounts")?, context.get_indices(prim, "faceVertexIndices")?);
    let corner_count: u64 = face_sizes.iter().copied().map(u64::from).sum();
    if corner_count != corners.len() as u64 {
        let index_count = corners.len();
        return Err(Cause::malformed(format_args!(
            "faceVertexCounts adds up to {corner_count}, but faceVertexIndices has {index_count} elements"
        ))
        .into());
    }
    check_indices(&corners, positions.len())?;
    let face_surfaces = vec![FaceSurface::Material(None); face_sizes.len()];
    Ok(PolygonMesh { positions, face_sizes, face_surfaces, corners, ..PolygonMesh::default() })
}

fn get_face_surface(polygons: &mut PolygonMesh, face: u32) -> Result<&mut FaceSurface, Cause> {
    let count = polygons.face_surfaces.len();
    polygons.face_surfaces.get_mut(face as usize).ok_or(Cause::OutOfRange {
        element: "face",
        index: face.cast_signed().into(),
        count,
    })
}

/// Gives each face the material of its subset or else of `prim`, and returns the inputs of those materials.
fn assign_materials(
    context: &Context,
    materials: &mut MaterialReader,
    prim: &Prim,
    polygons: &mut PolygonMesh,
) -> ReadResult<BTreeMap<Option<u32>, MaterialInputs>> {
    // Path tracers draw both sides of a mesh that does not say otherwise.
    let double_sided = !prim.attribute("doubleSided").has_authored_value()?
        || context.get_value(prim, "doubleSided")? != Some(false.into());
    let mesh_material = materials.read_bound_material(context, prim, double_sided)?;
    polygons.face_surfaces.fill(FaceSurface::Material(mesh_material));
    let mut used_materials = BTreeMap::from([(mesh_material, materials.get_inputs(mesh_material))]);
    for subset in prim.children()? {
        if subset.type_name()?.is_none_or(|name| name.as_str() != "GeomSubset")
            || !subset.is_active()?
            || context.get_token(&subset, "elementType")? != "face"
        {
            continue;
        }
        let material = materials.read_bound_material(context, &subset, double_sided)?;
        if material != mesh_material {
            used_materials.insert(material, materials.get_inputs(material));
            for face in context.get_indices(&subset, "indices")? {
                *get_face_surface(polygons, face)? = FaceSurface::Material(material);
            }
        }
    }
    Ok(used_materials)
}

/// Fills the texture coordinates and the colours of each face from the primvars that its material reads.
fn read_surface_primvars(
    context: &Context,
    materials: &mut MaterialReader,
    prim: &Prim,
    used_materials: &BTreeMap<Option<u32>, MaterialInputs>,
    polygons: &mut PolygonMesh,
) -> ReadResult<()> {
    let mut material_faces = BTreeMap::<_, Vec<_>>::new();
    for (face, corners) in polygons.iter_faces().enumerate() {
        material_faces.entry(polygons.face_surfaces[face]).or_default().push((face, corners));
    }
    // Many subsets usually read the same coordinates.
    let mut uv_sets = BTreeMap::new();
    for (&material, inputs) in used_materials {
        if !uv_sets.contains_key(&inputs.uv_name) {
            uv_sets.insert(&inputs.uv_name, read_uvs(context, prim, inputs.uv_name.as_deref(), polygons)?);
        }
        let uvs = &uv_sets[&inputs.uv_name];
        let colours: Vec<[f32; 3]> =
            inputs.colour_name.as_ref().map_or(Ok(Vec::new()), |name| read_primvar(context, prim, name, polygons))?;
        let opacities: Vec<[f32; 1]> =
            inputs.opacity_name.as_ref().map_or(Ok(Vec::new()), |name| read_primvar(context, prim, name, polygons))?;
        let has_colours = !colours.is_empty() || !opacities.is_empty();
        if !uvs.is_empty() {
            polygons.uvs.resize(polygons.corners.len(), [0.0; 2]);
        }
        if has_colours {
            polygons.colours.resize(polygons.corners.len(), [1.0; 4]);
        }
        let needs_blending = material.is_none() && opacities.iter().any(|&[opacity]| opacity < 1.0);
        let blended_material = needs_blending.then(|| materials.get_display_material());
        for (face, corners) in material_faces.remove(&FaceSurface::Material(material)).unwrap_or_default() {
            polygons.face_surfaces[face] = FaceSurface::Material(material.or(blended_material));
            for corner in corners {
                if let Some(&[u, v]) = uvs.get(corner) {
                    polygons.uvs[corner] = inputs.uv_transform.apply([u, 1.0 - v]);
                }
                if has_colours {
                    let [red, green, blue] = colours.get(corner).copied().unwrap_or([1.0; 3]);
                    polygons.colours[corner] =
                        [red, green, blue, opacities.get(corner).map_or(1.0, |&[opacity]| opacity)];
                }
            }
        }
    }
    Ok(())
}

fn read_uvs(context: &Context, prim: &Prim, name: Option<&str>, polygons: &PolygonMesh) -> ReadResult<Vec<[f32; 2]>> {
    for name in name.into_iter().chain(DEFAULT_UV_NAMES) {
        if prim.attribute(format!("primvars:{name}")).has_authored_value()? {
            return read_primvar(context, prim, name, polygons);
        }
    }
    Ok(Vec::new())
}

fn read_subdivision(
    context: &Context,
    prim: &Prim,
    polygons: &PolygonMesh,
    has_normals: bool,
) -> ReadResult<Option<SubdivisionSurface>> {
    // Catmull-Clark is the schema's fallback, but only a polygonal mesh has normals.
    if has_normals && !prim.attribute("subdivisionScheme").has_authored_value()? {
        return Ok(None);
    }
    let scheme = match context.get_token(prim, "subdivisionScheme")?.as_str() {
        "catmullClark" => Scheme::CatmullClark,
        "loop" if polygons.face_sizes.iter().all(|&size| size == 3) => Scheme::Loop,
        "loop" => return Err(Cause::malformed("subdivisionScheme is loop, but not every face is a triangle").into()),
        _ => return Ok(None),
    };
    let mut surface =
        SubdivisionSurface::new(scheme, context.get_token(prim, "interpolateBoundary")? == "edgeAndCorner");
    let get_sharpnesses = |name| -> ReadResult<Vec<f32>> {
        let convert = |[sharpness]: [f32; 1]| if sharpness >= INFINITE_SHARPNESS { f32::INFINITY } else { sharpness };
        Ok(context.get_vectors(prim, name)?.into_iter().map(convert).collect())
    };
    for (vertex, sharpness) in
        context.get_indices(prim, "cornerIndices")?.into_iter().zip(get_sharpnesses("cornerSharpnesses")?)
    {
        surface.add_corner(vertex, sharpness);
    }
    let (vertices, lengths) =
        (context.get_indices(prim, "creaseIndices")?, context.get_indices(prim, "creaseLengths")?);
    let sharpnesses = get_sharpnesses("creaseSharpnesses")?;
    let (mut remaining_vertices, mut edge_count) = (vertices.as_slice(), 0);
    let create_error = || Cause::malformed("creaseLengths does not match creaseIndices and creaseSharpnesses");
    for (crease_index, &length) in lengths.iter().enumerate() {
        for &edge in remaining_vertices.split_off(..length as usize).ok_or_else(create_error)?.array_windows() {
            // There is one sharpness for each crease, or one for each edge.
            let index = if sharpnesses.len() == lengths.len() { crease_index } else { edge_count };
            surface.add_crease(edge, *sharpnesses.get(index).ok_or_else(create_error)?);
            edge_count += 1;
        }
    }
    Ok(Some(surface))
}

fn reverse_faces(PolygonMesh { face_sizes, corners, normals, uvs, colours, attributes, .. }: &mut PolygonMesh) {
    fn reverse_each<T>(face_sizes: &[u32], mut values: &mut [T]) {
        face_sizes.iter().map_while(|&size| values.split_off_mut(..size as usize)).for_each(<[T]>::reverse);
    }
    reverse_each(face_sizes, corners);
    reverse_each(face_sizes, normals);
    reverse_each(face_sizes, uvs);
    reverse_each(face_sizes, colours);
    attributes.iter_mut().for_each(|values| reverse_each(face_sizes, values));
}
