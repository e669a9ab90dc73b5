//! Resolves the name patterns of stamps, shovels and tracks into the parts and polylines that they select.

use super::patterns::{Pattern, PatternError, PatternSet};
use super::{Names, list_part_names};
use crate::scene::{Part, Polyline, Scene};
use crate::settings::{ProxyRole, Settings};

/// What one pattern selects, each item with the index of its scene.
pub struct ProxyMatch<'a> {
    pub role: ProxyRole,
    pub pattern: &'a str,
    pub parts: Vec<(usize, &'a Part)>,
    pub polylines: Vec<(usize, &'a Polyline)>,
}

/// Returns a match for each pattern of `settings`. A pattern that matches no name at all is an error, but one that
/// names only the wrong kind of geometry gives an empty match.
pub fn match_proxies<'a>(scenes: &[&'a Scene], settings: &'a Settings) -> Result<Vec<ProxyMatch<'a>>, PatternError> {
    let (mut parts, mut polylines) = (Vec::new(), Vec::new());
    for (index, scene) in scenes.iter().enumerate() {
        parts.extend(scene.parts.iter().map(|part| (list_part_names(scene, part), (index, part))));
        polylines
            .extend(scene.polylines.iter().map(|polyline| (Names::from_iter([&*polyline.name]), (index, polyline))));
    }
    let all_names = parts.iter().map(|(names, _)| names).chain(polylines.iter().map(|(names, _)| names)).flatten();
    let mut matches = Vec::new();
    for (role, pattern) in settings.iter_proxy_patterns() {
        let patterns = PatternSet::new(role.get_key(), std::slice::from_ref(pattern), all_names.clone().copied())?;
        let parts = parts.iter().filter(|(names, _)| role.accepts_meshes() && patterns.matches(names));
        let polylines = polylines.iter().filter(|(names, _)| role.accepts_polylines() && patterns.matches(names));
        matches.push(ProxyMatch {
            role,
            pattern,
            parts: parts.map(|(_, part)| *part).collect(),
            polylines: polylines.map(|(_, polyline)| *polyline).collect(),
        });
    }
    Ok(matches)
}

/// Returns a test for the names of a part that is a proxy, and so neither shelters nor holds snow.
pub(super) fn compile_proxy_test(settings: &Settings) -> impl Fn(&[&str]) -> bool {
    let mesh_patterns = settings.iter_proxy_patterns().filter(|(role, _)| role.accepts_meshes());
    let patterns: Vec<Pattern> = mesh_patterns.map(|(_, pattern)| Pattern::new(pattern)).collect();
    move |names| patterns.iter().any(|pattern| names.iter().any(|name| pattern.matches(name)))
}
