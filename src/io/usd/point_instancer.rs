//! Reads the transforms of the instances of a PointInstancer.

use nalgebra::{Matrix4, Quaternion, UnitQuaternion, Vector3};
use openusd::sdf::Value;
use openusd::usd::Prim;
use rustc_hash::FxHashSet;

use super::context::{Context, ReadResult};
use crate::io::error::Cause;
use crate::io::limits;

/// Returns the transforms of the visible instances of each prototype, relative to `prim`.
pub(super) fn read_instance_transforms(
    context: &Context,
    prim: &Prim,
    prototype_count: usize,
) -> ReadResult<Vec<Vec<Matrix4<f64>>>> {
    let prototype_indices = context.get_indices(prim, "protoIndices")?;
    let instance_count = prototype_indices.len();
    limits::check_count("instances", instance_count, limits::MAX_PARTS)?;
    let positions = context.get_positions(prim, "positions")?;
    let scales = context.get_vectors::<3>(prim, "scales")?;
    let mut orientations = context.get_vectors::<4>(prim, "orientationsf")?;
    if orientations.is_empty() {
        orientations = context.get_vectors(prim, "orientations")?;
    }
    let get_ids = |name| context.get_with(prim, name, Value::get::<Vec<i64>>).map(Option::unwrap_or_default);
    let ids = get_ids("ids")?;
    for (name, length) in [
        ("positions", positions.len()),
        ("scales", scales.len()),
        ("orientations", orientations.len()),
        ("ids", ids.len()),
    ] {
        if length != instance_count && (length > 0 || name == "positions") {
            return Err(Cause::malformed(format_args!(
                "{name} has {length} elements, but protoIndices has {instance_count}"
            ))
            .into());
        }
    }
    let mut hidden_ids = FxHashSet::from_iter(get_ids("invisibleIds")?);
    match prim.get_metadata("inactiveIds")? {
        Some(Value::Int64ListOp(ids)) => hidden_ids.extend(ids.compose_over(&[])),
        // The text parser gives a plain array.
        Some(Value::Int64Vec(ids)) => hidden_ids.extend(ids),
        Some(Value::IntVec(ids)) => hidden_ids.extend(ids.into_iter().map(i64::from)),
        _ => {}
    }

    let mut transforms = vec![Vec::new(); prototype_count];
    for (instance, &prototype) in prototype_indices.iter().enumerate() {
        let range_error =
            Cause::OutOfRange { element: "prototype", index: prototype.cast_signed().into(), count: prototype_count };
        let prototype_transforms = transforms.get_mut(prototype as usize).ok_or(range_error)?;
        if !hidden_ids.contains(&ids.get(instance).copied().unwrap_or(instance as i64)) {
            let rotation = orientations
                .get(instance)
                .and_then(|&coordinates| UnitQuaternion::try_new(Quaternion::from(coordinates.map(f64::from)), 0.0));
            let scale = Vector3::from(scales.get(instance).copied().unwrap_or([1.0; 3])).cast();
            let linear_part = rotation.unwrap_or_default().to_homogeneous().prepend_nonuniform_scaling(&scale);
            prototype_transforms.push(linear_part.append_translation(&positions[instance].into()));
        }
    }
    Ok(transforms)
}
