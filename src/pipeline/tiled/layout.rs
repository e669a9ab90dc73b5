//! Divides the plane into the cores of tiles with equal numbers of sites, by recursive bisection.

use glam::{DVec2, Vec2};
use serde::{Deserialize, Serialize};

use crate::math::Rectangle;
use crate::simulation::SiteEstimate;

/// The outer cores extend this far, in metres, so that all snow lies in one of them.
const MAX_COORDINATE: f32 = 1e12;
/// The bisection steps that locate a border.
const SEARCH_STEP_COUNT: usize = 24;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TileLayout {
    pub cores: Vec<Rectangle>,
    pub sites_per_tile: usize,
    /// The weighted sites of the largest tile, with those in the full width of its halo.
    pub max_site_count: usize,
    /// The factor on `max_sites` with which it limits the weighted sites of a tile, and not all of its spans.
    pub cap_factor: f64,
}

impl TileLayout {
    /// `estimates` has an entry for each of `extents`. `halo_width` is that of the full spacing.
    pub fn new(
        extents: &[Rectangle],
        estimates: &[SiteEstimate],
        sites_per_tile: usize,
        lattice_spacing: f32,
        halo_width: f32,
    ) -> Self {
        let collect_strata = |get_count: fn(&SiteEstimate) -> f64| -> Vec<Stratum> {
            extents
                .iter()
                .zip(estimates)
                .map(|(&extent, estimate)| Stratum { extent, site_count: get_count(estimate) })
                .collect()
        };
        let (strata, capped_strata) =
            (collect_strata(|estimate| estimate.weighted_count), collect_strata(|estimate| estimate.capped_count));
        let tile_count = strata.iter().map(|stratum| stratum.site_count).sum::<f64>() / sites_per_tile as f64;
        let cores = divide_plane(&strata, tile_count.ceil() as usize, lattice_spacing);
        let [max_count, max_capped_count] = [strata, capped_strata]
            .map(|strata| cores.iter().map(|core| count_sites(&strata, core.expand(halo_width))).fold(1.0, f64::max));
        Self { cores, sites_per_tile, max_site_count: max_count as usize, cap_factor: max_capped_count / max_count }
    }
}

/// A part of the scene with an estimate of its sites, which count as evenly distributed.
#[derive(Clone, Copy)]
struct Stratum {
    extent: Rectangle,
    site_count: f64,
}

/// Returns the estimated number of sites in `region`.
fn count_sites(strata: &[Stratum], region: Rectangle) -> f64 {
    strata.iter().filter_map(|stratum| clip_stratum(stratum, region)).map(|stratum| stratum.site_count).sum()
}

fn clip_stratum(stratum: &Stratum, region: Rectangle) -> Option<Stratum> {
    let extent = stratum.extent.intersect(region);
    let site_count = stratum.site_count * f64::from(extent.area() / stratum.extent.area());
    (site_count > 0.0).then_some(Stratum { extent, site_count })
}

/// Returns `tile_count` cores that partition the plane. Their borders lie halfway between columns of the lattice.
fn divide_plane(strata: &[Stratum], tile_count: usize, lattice_spacing: f32) -> Vec<Rectangle> {
    let plane = Rectangle { min: Vec2::splat(-MAX_COORDINATE), max: Vec2::splat(MAX_COORDINATE) };
    let (mut cores, mut pending) = (Vec::new(), vec![(plane, strata.to_vec(), tile_count)]);
    while let Some((region, mut strata, tile_count)) = pending.pop() {
        strata = strata.iter().filter_map(|stratum| clip_stratum(stratum, region)).collect();
        let lower_count = tile_count / 2;
        let border = (lower_count > 0)
            .then(|| find_border(&strata, region, lower_count as f64 / tile_count as f64, lattice_spacing));
        match border.flatten() {
            Some([lower, upper]) => {
                pending.extend([(upper, strata.clone(), tile_count - lower_count), (lower, strata, lower_count)])
            }
            None => cores.push(region),
        }
    }
    cores
}

/// Splits `region` across the axis along which its sites spread most, with `lower_fraction` of them in the first part.
fn find_border(
    strata: &[Stratum],
    region: Rectangle,
    lower_fraction: f64,
    lattice_spacing: f32,
) -> Option<[Rectangle; 2]> {
    let site_count: f64 = strata.iter().map(|stratum| stratum.site_count).sum();
    let compute_mean = |get_value: &dyn Fn(Rectangle) -> DVec2| {
        strata.iter().map(|stratum| get_value(stratum.extent) * stratum.site_count).sum::<DVec2>() / site_count
    };
    let centroid = compute_mean(&|extent| extent.centre().as_dvec2());
    let variance = compute_mean(&|extent| {
        (extent.centre().as_dvec2() - centroid).powf(2.0) + extent.size().as_dvec2().powf(2.0) / 12.0
    });
    let axis = usize::from(variance.y > variance.x);
    let mut min = strata.iter().map(|stratum| stratum.extent.min[axis]).reduce(f32::min)?;
    let mut max = strata.iter().map(|stratum| stratum.extent.max[axis]).reduce(f32::max)?;
    for _ in 0..SEARCH_STEP_COUNT {
        let position = min.midpoint(max);
        let is_short = count_sites(strata, region.split(axis, position)[0]) < lower_fraction * site_count;
        (min, max) = if is_short { (position, max) } else { (min, position) };
    }
    let parts = region.split(axis, ((min / lattice_spacing).floor() + 0.5) * lattice_spacing);
    parts.iter().all(|part| part.size()[axis] > lattice_spacing).then_some(parts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_partition_the_plane_and_balance_a_clustered_scene() {
        let create_stratum =
            |min: f32, max: f32, site_count| Stratum { extent: [[min; 2], [max; 2]].into(), site_count };
        let strata = [create_stratum(-1000.0, 1000.0, 1e5), create_stratum(300.0, 340.0, 6e5)];
        let cores = divide_plane(&strata, 7, 0.01);
        assert_eq!(cores.len(), 7);
        for (index, &core) in cores.iter().enumerate() {
            assert!((count_sites(&strata, core) / 1e5 - 1.0).abs() < 0.01, "{core:?}");
            assert!(cores[..index].iter().all(|other| other.intersect(core).area() == 0.0));
        }
    }
}
