//! Refuses a run before its simulation if a length is out of proportion to the scene, or its sites exceed the memory.

use super::error::Error;
use super::parameters::ResolvedParameters;
use crate::analysis::SceneSize;
use crate::math::Bounds;
use crate::settings::{Length, OverrideValue, Settings, message, setting};
use crate::simulation::sampling::SpacingField;

/// The peak memory of a run per site, in bytes, as measured on large scenes.
const BYTES_PER_SITE: u64 = 1100;
/// The sites per cell of the spacing field. Even ground needs fewer than one, and overlapping surfaces more: the
/// bundled cabin and bench have 0.4 to 0.7, and the conifer 1.4.
const SITES_PER_CELL: f64 = 0.7;

/// The limits below are far beyond any useful value, so that only a mistake in a number or a unit reaches them.
/// The maximum depth, relief and flake offset, in scene extents.
const MAX_LENGTH_PER_EXTENT: f64 = 100.0;
/// The maximum ground margin, in scene extents.
const MAX_MARGIN_PER_EXTENT: f64 = 10_000.0;
/// A flutter up to this, in metres, is valid in any scene, because a material's default does not follow the scene.
const MIN_FLUTTER_LIMIT: f64 = 1.0;
/// The maximum number of tiles along the scene.
const MAX_TILES_PER_EXTENT: f64 = 256.0;

/// Checks the lengths that `settings` specify against the scene's `size`, which excludes added ground.
pub(super) fn check_lengths(settings: &Settings, size: SceneSize) -> Result<(), Error> {
    let extent = size.width.max(size.length).max(size.height);
    let extent_with_ground = extent + 2.0 * settings.ground.map_or(0.0, Length::metres);
    let max_length = MAX_LENGTH_PER_EXTENT * extent_with_ground;
    let min_tile_size = Length::from_metres(extent_with_ground / MAX_TILES_PER_EXTENT);
    if let Some(tile_size) = settings.tile_size.filter(|size| size.metres() < min_tile_size.metres()) {
        let cause =
            message!(setting("tile-size"), " is {tile_size}, but must be at least {min_tile_size} in this scene");
        return Err(Error::IncompatibleSettings(cause));
    }
    let limits = [
        ("ground", settings.ground, MAX_MARGIN_PER_EXTENT * extent),
        ("detail", settings.detail, extent_with_ground),
        ("depth", settings.depth, max_length),
        ("relief", settings.relief, max_length),
        // A flake's offset is the flutter times the square root of its fall.
        ("flutter", settings.flutter, (max_length / extent.sqrt()).max(MIN_FLUTTER_LIMIT)),
    ];
    let override_limits = settings.overrides.iter().filter_map(|entry| match entry.value {
        OverrideValue::Depth(depth) => Some(("override", Some(depth), max_length)),
        _ => None,
    });
    limits.into_iter().chain(override_limits).try_for_each(|(name, value, limit)| match value {
        Some(value) if value.metres() > limit => {
            let [limit, scene_extent] = [limit, extent].map(Length::from_metres);
            Err(Error::LengthOutOfProportion { name, value, limit, scene_extent })
        }
        _ => Ok(()),
    })
}

/// Checks that only the depth is overridden if the fall is a liquid, whose pools have no local properties.
pub(super) fn check_liquid_overrides(parameters: &ResolvedParameters) -> Result<(), Error> {
    let mut entries = parameters.settings.overrides.iter().filter(|_| parameters.simulation.snow.is_liquid());
    let conflict = entries.find(|entry| !matches!(entry.value, OverrideValue::Depth(_)));
    conflict.map_or(Ok(()), |entry| Err(Error::OverrideOfLiquid(entry.to_string())))
}

