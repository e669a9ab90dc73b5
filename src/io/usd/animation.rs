//! Samples the transforms of animated prims, for the paths of cameras and for snow that follows its object.

use nalgebra::Matrix4;
use openusd::usd::TimeCode;
use openusd_schemas::geom::{XformCache, XformQuery};

use super::context::{Context, ReadResult, iter_lineage, to_matrix};

/// The limit on the samples of all prims of a stage, which bounds the reading time. Beyond it, frames are skipped.
const MAX_TOTAL_SAMPLE_COUNT: usize = 1 << 17;
/// The maximum number of samples of one prim.
const MAX_SAMPLE_COUNT: usize = 4096;

/// Ascending time codes, each with a transform.
pub(super) type TransformSamples = Vec<(f64, Matrix4<f64>)>;

/// Returns the transform of the prim at `path` to the stage's coordinates, at each keyframe and each frame between.
///
/// It is one of `animated_count` prims that are sampled.
pub(super) fn sample_transform(context: &Context, path: &str, animated_count: usize) -> ReadResult<TransformSamples> {
    let prim = context.stage.prim(path)?;
    let mut times = Vec::new();
    for ancestor in iter_lineage(&prim) {
        times.extend(XformQuery::for_prim(&ancestor)?.time_samples()?);
    }
    let (Some(start), Some(end)) = (times.iter().copied().reduce(f64::min), times.iter().copied().reduce(f64::max))
    else {
        return Ok(Vec::new());
    };
    // Matrices are interpolated linearly, so a rotation needs samples between its keyframes.
    let max_count = (MAX_TOTAL_SAMPLE_COUNT / animated_count).clamp(2, MAX_SAMPLE_COUNT);
    let step = ((end - start) / max_count as f64).ceil().max(1.0);
    times.extend((1..max_count).map(|index| start + step * index as f64).take_while(|&time| time < end));
    times.sort_by(f64::total_cmp);
    times.dedup();
    let mut times: Vec<f64> = times.iter().copied().step_by(times.len().div_ceil(max_count)).chain([end]).collect();
    times.dedup();
    let sample = |time| Ok((time, to_matrix(XformCache::new(TimeCode::new(time)).local_to_world_transform(&prim)?)));
    times.into_iter().map(sample).collect()
}
