//! Throws cleared snow over the nearest open side of its area, and piles each throw at the angle of broken snow.

use std::collections::BTreeMap;

use glam::{Vec2, Vec3};
use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rand::RngExt;
use rustc_hash::FxHashSet;

use crate::math::{create_point_rng, lerp};
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::graph::{EdgeKind, HalfEdge};
use crate::simulation::indentation::Plasticity;
use crate::simulation::parameters::SnowParameters;

/// The limits of a bank's gradient: heaps of coarse snow stand at about 40°, and looser material at its own angle.
const BANK_GRADIENTS: [f32; 2] = [0.2, 0.85];
/// Stiff snow keeps this fraction of its volume when it is thrown.
const THROWN_VOLUME_RATIO: f32 = 0.8;
/// The length of side that is cleared from one position, in fracture lengths and at least in site spacings.
const STANCE_LENGTH: f32 = 2.0;
const MIN_STANCE_LENGTH: f32 = 3.0;
/// The volume of a throw in cubed fracture lengths, and the limit on throws from one position.
const THROW_VOLUME: f32 = 2.0;
const MAX_THROW_COUNT: usize = 6;
/// The range of throws beyond the top of the side, in half widths of the bank.
const THROW_DISTANCES: [f32; 2] = [0.55, 1.75];
/// The radius of a pile's rounded top, in fracture lengths.
const CREST_RADIUS: f32 = 0.5;
/// A pile feels at most this fraction of its gradient as a slope of the support, so that it holds on a roof.
const MAX_SLOPE_FRACTION: f32 = 0.6;
/// A pile is sought within this many radii of a free cone, and then in twice that, up to `MAX_SEARCH_COUNT` times.
const SEARCH_RADIUS: f32 = 1.5;
const MAX_SEARCH_COUNT: usize = 4;
const LEVEL_BISECTION_COUNT: usize = 24;

/// An edge over which snow leaves a cleared area.
#[derive(Clone, Copy)]
struct Outlet {
    position: Vec3,
    /// The first site beyond the area.
    target: usize,
    direction: Vec2,
}

/// A site that a pile may cover.
struct PileSite {
    index: usize,
    /// The level of the pile's apex from which the site gains snow.
    level: f32,
    /// The gain per unit of level, which falls to 0 on a rim.
    weight: f32,
    max_gain: f32,
}

pub(super) struct BankBuilder<'a> {
    shaped: &'a mut ShapedSnowpack,
    plasticity: &'a Plasticity,
    /// The distance of each site from the cleared area: 0 inside it, and infinite if it is far.
    path_distances: &'a [f32],
    gradient: f32,
    bank_depths: Vec<f32>,
}

impl<'a> BankBuilder<'a> {
    pub fn new(
        shaped: &'a mut ShapedSnowpack,
        snow: &SnowParameters,
        plasticity: &'a Plasticity,
        path_distances: &'a [f32],
    ) -> Self {
        let gradient = snow.repose_gradient().clamp(BANK_GRADIENTS[0], BANK_GRADIENTS[1]);
        Self { shaped, plasticity, path_distances, gradient, bank_depths: vec![0.0; path_distances.len()] }
    }

    /// Deposits the `removed_volumes` of some sites, and returns the depth that each site gained.
    ///
    /// What is thrown over the scene's edge, or has no room, leaves the scene.
    pub fn throw_snow(mut self, removed_volumes: &[(usize, f64)]) -> Vec<f32> {
        let unit = self.plasticity.fracture_length;
        let stance_length = (STANCE_LENGTH * unit).max(MIN_STANCE_LENGTH * self.shaped.graph.spacing);
        let stances = self.assign_to_stances(removed_volumes, stance_length);
        let side_width = self.plasticity.compute_wall_width(self.plasticity.depth);
        // Each round adds one throw from every position, so that a bank rises evenly.
        for round in 0..MAX_THROW_COUNT {
            for (outlets, volume) in &stances {
                let throw_count =
                    ((*volume as f32 / (THROW_VOLUME * unit.powi(3))).ceil() as usize).clamp(1, MAX_THROW_COUNT);
                if round >= throw_count {
                    continue;
                }
                let mut rng = create_point_rng(self.plasticity.seed ^ round as u64, outlets[0].position);
                let half_width = (*volume as f32 / (stance_length * self.gradient)).sqrt();
                let distance = side_width + half_width * lerp(THROW_DISTANCES[0], THROW_DISTANCES[1], rng.random());
                let direction = outlets.iter().map(|outlet| outlet.direction).sum::<Vec2>().normalize_or_zero();
                let start = outlets[rng.random_range(0..outlets.len())].target;
                self.land_throw(self.find_landing_site(start, direction * distance), volume / throw_count as f64);
            }
        }
        self.bank_depths
    }

