//! Grows icicles where meltwater drips from an overhang. Their length rises with the flow. Lengths are in metres.
//!
//! All constants but the density of ice are tuned by eye.

use std::f32::consts::PI;

use glam::{Vec2, Vec3};
use rand::RngExt;
use rayon::prelude::*;

use super::meltwater::{Drainage, Drip};
use crate::bvh::Bvh;
use crate::math::{create_point_rng, from_xz, lerp, sample_noise, smoothstep};
use crate::simulation::graph::{SiteGraph, WALL_GRADIENT};

/// In kg/m³.
const ICE_DENSITY: f32 = 917.0;
/// The mean distance between icicles in a cluster, as a fraction of the maximum length.
const PITCH_PER_LENGTH: f32 = 0.11;
/// The size of a cluster, in maximum lengths.
const CLUSTER_SIZE: f32 = 0.9;
/// The count and the length of the icicles between clusters, relative to those in one.
const SPARSE_FRACTION: f32 = 0.45;
/// The length and the count are proportional to the flow per unit of edge length, to these powers.
const LENGTH_EXPONENT: f32 = 0.3;
const COUNT_EXPONENT: f32 = 0.6;
/// A flow above this multiple of the typical one gives no longer icicles, so that one valley does not dwarf the eaves.
const MAX_RELATIVE_FLOW: f32 = 3.0;
/// An overhang with less room than this under it, as a fraction of the maximum length, grows none.
const MIN_CLEARANCE_FRACTION: f32 = 0.15;
/// The lower bound of an icicle's random factor on its length.
const MIN_LENGTH_FACTOR: f32 = 0.25;
/// Shorter icicles, as a fraction of the maximum length, are omitted.
pub(super) const MIN_LENGTH_FRACTION: f32 = 0.05;
/// The radius at the root, per unit of an icicle's own length and of the maximum length.
const RADIUS_PER_LENGTH: f32 = 0.04;
const RADIUS_PER_MAX_LENGTH: f32 = 0.014;
/// Sites that are further apart than this many maximum lengths are too far from the subject to show icicles.
const MAX_RELATIVE_SPACING: f32 = 4.0;
/// Water leaves a gentler support in the direction of the edge, and not of the fall line.
const MIN_FALL_LINE_GRADIENT: f32 = 0.05;
/// The fall line must leave the support within this many spacings. Along a gable it does not.
const FALL_LINE_PROBE_LENGTH: f32 = 3.0;
/// An outer edge below this fraction of the scene's height is the end of its ground, and no eave.
const MAX_GROUND_HEIGHT_FRACTION: f32 = 0.2;
/// The underside of an overhang is searched in this many steps of half a spacing. Under a higher face, water runs down.
const UNDERSIDE_STEP_COUNT: usize = 16;
/// The distance that a tip keeps from what lies below it, in snow depths.
const TIP_CLEARANCE_IN_DEPTHS: f32 = 1.3;
/// The icicles take at most this fraction of the snow that drains to them.
pub(super) const MAX_FROZEN_FRACTION: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
pub struct IcicleParameters {
    pub max_length: f32,
    pub snow_depth: f32,
    /// In kg/m³.
    pub snow_density: f32,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Icicle {
    /// The centre of its top.
    pub root: Vec3,
    pub length: f32,
    /// The radius at the root.
    pub radius: f32,
    /// The scene triangle from which its water drips.
    pub triangle: u32,
}

/// A position where an icicle can grow.
struct Candidate {
    site: usize,
    root: Vec3,
    /// The greatest length that fits there.
    clearance: f32,
    /// The volume of snow that drains there per metre of edge.
    flow: f32,
    /// The random and the clustered part of its length, from 0 to 1.
    length_factor: f32,
    /// A uniform variate from 0 to 1, which thins the icicles out where the flow is low.
    rank: f32,
}

impl IcicleParameters {
    /// Returns the icicles, and the part of `depths` that each site gives for their mass.
    pub(in crate::simulation) fn grow_icicles(
        &self,
        bvh: &Bvh,
        graph: &SiteGraph,
        depths: &[f32],
    ) -> (Vec<Icicle>, Vec<f32>) {
        let drainage = Drainage::new(graph);
        let drips = drainage.find_drips(depths);
        let candidates: Vec<Candidate> =
            drips.par_iter().flat_map_iter(|drip| self.list_candidates(bvh, graph, drip)).collect();
        let typical_flow = compute_typical_flow(&candidates);
        let compute_relative_length = |candidate: &Candidate| {
            let flow = (candidate.flow / typical_flow).min(MAX_RELATIVE_FLOW);
            candidate.length_factor * flow.powf(LENGTH_EXPONENT) * f32::from(candidate.rank < flow.powf(COUNT_EXPONENT))
        };
        let max_relative_length = candidates.iter().map(compute_relative_length).fold(f32::MIN_POSITIVE, f32::max);
        let create_icicle = |candidate: &Candidate| {
            let length =
                (self.max_length * (compute_relative_length(candidate) / max_relative_length)).min(candidate.clearance);
            let (root, triangle) = (candidate.root, graph.sites[candidate.site].triangle);
            (length >= MIN_LENGTH_FRACTION * self.max_length)
                .then_some((candidate.site, Icicle { root, length, radius: self.compute_radius(length), triangle }))
        };
        let (sites, icicles): (Vec<usize>, Vec<Icicle>) = candidates.par_iter().filter_map(create_icicle).unzip();

        let mut is_sink = vec![false; graph.sites.len()];
        sites.into_iter().for_each(|site| is_sink[site] = true);
        let catchment = drainage.compute_catchment(&is_sink);
        let draining_depths = graph.map_sites(|site, _| catchment[site] * depths[site]);
        let snow_volume: f64 = icicles.iter().map(|icicle| f64::from(self.compute_snow_volume(icicle))).sum();
        let fraction =
            (snow_volume / graph.compute_volume(&draining_depths).max(f64::MIN_POSITIVE)).min(MAX_FROZEN_FRACTION);
        (icicles, graph.map_sites(|site, _| fraction as f32 * draining_depths[site]))
    }