/// Checks that the sites of `field` over `bounds`, up to `max_sites`, fit in `memory_limit` bytes.
pub(super) fn check_memory(
    field: &SpacingField,
    bounds: Bounds,
    max_sites: usize,
    memory_limit: u64,
) -> Result<(), Error> {
    let max_site_count = (memory_limit / BYTES_PER_SITE) as usize;
    if max_sites <= max_site_count {
        return Ok(());
    }
    let cell_count = field.count_cells(bounds, max_sites as f64 / SITES_PER_CELL);
    let site_count = ((SITES_PER_CELL * cell_count) as usize).min(max_sites);
    if site_count <= max_site_count {
        return Ok(());
    }
    let required_bytes = site_count as u64 * BYTES_PER_SITE;
    Err(Error::InsufficientMemory { site_count, required_bytes, memory_limit, max_site_count })
}

/// Checks that a tile with an estimated `site_count` fits in `memory_limit` bytes.
pub(super) fn check_tile_memory(site_count: usize, memory_limit: u64) -> Result<(), Error> {
    let [required_gigabytes, limit_gigabytes] =
        [site_count as u64 * BYTES_PER_SITE, memory_limit].map(|bytes| bytes as f64 / 1e9);
    if required_gigabytes <= limit_gigabytes {
        return Ok(());
    }
    Err(Error::Tiles(message!(
        "a tile needs about {required_gigabytes:.1} GB of memory, but this machine has {limit_gigabytes:.1} GB; reduce ",
        setting("sites-per-tile"),
    )))
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;
    use crate::settings::parse_flags;
    use crate::simulation::sampling::SpacingRegion;

    const TABLE_SIZE: SceneSize = SceneSize { triangles: 2, width: 2.0, length: 1.0, height: 0.8 };

    fn check_flags(flags: &str) -> Result<(), Error> {
        check_lengths(&parse_flags(flags.split(' ')).unwrap(), TABLE_SIZE)
    }

    /// Checks a square of 100 m with a uniform `spacing` against 4 GB.
    fn check_square(spacing: f32, max_sites: usize) -> Result<(), Error> {
        let bounds = Bounds::from_points([Vec3::ZERO, Vec3::splat(100.0)]);
        let regions = vec![SpacingRegion::new(bounds, spacing, spacing)];
        check_memory(&SpacingField::new(spacing, Vec::new(), regions, Vec::new()), bounds, max_sites, 4_000_000_000)
    }

    #[test]
    fn a_length_out_of_proportion_names_the_setting_its_value_and_the_extent() {
        for name in ["detail", "depth", "relief", "flutter", "ground"] {
            let text = check_flags(&format!("--{name} 100000")).unwrap_err().to_string();
            assert!(text.starts_with(&format!("--{name} is 100000 m")) && text.contains("2 m across"), "{text}");
        }
    }

    #[test]
    fn large_but_meaningful_lengths_are_accepted() {
        check_flags("--detail 1 --depth 30 --relief 5 --flutter 10").unwrap();
        check_flags("--ground 5000 --detail 20").unwrap();
    }

    #[test]
    fn sites_beyond_the_memory_are_refused_with_the_estimate() {
        // 16 million cells.
        let text = check_square(0.025, 24_000_000).unwrap_err().to_string();
        for expected in ["11.2 million sites", "12.3 GB", "4.0 GB", "--detail", "--max-sites 3636363"] {
            assert!(text.contains(expected), "{text}");
        }
        assert!(matches!(check_square(0.001, 5_000_000), Err(Error::InsufficientMemory { site_count: 5_000_000, .. })));
    }

    #[test]
    fn a_tile_beyond_the_memory_is_refused() {
        check_tile_memory(1_500_000, 4_000_000_000).unwrap();
        assert!(check_tile_memory(24_000_000, 4_000_000_000).unwrap_err().to_string().contains("--sites-per-tile"));
    }

    #[test]
    fn a_run_fits_if_either_the_estimate_or_the_cap_does() {
        check_square(0.1, 24_000_000).unwrap();
        check_square(0.001, 3_000_000).unwrap();
    }
}
