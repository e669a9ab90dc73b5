//! Collects the stamps, shovels and tracks of a run from its scene and its proxy files, in local coordinates.

mod files;
mod shapes;

use nalgebra::Matrix4;

use super::error::Error;
use super::proxy_error::ProxyError;
use crate::analysis::match_proxies;
use crate::scene::{LocalTransform, Scene};
use crate::settings::{Message, ProxyRole, Settings};
use crate::simulation::indentation::{Proxy, ProxyShape, TrackKind};
use files::read_proxy_file;

/// The limit on the total length of the polylines, in metres. It bounds the number of prints and sites.
const MAX_TOTAL_LENGTH: f64 = 50_000.0;

#[derive(Default)]
pub(super) struct Proxies {
    /// The stamps and the tracks.
    pub stamps: Vec<Proxy>,
    pub shovels: Vec<Proxy>,
    /// By pattern index.
    pub patterns: Vec<(ProxyRole, String)>,
    /// What the proxy files gave.
    pub file_warnings: Vec<Message>,
}

impl Proxies {
    /// `rotation` is the one that was applied to `scene` in its own coordinates, before `transform`.
    pub fn load(
        scene: &Scene,
        settings: &Settings,
        transform: &LocalTransform,
        rotation: &Matrix4<f64>,
    ) -> Result<Self, Error> {
        if settings.iter_proxy_patterns().next().is_none() {
            return Ok(Self::default());
        }
        let read_file = |path: &std::path::PathBuf| read_proxy_file(path, scene, settings);
        let files = settings.proxies.iter().map(read_file).collect::<Result<Vec<_>, _>>()?;
        let scenes: Vec<&Scene> = [scene].into_iter().chain(files.iter().map(|file| &file.scene)).collect();
        let to_local = files::compute_frame_matrix(transform.frame).append_translation(&-transform.origin) * rotation;
        let to_scenes = [Matrix4::identity()].into_iter().chain(files.iter().map(|file| file.to_scene));
        let matrices: Vec<Matrix4<f64>> = to_scenes.map(|to_scene| to_local * to_scene).collect();

        let file_warnings = files.iter().flat_map(|file| file.warnings.iter().cloned()).collect();
        let (mut proxies, mut total_length) = (Self { file_warnings, ..Self::default() }, 0.0);
        for (pattern_index, selection) in match_proxies(&scenes, settings)?.into_iter().enumerate() {
            let (role, name, pattern) = (selection.role, selection.role.get_key(), selection.pattern.to_owned());
            if selection.parts.is_empty() && selection.polylines.is_empty() {
                return Err(ProxyError::WrongGeometry { name, pattern, needs_mesh: role.accepts_meshes() }.into());
            }
            let create_invalid_error = || ProxyError::InvalidGeometry { name, pattern: pattern.clone() };
            let is_animated = role == ProxyRole::Stamp;
            let mut shapes = shapes::convert_parts(&selection.parts, &scenes, &matrices, is_animated)
                .ok_or_else(create_invalid_error)?;
            for (scene_index, polyline) in selection.polylines.iter().filter(|(_, line)| !line.points.is_empty()) {
                let points = shapes::convert_points(&polyline.points, &matrices[*scene_index])
                    .ok_or_else(create_invalid_error)?;
                total_length += shapes::measure_length(&points);
                shapes.extend(get_track_kind(role).map(|kind| ProxyShape::Polyline(kind, points)));
            }
            if total_length > MAX_TOTAL_LENGTH {
                return Err(ProxyError::TooLong { name, pattern, length: total_length, limit: MAX_TOTAL_LENGTH }.into());
            }
            let list = if role == ProxyRole::Shovel { &mut proxies.shovels } else { &mut proxies.stamps };
            list.extend(shapes.into_iter().map(|shape| Proxy { shape, pattern_index }));
            proxies.patterns.push((role, pattern));
        }
        Ok(proxies)
    }
}

/// Returns `None` for the role that takes no polylines.
fn get_track_kind(role: ProxyRole) -> Option<TrackKind> {
    match role {
        ProxyRole::Stamp => None,
        ProxyRole::Shovel => Some(TrackKind::Shovel),
        ProxyRole::Footprints => Some(TrackKind::Footprints),
        ProxyRole::TyreTracks => Some(TrackKind::Tyres),
        ProxyRole::SkiTracks => Some(TrackKind::Skis),
    }
}