    /// Returns the volume of snow that has the mass of `icicle`, in m³.
    pub(super) fn compute_snow_volume(&self, icicle: &Icicle) -> f32 {
        PI / 3.0 * icicle.radius.powi(2) * icicle.length * ICE_DENSITY / self.snow_density
    }

    pub(super) fn compute_radius(&self, length: f32) -> f32 {
        RADIUS_PER_LENGTH * length + RADIUS_PER_MAX_LENGTH * self.max_length
    }

    fn list_candidates(
        &self,
        bvh: &Bvh,
        graph: &SiteGraph,
        &Drip { site: site_index, edge, volume }: &Drip<'_>,
    ) -> Vec<Candidate> {
        let site = &graph.sites[site_index];
        let ground_height = lerp(bvh.bounds().min.y, bvh.bounds().max.y, MAX_GROUND_HEIGHT_FRACTION);
        let is_end_of_ground = edge.target_site().is_none() && site.floor() < ground_height;
        if is_end_of_ground || edge.dual_length == 0.0 || site.spacing > MAX_RELATIVE_SPACING * self.max_length {
            return Vec::new();
        }
        let (downhill, slope) = (-site.gradient).normalize_and_length();
        let outward = if slope > MIN_FALL_LINE_GRADIENT { downhill } else { edge.offset.normalize() };
        let probe_offset = outward * (FALL_LINE_PROBE_LENGTH * site.spacing).max(edge.offset.length());
        let probe_point = site.position + from_xz(probe_offset, site.gradient.dot(probe_offset));
        if slope < WALL_GRADIENT
            && bvh.view().is_occluded(probe_point + Vec3::Y * site.spacing, Vec3::NEG_Y * 2.0 * site.spacing)
        {
            return Vec::new();
        }
        let lip = from_xz(site.xz() + edge.offset * edge.boundary_t, edge.boundary_height);
        let cluster_weight = smoothstep(-1.0, 0.8, sample_noise(self.seed, lip / (CLUSTER_SIZE * self.max_length)));
        let cluster_factor = lerp(SPARSE_FRACTION, 1.0, cluster_weight);
        let flow = volume as f32 / edge.dual_length;
        let mut rng = create_point_rng(self.seed, lip);
        let count = cluster_factor * edge.dual_length / (PITCH_PER_LENGTH * self.max_length) + rng.random::<f32>();
        let create_candidate = |_| {
            let (t, variate, rank): (f32, f32, f32) = rng.random();
            let point = lip + from_xz(outward.perp() * (t - 0.5) * edge.dual_length.min(site.spacing), 0.0);
            let (root_height, free_height) = find_underside(bvh, point, outward, site.spacing)?;
            let root = point.with_y(root_height);
            let clearance = self.measure_clearance(bvh, root, free_height);
            let length_factor = cluster_factor * lerp(MIN_LENGTH_FACTOR, 1.0, variate * variate);
            (clearance > MIN_CLEARANCE_FRACTION * self.max_length).then_some(Candidate {
                site: site_index,
                root,
                clearance,
                flow,
                length_factor,
                rank,
            })
        };
        (0..count as usize).filter_map(create_candidate).collect()
    }

