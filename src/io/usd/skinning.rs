//! Poses a mesh that is bound to a skeleton, with blend shapes and linear blend skinning.

use nalgebra::{Matrix4, Point3};
use openusd::gf;
use openusd::sdf::Value;
use openusd::usd::Prim;
use openusd_schemas::geom::XformCache;
use openusd_schemas::skel::{
    AnimMapper, Animation, BindingAPI, SkelAnimQuery, Skeleton, SkeletonResolver, SkeletonSchema,
};

use super::context::{Context, ReadResult, iter_lineage, to_matrix};
use crate::io::error::Cause;
use crate::io::limits;
use crate::io::model::NormalTransform;
use crate::mesh::PolygonMesh;

/// Leaves `polygons` in the coordinates of `prim`.
pub(super) fn apply_pose(context: &Context, prim: &Prim, polygons: &mut PolygonMesh) -> ReadResult<()> {
    let joints = context.get_indices(prim, "primvars:skel:jointIndices")?;
    let shape_names = get_names(context, prim, "skel:blendShapes")?;
    if joints.is_empty() && shape_names.is_empty() {
        return Ok(());
    }
    let Some(skeleton) = find_inherited_target(context, prim, "skel:skeleton")? else { return Ok(()) };
    let animation = find_inherited_target(context, &skeleton, "skel:animationSource")?;
    if let Some(animation) = &animation {
        apply_blend_shapes(context, prim, &shape_names, animation, &mut polygons.positions)?;
    }
    if joints.is_empty() { Ok(()) } else { apply_skinning(context, prim, &joints, skeleton, animation, polygons) }
}

fn get_names(context: &Context, prim: &Prim, name: &str) -> ReadResult<Vec<String>> {
    Ok(context.get_with(prim, name, |value| value.cast().ok())?.unwrap_or_default())
}

/// The library's own search fails if no ancestor has the relationship `name`.
fn find_inherited_target(context: &Context, prim: &Prim, name: &str) -> ReadResult<Option<Prim>> {
    for owner in iter_lineage(prim) {
        if let Some(path) = owner.relationship(name).targets()?.first() {
            return Ok(Some(context.stage.prim(path)?));
        }
    }
    Ok(None)
}

/// The in-between shapes are not used.
fn apply_blend_shapes(
    context: &Context,
    prim: &Prim,
    shape_names: &[String],
    animation: &Prim,
    positions: &mut [[f64; 3]],
) -> ReadResult<()> {
    let mapper = AnimMapper::new(&get_names(context, animation, "blendShapes")?, shape_names);
    let weights = context.get_vectors::<1>(animation, "blendShapeWeights")?;
    let paths = prim.relationship("skel:blendShapeTargets").targets()?;
    let get_weight = |index| weights.get(mapper.source_index(index)?).map(|&[weight]| f64::from(weight));
    let shapes = paths.iter().zip(0..shape_names.len()).filter_map(|(path, index)| Some((path, get_weight(index)?)));
    for (shape_count, (path, weight)) in shapes.filter(|&(_, weight)| weight != 0.0).enumerate() {
        limits::check_count("blend shapes in use", shape_count + 1, limits::MAX_MORPH_TARGETS)?;
        let shape = context.stage.prim(path)?;
        let (offsets, vertices) =
            (context.get_positions(&shape, "offsets")?, context.get_indices(&shape, "pointIndices")?);
        for (index, offset) in offsets.into_iter().enumerate() {
            let vertex = vertices.get(index).map_or(index, |&vertex| vertex as usize);
            let create_error = || Cause::malformed(format_args!("the blend shape <{path}> does not fit the points"));
            let position = positions.get_mut(vertex).ok_or_else(create_error)?;
            *position = [0, 1, 2].map(|axis| position[axis] + weight * offset[axis]);
        }
    }
    Ok(())
}

