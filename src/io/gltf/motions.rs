//! Reads the animation of each object as rigid pieces: the whole mesh, or the triangles of each joint of its skin.

use std::collections::BTreeMap;

use nalgebra::Matrix4;
use rustc_hash::FxHashSet;

use super::accessor::Decoder;
use super::hierarchy::Hierarchy;
use super::json::{deserialize_item, get_array, to_usize};
use super::node_chain::{ChainSampler, list_sample_times};
use super::primitive::{self, AttributeSet, Mesh};
use super::source::Source;
use crate::io::error::ParseError;
use crate::scene::{Motion, Pose, Scene, apply_affine_transform};

/// The minimum number of poses of one animation. The simulation interpolates between them.
const MIN_POSE_COUNT: usize = 256;

type Triangles = Vec<[[f64; 3]; 3]>;

impl Source {
    /// `scene` is the flattened default scene. All animations play at once, and the first of each target applies.
    pub fn read_motions(&self, scene: &Scene) -> Result<Vec<Motion>, ParseError> {
        if get_array(&self.json, "animations").is_empty() {
            return Ok(Vec::new());
        }
        let (hierarchy, decoder) = (Hierarchy::new(&self.json)?, Decoder::new(self));
        let mut sampler = ChainSampler::new(self, &hierarchy, "animation samples");
        let mut motions = Vec::new();
        for (object, node) in scene.objects.iter().enumerate().filter_map(|(index, object)| Some((index, object.node?)))
        {
            if hierarchy.nodes[node].skin.is_none() && sampler.decode_channels(node, |_, _| true)?.is_empty() {
                continue;
            }
            let first_motion = motions.len();
            for (carrier, triangles) in self.split_into_pieces(node, scene, object, &hierarchy, &decoder)? {
                let poses = sample_poses(&mut sampler, &hierarchy, carrier)?;
                motions.push(Motion { object, triangles, poses });
            }
            if motions[first_motion..].iter().all(|motion| motion.poses.len() == 1) {
                motions.truncate(first_motion);
            }
        }
        Ok(motions)
    }

    /// Returns the triangles of `node` by the node that carries them, in the coordinates of that carrier.
    fn split_into_pieces(
        &self,
        node_index: usize,
        scene: &Scene,
        object: usize,
        hierarchy: &Hierarchy,
        decoder: &Decoder,
    ) -> Result<BTreeMap<usize, Triangles>, ParseError> {
        let node = &hierarchy.nodes[node_index];
        let mesh: Mesh = deserialize_item(&self.json, "meshes", node.mesh.unwrap_or_default())?;
        let joints = node.skin.map_or(&[][..], |skin| get_array(&self.json["skins"][skin], "joints"));
        let pose = primitive::Pose {
            morph_weights: node.weights.as_ref().unwrap_or(&mesh.weights),
            joint_matrices: vec![Matrix4::identity(); joints.len()],
        };
        let first_part = scene.parts.partition_point(|part| part.object < object);
        let mut parts = scene.parts[first_part..].iter().take_while(|part| part.object == object);
        let mut pieces = BTreeMap::<_, Triangles>::new();
        for primitive in &mesh.primitives {
            let decoded = primitive.decode(decoder, &pose, None, AttributeSet::Scene(&[]), "a mesh")?;
            let Some(part) = (!decoded.triangles.is_empty()).then(|| parts.next()).flatten() else { continue };
            if !decoded.is_skinned {
                for transform in node.iter_instance_transforms(decoder)? {
                    let place_vertex = |vertex: u32| {
                        apply_affine_transform(&transform, decoded.positions[vertex as usize].map(f64::from))
                    };
                    pieces
                        .entry(node_index)
                        .or_default()
                        .extend(decoded.triangles.iter().map(|corners| corners.map(place_vertex)));
                }
                continue;
            }
            // The scene has the skinned triangles in their default pose.
            let inverse_transforms: Vec<_> = (joints.iter().filter_map(to_usize))
                .map(|joint| (joint, hierarchy.world_transforms[joint].try_inverse()))
                .collect();
            for (vertices, corners) in decoded.triangles.iter().zip(scene.iter_corners(part.triangles.clone())) {
                let [a, b, c] = vertices.map(|vertex| decoded.dominant_joints[vertex as usize]);
                if let Some((joint, Some(transform))) = inverse_transforms.get(if b == c { b } else { a }) {
                    pieces
                        .entry(*joint)
                        .or_default()
                        .push(corners.map(|corner| apply_affine_transform(transform, corner)));
                }
            }
        }
        Ok(pieces)
    }
}

/// Returns one pose for a static node. A step in a channel gives two poses with the same time.
fn sample_poses(sampler: &mut ChainSampler<'_>, hierarchy: &Hierarchy, node: usize) -> Result<Vec<Pose>, ParseError> {
    let (mut channels, mut targets) = (sampler.decode_channels(node, |_, _| true)?, FxHashSet::default());
    channels.retain(|channel| targets.insert((channel.level, channel.property as usize)));
    if channels.is_empty() {
        return Ok(vec![Pose { time: 0.0, transform: hierarchy.world_transforms[node] }]);
    }
    let step_times: FxHashSet<u64> =
        channels.iter().flat_map(|channel| channel.keyframes.iter_step_times()).map(f64::to_bits).collect();
    // Each pair is the time of a pose, and the time at which it is evaluated.
    let list_samples = |time: f64| {
        step_times.contains(&time.to_bits()).then_some((time, time.next_down())).into_iter().chain([(time, time)])
    };
    let (times, sample_times): (Vec<f64>, Vec<f64>) =
        list_sample_times(&channels, MIN_POSE_COUNT).into_iter().flat_map(list_samples).unzip();
    let transforms = sampler.sample_transforms(node, &channels, &sample_times)?;
    let create_pose = |(time, transform): (f64, glam::DMat4)| Pose {
        time,
        transform: Matrix4::from_column_slice(&transform.to_cols_array()),
    };
    Ok(times.into_iter().zip(transforms).map(create_pose).collect())
}