    /// Returns the length that an icicle can have without touching the scene or its snow, up to the maximum length.
    /// `free_height` is just under the overhang at `root`.
    pub(super) fn measure_clearance(&self, bvh: &Bvh, root: Vec3, free_height: f32) -> f32 {
        let (radius, margin) = (self.compute_radius(self.max_length), TIP_CLEARANCE_IN_DEPTHS * self.snow_depth);
        let (start, end) = (root.with_y(free_height), root - Vec3::Y * (self.max_length + margin));
        let find_obstacle_height = |offset: Vec2| {
            let origin = start + from_xz(offset * radius, 0.0);
            bvh.view().find_first_hit(origin, end - origin).map(|hit| lerp(start.y, end.y, hit.t))
        };
        let offsets = [Vec2::ZERO, Vec2::X, Vec2::NEG_X, Vec2::Y, Vec2::NEG_Y];
        let obstacle_height = offsets.into_iter().filter_map(find_obstacle_height).fold(bvh.bounds().min.y, f32::max);
        root.y - obstacle_height - margin
    }
}

/// Returns the median of the flows, weighted by themselves: that of the eaves, and not of the many twigs.
fn compute_typical_flow(candidates: &[Candidate]) -> f32 {
    let mut flows: Vec<f32> = candidates.iter().map(|candidate| candidate.flow).collect();
    flows.sort_unstable_by(f32::total_cmp);
    let mut remaining_flow = 0.5 * flows.iter().copied().map(f64::from).sum::<f64>();
    let is_median = |flow: &f32| {
        remaining_flow -= f64::from(*flow);
        remaining_flow <= 0.0
    };
    flows.into_iter().find(is_median).unwrap_or(1.0)
}

/// Follows the face under `lip` down to an overhang. Returns the last height on that face, and the first under it.
fn find_underside(bvh: &Bvh, lip: Vec3, outward: Vec2, spacing: f32) -> Option<(f32, f32)> {
    let (step, direction) = (0.5 * spacing, from_xz(outward, 0.0));
    let is_free =
        |height: &f32| !bvh.view().is_occluded(lip.with_y(*height) + direction * step, -direction * 2.0 * step);
    let free_height = (1..=UNDERSIDE_STEP_COUNT).map(|index| lip.y - step * index as f32).find(is_free)?;
    Some((free_height + step, free_height))
}