    /// Groups the outlets by position and direction, each group with the volume to which it is nearest.
    fn assign_to_stances(&mut self, removed_volumes: &[(usize, f64)], stance_length: f32) -> Vec<(Vec<Outlet>, f64)> {
        let graph = &self.shaped.graph;
        let find_outlet = |site: usize| {
            let is_open = |edge: &&HalfEdge| {
                edge.kind != EdgeKind::Wall
                    && edge.target_site().is_some_and(|target| self.path_distances[target] > 0.0)
            };
            let open_edges = graph.get_edges(site).iter().filter(is_open);
            let direction =
                open_edges.clone().map(|edge| edge.offset.normalize_or_zero()).sum::<Vec2>().try_normalize()?;
            let edge = open_edges.max_by(|a, b| a.offset.dot(direction).total_cmp(&b.offset.dot(direction)))?;
            Some(Outlet { position: graph.sites[site].position, target: edge.target as usize, direction })
        };
        let cleared_sites = (0..graph.sites.len()).filter(|&site| self.path_distances[site] == 0.0);
        let outlets: Vec<Outlet> = cleared_sites.filter_map(find_outlet).collect();
        let positions: Vec<[f32; 3]> = outlets.iter().map(|outlet| outlet.position.to_array()).collect();
        let tree: Option<ImmutableKdTree<f32, 3>> = ImmutableKdTree::new_from_slice(&positions).ok();
        let Some(tree) = tree.filter(|_| !outlets.is_empty()) else {
            self.shaped.snowpack.budget.left_scene += removed_volumes.iter().map(|(_, volume)| volume).sum::<f64>();
            return Vec::new();
        };

        let mut outlet_volumes = vec![0.0; outlets.len()];
        for &(site, volume) in removed_volumes {
            let position = graph.sites[site].position.to_array();
            outlet_volumes[tree.query(&position).nearest_one::<SquaredEuclidean<f32>>().execute().item as usize] +=
                volume;
        }
        let mut cells: BTreeMap<[i32; 3], Vec<(Vec<Outlet>, f64)>> = BTreeMap::new();
        for (outlet, volume) in outlets.into_iter().zip(outlet_volumes) {
            let stances = cells.entry((outlet.position / stance_length).floor().as_ivec3().to_array()).or_default();
            // The two sides of a narrow path may share a cell.
            match stances.iter_mut().find(|(others, _)| others[0].direction.dot(outlet.direction) > 0.0) {
                Some((others, sum)) => {
                    others.push(outlet);
                    *sum += volume;
                }
                None => stances.push((vec![outlet], volume)),
            }
        }
        cells.into_values().flatten().filter(|(_, volume)| *volume > 0.0).collect()
    }

    /// Follows a throw by `offset` from `site`, over drops and up to walls. Returns `None` if it leaves the scene.
    fn find_landing_site(&self, mut site: usize, offset: Vec2) -> Option<usize> {
        let (graph, mut remaining_offset) = (&self.shaped.graph, offset);
        loop {
            let is_open = |edge: &&HalfEdge| {
                edge.kind != EdgeKind::Wall
                    && edge
                        .target_site()
                        .map_or(edge.target == HalfEdge::OUTSIDE, |target| self.path_distances[target] > 0.0)
            };
            let measure_miss = |edge: &HalfEdge| remaining_offset.distance_squared(edge.offset);
            let best_edge =
                graph.get_edges(site).iter().filter(is_open).min_by(|a, b| measure_miss(a).total_cmp(&measure_miss(b)));
            let Some(edge) = best_edge.filter(|edge| measure_miss(edge) < remaining_offset.length_squared()) else {
                return Some(site);
            };
            (site, remaining_offset) = (edge.target_site()?, remaining_offset - edge.offset);
        }
    }

    /// Books the fresh `volume` of one throw, and piles it around `site`.
    fn land_throw(&mut self, site: Option<usize>, volume: f64) {
        let volume_ratio = f64::from(lerp(1.0, THROWN_VOLUME_RATIO, self.plasticity.stiffness));
        match site {
            None => self.shaped.snowpack.budget.left_scene += volume,
            Some(site) if self.shaped.graph.sites[site].is_bare => self.shaped.snowpack.budget.melted += volume,
            Some(site) => {
                let (piled_volume, fitted_fraction) = self.pile_snow(site, (volume * volume_ratio) as f32);
                let budget = &mut self.shaped.snowpack.budget;
                budget.compaction += fitted_fraction * volume - piled_volume;
                budget.left_scene += (1.0 - fitted_fraction) * volume;
            }
        }
    }