fn apply_skinning(
    context: &Context,
    prim: &Prim,
    joints: &[u32],
    skeleton_prim: Prim,
    animation: Option<Prim>,
    polygons: &mut PolygonMesh,
) -> ReadResult<()> {
    let (binding, skeleton_path) = (BindingAPI::from_prim_unchecked(prim.clone()), skeleton_prim.path());
    let Some(skeleton) = Skeleton::from_prim(skeleton_prim.clone())? else {
        return Err(
            Cause::malformed(format_args!("skel:skeleton names <{skeleton_path}>, which is not a Skeleton")).into()
        );
    };
    let skeleton_joints = skeleton.joint_paths()?;
    let mut joint_matrices = compute_joint_matrices(context, &skeleton_prim, &skeleton, animation, &skeleton_joints)?;
    let mesh_joints = binding.joint_subset()?;
    if !mesh_joints.is_empty() {
        joint_matrices = AnimMapper::new(&skeleton_joints, &mesh_joints).remap(&joint_matrices, Matrix4::identity());
    }

    let mut cache = XformCache::new(context.time);
    let world_to_mesh = to_matrix(cache.local_to_world_transform(prim)?).try_inverse().unwrap_or_default();
    let skeleton_to_mesh = world_to_mesh * to_matrix(cache.local_to_world_transform(&skeleton_prim)?);
    let bind_matrix = context.get_with(prim, "primvars:skel:geomBindTransform", Value::get::<gf::Matrix4d>)?;
    let bind_matrix = bind_matrix.map_or_else(Matrix4::identity, to_matrix);
    let weights = context.get_vectors::<1>(prim, "primvars:skel:jointWeights")?;
    let influence_count = binding.elements_per_element()?.max(1) as usize;
    // A rigid binding has one set of influences for all vertices.
    let stride = if joints.len() == influence_count { 0 } else { influence_count };
    let compute_vertex_matrix = |vertex: usize| {
        let weighted_matrices = (vertex * stride..vertex * stride + influence_count)
            .map(|index| Some(joint_matrices.get(*joints.get(index)? as usize)? * f64::from(weights.get(index)?[0])));
        let mut matrix: Matrix4<f64> = weighted_matrices.sum::<Option<_>>()?;
        matrix.m44 = 1.0;
        Some(skeleton_to_mesh * matrix * bind_matrix)
    };
    let matrices = (0..polygons.positions.len()).map(compute_vertex_matrix).collect::<Option<Vec<_>>>();
    let matrices = matrices.ok_or_else(|| {
        Cause::malformed("skel:jointIndices and skel:jointWeights do not fit the points and the joints")
    })?;
    for (position, matrix) in polygons.positions.iter_mut().zip(&matrices) {
        *position = matrix.transform_point(&Point3::from(*position)).into();
    }
    for (normal, &vertex) in polygons.normals.iter_mut().zip(&polygons.corners) {
        *normal = NormalTransform::new(&matrices[vertex as usize]).apply(*normal);
    }
    Ok(())
}

/// Returns the transform of each joint from the bind pose to its pose in the skeleton's coordinates.
fn compute_joint_matrices(
    context: &Context,
    prim: &Prim,
    skeleton: &Skeleton,
    animation: Option<Prim>,
    joints: &[String],
) -> ReadResult<Vec<Matrix4<f64>>> {
    if [skeleton.bind_transforms()?, skeleton.rest_transforms()?]
        .iter()
        .any(|matrices| matrices.as_ref().map_or(0, Vec::len) != joints.len())
    {
        let path = prim.path();
        return Err(Cause::malformed(format_args!(
            "the skeleton <{path}> does not have one bind and one rest transform for each joint"
        ))
        .into());
    }
    let resolver = SkeletonResolver::from_skeleton(skeleton)?;
    let mut local_transforms = resolver.rest_pose_local().to_vec();
    if let Some(animation) = animation
        && let Some(animation) = Animation::from_prim(animation)?
        && let Some(query) = SkelAnimQuery::new(animation)?
    {
        let (mapper, transforms) =
            (AnimMapper::new(query.joint_order(), joints), query.compute_joint_local_transforms(context.time)?);
        for (joint, transform) in local_transforms.iter_mut().enumerate() {
            *transform =
                mapper.source_index(joint).and_then(|index| transforms.get(index)).copied().unwrap_or(*transform);
        }
    }
    Ok(resolver
        .compute_skinning_transforms_from_local(&local_transforms, gf::Matrix4d::IDENTITY)
        .into_iter()
        .map(to_matrix)
        .collect())
}
