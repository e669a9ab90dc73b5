//! Expands a primvar to one value for each corner of a mesh.

use openusd::sdf::Value;
use openusd::usd::{Attribute, Prim};

use super::context::{Context, ReadResult, iter_lineage, to_vectors};
use crate::mesh::PolygonMesh;
use crate::scene::split_component;

/// Returns the primvar `name` of `prim` or of an ancestor, or no values. One that does not fit `mesh` is a warning.
///
/// Primvars are not inherited across the root of an instance, whose meshes all instances share.
pub(super) fn read_primvar<const N: usize>(
    context: &Context,
    prim: &Prim,
    name: &str,
    mesh: &PolygonMesh,
) -> ReadResult<Vec<[f32; N]>> {
    find_primvar(prim, name)?
        .map_or(Ok(Vec::new()), |attribute| expand_attribute(context, &attribute, "constant", mesh))
}

/// As [`read_primvar`], for the component that `name` selects of a primvar with one to four components.
pub(super) fn read_primvar_component(
    context: &Context,
    prim: &Prim,
    name: &str,
    mesh: &PolygonMesh,
) -> ReadResult<Vec<[f32; 1]>> {
    fn select_component<const N: usize>(vectors: Vec<[f32; N]>, component: Option<usize>) -> Vec<[f32; 1]> {
        vectors.iter().filter_map(|vector| vector.get(component.unwrap_or(0))).map(|&value| [value]).collect()
    }
    let (name, component) = split_component(name);
    let Some(attribute) = find_primvar(prim, name.trim_start_matches("primvars:"))? else { return Ok(Vec::new()) };
    Ok(match context.get_value(&attribute.prim(), attribute.name())? {
        Some(Value::Vec2f(_) | Value::Vec2fVec(_) | Value::Vec2dVec(_) | Value::Vec2hVec(_)) => {
            select_component::<2>(expand_attribute(context, &attribute, "constant", mesh)?, component)
        }
        Some(Value::Vec3f(_) | Value::Vec3fVec(_) | Value::Vec3dVec(_) | Value::Vec3hVec(_)) => {
            select_component::<3>(expand_attribute(context, &attribute, "constant", mesh)?, component)
        }
        Some(Value::Vec4f(_) | Value::Vec4fVec(_)) => {
            select_component::<4>(expand_attribute(context, &attribute, "constant", mesh)?, component)
        }
        _ => select_component::<1>(expand_attribute(context, &attribute, "constant", mesh)?, component),
    })
}

fn find_primvar(prim: &Prim, name: &str) -> ReadResult<Option<Attribute>> {
    let name = format!("primvars:{name}");
    for owner in iter_lineage(prim) {
        if owner.path() != prim.path() && owner.is_instance()? {
            break;
        }
        let attribute = owner.attribute(name.as_str());
        if attribute.has_authored_value()?
            && (owner.path() == prim.path() || get_interpolation(&attribute, "constant")? == "constant")
        {
            return Ok(Some(attribute));
        }
    }
    Ok(None)
}

pub(super) fn expand_attribute<const N: usize>(
    context: &Context,
    attribute: &Attribute,
    default_interpolation: &str,
    mesh: &PolygonMesh,
) -> ReadResult<Vec<[f32; N]>> {
    let (prim, name) = (attribute.prim(), attribute.name());
    let Some(value) = context.get_value(&prim, name)?.filter(|value| value.array_len() != Some(0)) else {
        return Ok(Vec::new());
    };
    let values = to_vectors::<N>(value).unwrap_or_default();
    let indices = context.get_indices(&prim, &format!("{name}:indices"))?;
    let get_element = |element: usize| {
        values.get(if indices.is_empty() { element } else { *indices.get(element)? as usize }).copied()
    };
    let interpolation = get_interpolation(attribute, default_interpolation)?;
    let corner_values: Option<Vec<_>> = match interpolation.as_str() {
        "constant" => get_element(0).map(|value| vec![value; mesh.corners.len()]),
        "uniform" => mesh
            .iter_faces()
            .enumerate()
            .flat_map(|(face, corners)| corners.map(move |_| face))
            .map(get_element)
            .collect(),
        "faceVarying" => (0..mesh.corners.len()).map(get_element).collect(),
        _ => mesh.corners.iter().map(|&vertex| get_element(vertex as usize)).collect(),
    };
    if corner_values.is_none() {
        context.warn(
            &prim,
            format_args!("skipped {name}, whose type or length does not fit its {interpolation} interpolation"),
        );
    }
    Ok(corner_values.unwrap_or_default())
}

fn get_interpolation(attribute: &Attribute, default: &str) -> ReadResult<String> {
    let token = attribute.get_metadata::<Value>("interpolation")?;
    Ok(token.and_then(|token| token.cast().ok()).unwrap_or_else(|| default.to_owned()))
}