    /// Fills a cone around `centre` with `volume`. Returns the volume that it added, and the fraction that had room.
    fn pile_snow(&mut self, centre: usize, volume: f32) -> (f64, f64) {
        let compute_gain = |site: &PileSite, level: f32| (site.weight * (level - site.level)).clamp(0.0, site.max_gain);
        let measure_volume = |sites: &[PileSite], level: f32| -> f32 {
            sites.iter().map(|site| self.shaped.graph.sites[site.index].area * compute_gain(site, level)).sum()
        };
        let cone_radius = (3.0 * volume / (std::f32::consts::PI * self.gradient)).cbrt();
        let mut radius = SEARCH_RADIUS * cone_radius;
        let (mut sites, mut max_level) = self.collect_pile_sites(centre, radius);
        for _ in 1..MAX_SEARCH_COUNT {
            if measure_volume(&sites, max_level) >= volume {
                break;
            }
            radius *= 2.0;
            (sites, max_level) = self.collect_pile_sites(centre, radius);
        }
        let fitted_fraction = (measure_volume(&sites, max_level) / volume.max(f32::MIN_POSITIVE)).min(1.0);
        let mut min_level = sites.iter().map(|site| site.level).fold(max_level, f32::min);
        for _ in 0..LEVEL_BISECTION_COUNT {
            let level = min_level.midpoint(max_level);
            *if measure_volume(&sites, level) < volume { &mut min_level } else { &mut max_level } = level;
        }
        let mut piled_volume = 0.0;
        for site in &sites {
            let depth = &mut self.shaped.snowpack.depths[site.index];
            let new_depth = *depth + compute_gain(site, max_level);
            let gain = new_depth - std::mem::replace(depth, new_depth);
            self.bank_depths[site.index] += gain;
            piled_volume += f64::from(self.shaped.graph.sites[site.index].area) * f64::from(gain);
        }
        (piled_volume, fitted_fraction.into())
    }

    /// Returns the uncleared sites that are connected to `centre` within `radius`, and the level that a pile of that
    /// radius reaches.
    fn collect_pile_sites(&self, centre: usize, radius: f32) -> (Vec<PileSite>, f32) {
        let graph = &self.shaped.graph;
        let (mut sites, mut visited) = (vec![self.create_pile_site(centre, centre)], FxHashSet::from_iter([centre]));
        let (mut next_index, mut max_level) = (0, f32::INFINITY);
        while let Some(site) = sites.get(next_index).map(|site| site.index) {
            next_index += 1;
            for target in graph.iter_continuous_edges(site).map(|edge| edge.target as usize) {
                if self.path_distances[target] > 0.0 && !graph.sites[target].is_bare && visited.insert(target) {
                    let pile_site = self.create_pile_site(centre, target);
                    if graph.sites[target].xz().distance(graph.sites[centre].xz()) < radius {
                        sites.push(pile_site);
                    } else if pile_site.max_gain > 0.0 {
                        max_level = max_level.min(pile_site.level);
                    }
                }
            }
        }
        let enclosed_level = sites[0].level + self.gradient * radius;
        (sites, max_level.min(enclosed_level))
    }

    fn create_pile_site(&self, centre: usize, index: usize) -> PileSite {
        let (shaped, sites) = (&*self.shaped, &self.shaped.graph.sites);
        let distance = sites[index].xz().distance(sites[centre].xz());
        let max_rise = MAX_SLOPE_FRACTION * self.gradient * distance;
        let crest_radius = CREST_RADIUS * self.plasticity.stiffness * self.plasticity.fracture_length;
        // The foot of a bank is at the top of the cleared side.
        let max_bank_depth = self.gradient * self.path_distances[index];
        PileSite {
            index,
            level: (sites[index].floor() - sites[centre].floor()).clamp(-max_rise, max_rise)
                + shaped.compute_unrounded_depth(index)
                + self.gradient * distance.hypot(crest_radius),
            weight: shaped.rim.as_ref().map_or(1.0, |rim| rim.insets[index].clamp(0.0, 1.0))
                * sites[index].support_weight(),
            max_gain: (max_bank_depth - self.bank_depths[index])
                .min(sites[index].headroom() - shaped.snowpack.depths[index])
                .max(0.0),
        }
    }
}
