//! Evaluates the animated transform of a node through all its ancestors.

use glam::{DMat4, DQuat, DVec4};
use rustc_hash::FxHashMap;

use super::accessor::Decoder;
use super::animation::{Channel, ChannelSource, Property, list_channels};
use super::hierarchy::{Hierarchy, Node};
use super::json::format_location;
use super::source::Source;
use crate::io::error::ParseError;
use crate::io::limits;

/// The minimum number of samples between two keyframes, which resolves the overshoot of a cubic spline.
const MIN_SAMPLES_PER_INTERVAL: usize = 4;
/// The limit on keyframes, nodes and channels that one sampler evaluates. It bounds the reading time.
const MAX_EVALUATION_COUNT: usize = 1 << 24;

/// A channel of the node at `level` in a chain that leads from a node to its root.
pub(super) struct ChainChannel {
    pub animation_index: usize,
    pub level: usize,
    pub property: Property,
    pub keyframes: Channel,
}

pub(super) struct ChainSampler<'a> {
    decoder: Decoder<'a>,
    hierarchy: &'a Hierarchy,
    channels_by_node: FxHashMap<usize, Vec<ChannelSource<'a>>>,
    /// What the evaluations are called in an error.
    quantity: &'static str,
    evaluation_count: usize,
}

impl<'a> ChainSampler<'a> {
    pub fn new(source: &'a Source, hierarchy: &'a Hierarchy, quantity: &'static str) -> Self {
        let mut channels_by_node: FxHashMap<usize, Vec<_>> = FxHashMap::default();
        list_channels(&source.json).for_each(|channel| channels_by_node.entry(channel.node).or_default().push(channel));
        Self { decoder: Decoder::new(source), hierarchy, channels_by_node, quantity, evaluation_count: 0 }
    }

    /// Decodes the channels of the chain of `node` for which `is_needed(level, property)`, ordered by animation.
    pub fn decode_channels(
        &mut self,
        node: usize,
        is_needed: impl Fn(usize, Property) -> bool,
    ) -> Result<Vec<ChainChannel>, ParseError> {
        let mut channels = Vec::new();
        for (level, ancestor) in iter_chain(self.hierarchy, node).enumerate() {
            let sources = self.channels_by_node.get(&ancestor).into_iter().flatten();
            for source in sources.filter(|source| is_needed(level, source.property)) {
                let keyframes = Channel::decode(source, &self.decoder)?;
                add_evaluations(&mut self.evaluation_count, 1 + keyframes.times.len(), self.quantity, node)?;
                let ChannelSource { animation_index, property, .. } = *source;
                channels.push(ChainChannel { animation_index, level, property, keyframes });
            }
        }
        channels.sort_by_key(|channel| channel.animation_index);
        Ok(channels)
    }

    /// Returns the transform from `node` to the scene at each of `times`. Of several `channels` with the same target,
    /// the last applies.
    pub fn sample_transforms(
        &mut self,
        node: usize,
        channels: &[ChainChannel],
        times: &[f64],
    ) -> Result<Vec<DMat4>, ParseError> {
        let nodes: Vec<&Node> = iter_chain(self.hierarchy, node).map(|index| &self.hierarchy.nodes[index]).collect();
        add_evaluations(&mut self.evaluation_count, times.len() * (nodes.len() + channels.len()), self.quantity, node)?;
        Ok(times.iter().map(|&time| compute_transform(&nodes, channels, time)).collect())
    }
}

fn iter_chain(hierarchy: &Hierarchy, node: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(node), |&child| hierarchy.parents[child])
}

fn add_evaluations(total: &mut usize, count: usize, quantity: &'static str, node: usize) -> Result<(), ParseError> {
    *total = total.saturating_add(count);
    limits::check_count(quantity, *total, MAX_EVALUATION_COUNT)
        .map_err(|cause| cause.at(format_location("nodes", node)))
}

/// Returns the keyframe times of `channels`, with each interval evenly subdivided to give at least `min_count` times.
pub(super) fn list_sample_times(channels: &[ChainChannel], min_count: usize) -> Vec<f64> {
    let mut key_times: Vec<f64> = channels.iter().flat_map(|channel| &channel.keyframes.times).copied().collect();
    key_times.sort_by(f64::total_cmp);
    key_times.dedup();
    let step_count = min_count.div_ceil((key_times.len() - 1).max(1)).max(MIN_SAMPLES_PER_INTERVAL);
    let subdivide_interval = |&[start, end]: &[f64; 2]| {
        (0..step_count).map(move |step| start + (end - start) * step as f64 / step_count as f64)
    };
    key_times.array_windows().flat_map(subdivide_interval).chain(key_times.last().copied()).collect()
}

/// Returns the transform of the first of `nodes`, each of which is a child of the next.
fn compute_transform(nodes: &[&Node], channels: &[ChainChannel], time: f64) -> DMat4 {
    // Indexed by level and property.
    let mut animated_values = vec![[None; 3]; nodes.len()];
    for channel in channels {
        animated_values[channel.level][channel.property as usize] = Some(channel.keyframes.evaluate(time));
    }
    nodes.iter().zip(animated_values).fold(DMat4::IDENTITY, |transform, (node, [translation, rotation, scale])| {
        if let Some(matrix) = &node.matrix {
            return DMat4::from_cols_array(matrix) * transform;
        }
        let translation = translation.map_or(node.translation.unwrap_or_default().into(), DVec4::truncate);
        let rotation = rotation.unwrap_or(node.rotation.unwrap_or_default().into()).normalize_or(DVec4::W);
        let scale = scale.map_or(node.scale.unwrap_or([1.0; 3]).into(), DVec4::truncate);
        DMat4::from_scale_rotation_translation(scale, DQuat::from_vec4(rotation), translation) * transform
    })
}
