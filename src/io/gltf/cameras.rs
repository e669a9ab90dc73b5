//! Reads the cameras of the default scene, and samples the paths of the animated ones.

use std::f64::consts::PI;

use super::animation::Property;
use super::hierarchy::Hierarchy;
use super::json::{get_array, to_usize};
use super::node_chain::{ChainSampler, list_sample_times};
use super::source::Source;
use crate::io::error::ParseError;
use crate::io::text::sanitize_text;
use crate::scene::Camera;
use crate::settings::{Message, Segment, message};

/// The minimum number of samples of one animation. On a straight path of 4 km they are 1 m apart.
const MIN_SAMPLE_COUNT: usize = 4096;

impl Source {
    /// A camera whose animation cannot be read is static, with a warning.
    pub fn read_cameras(&self, warnings: &mut Vec<Message>) -> Result<Vec<Camera>, ParseError> {
        if get_array(&self.json, "cameras").is_empty() {
            return Ok(Vec::new());
        }
        let hierarchy = Hierarchy::new(&self.json)?;
        let mut sampler = ChainSampler::new(self, &hierarchy, "camera animation samples");
        let read_camera = |&node: &usize| {
            let projection = self.json["cameras"].get(to_usize(&self.json["nodes"][node]["camera"])?)?;
            let projection_name = sanitize_text(projection["name"].as_str().unwrap_or_default());
            let name = match hierarchy.nodes[node].name.as_deref() {
                Some(name) if !name.is_empty() => sanitize_text(name),
                _ if projection_name.is_empty() => format!("camera_{node}"),
                _ => projection_name.clone(),
            };
            let path = sample_path(&mut sampler, node).unwrap_or_else(|error| {
                warnings.push(message!(
                    "the animation of camera ",
                    Segment::Name(name.clone()),
                    " is ignored: {error}"
                ));
                Vec::new()
            });
            let vertical_field_of_view =
                projection["perspective"]["yfov"].as_f64().filter(|&angle| angle > 0.0 && angle < PI);
            Some(Camera {
                name,
                projection_name,
                transform: hierarchy.world_transforms[node],
                vertical_field_of_view,
                path,
            })
        };
        Ok(hierarchy.scene_nodes.iter().filter_map(read_camera).collect())
    }
}

/// Returns the positions of `node` in each animation that moves it, and in all of them together: exporters write the
/// simultaneous motions of a camera and its rig as separate animations.
fn sample_path(sampler: &mut ChainSampler<'_>, node: usize) -> Result<Vec<[f64; 3]>, ParseError> {
    // The camera's own rotation and scale do not change its position.
    let channels = sampler.decode_channels(node, |level, property| level > 0 || property == Property::Translation)?;
    let mut clips: Vec<_> = channels.chunk_by(|a, b| a.animation_index == b.animation_index).collect();
    if clips.len() > 1 {
        clips.push(&channels);
    }
    let mut path = Vec::new();
    for clip in clips {
        let transforms = sampler.sample_transforms(node, clip, &list_sample_times(clip, MIN_SAMPLE_COUNT))?;
        let positions = transforms.into_iter().map(|transform| transform.w_axis.truncate());
        path.extend(positions.filter(|position| position.is_finite()).map(|position| position.to_array()));
    }
    path.dedup();
    Ok(path)
}
