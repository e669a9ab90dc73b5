//! Builds the stable pile of a point source in one priority flood.
//!
//! Define the level of a site as its top height plus its path cost: the sum of the maximum height differences along
//! the shortest path from the source. A stable pile has a constant level, so it fills as a liquid does: depressions
//! first, and over the lowest outlet when it reaches one. Levels are in metres and volumes in m³.
//!
//! The volume is conserved, but the result is not always stable: when a pile buries a steep-walled pit, sites can stay
//! below their stable height. The sweeps resolve these violations.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::active_set::BLOCK_SIZE;
use super::constraint::fast_max;
use super::links::Link;
use super::region::{OffsetSlice, Region};
use crate::simulation::avalanche::sort_key::to_sort_key;

/// A member is revisited only if its path cost decreases by this fraction of a link's maximum height difference.
const MIN_COST_IMPROVEMENT: f64 = 0.02;
/// The maximum count of insertions of one site into a pile. Each shorter path reinserts all downstream sites, which
/// could take exponential time. The sweeps resolve any violation that remains.
const MAX_INSERTION_COUNT: u8 = 3;
/// A pool with less than this fraction of the source's area has no members: its area is rounding error.
const MIN_POOL_AREA_FRACTION: f64 = 1e-6;
const INVALID_INDEX: u32 = u32::MAX;

/// A path from the source to `site`.
#[derive(Clone, Copy)]
struct Path {
    site: u32,
    cost: f64,
    /// The level at which a ceiling blocks the path.
    max_level: f64,
}

/// A change that occurs when the pile rises to a certain level.
#[derive(Clone, Copy)]
enum Event {
    /// The pile reaches the last site of a path.
    SiteReached(Path),
    /// A ceiling blocks the path of a member.
    PathBlocked { member_index: u32 },
    /// The pile overflows at an outlet of `site`.
    OutletReached { site: u32, outlet_index: u16 },
}

/// The pending events, in order of level.
#[derive(Default)]
struct EventQueue {
    /// Each event with its level.
    events: Vec<(f64, Event)>,
    /// The sort key and the index of each pending event.
    keys: BinaryHeap<Reverse<(i64, u32)>>,
}

impl EventQueue {
    fn push(&mut self, level: f64, event: Event) {
        self.keys.push(Reverse((to_sort_key(level), self.events.len() as u32)));
        self.events.push((level, event));
    }

    fn peek(&self) -> Option<(f64, Event)> {
        self.keys.peek().map(|&Reverse((_, event_index))| self.events[event_index as usize])
    }

    fn clear(&mut self) {
        self.events.clear();
        self.keys.clear();
    }
}

/// A site that rises with the pile.
struct Member {
    /// `INVALID_INDEX` after the member has been removed.
    site: u32,
    path_cost: f64,
}

/// The members from `first_member` to the next pool's, which share a level. Pools form a stack, in which each is lower
/// than its predecessor and receives its overflow.
struct Pool {
    first_member: usize,
    level: f64,
    area: f64,
}

/// The state of a site during one flood.
#[derive(Clone, Copy)]
pub(super) struct SiteState {
    /// `INVALID_INDEX` unless the site is a member.
    member_index: u32,
    insertion_count: u8,
    /// The path cost of a member.
    member_cost: f64,
    /// The lowest level of a queued event that reaches the site.
    queued_level: f64,
}

impl SiteState {
    pub const UNREACHED: Self =
        Self { member_index: INVALID_INDEX, insertion_count: 0, member_cost: 0.0, queued_level: f64::INFINITY };
}

/// The volume that a pile lost over an outlet.
pub(super) struct Overflow {
    pub site: usize,
    /// The index into the outlets of the block that contains `site`.
    pub outlet_index: usize,
    pub volume: f64,
}

/// The part of a source's volume that a flood did not deposit.
pub(super) enum Remainder {
    Overflow(Overflow),
    /// The pile has reached the border of the region, and this volume needs a larger one.
    Deferred(f64),
}

/// Builds piles in one region. Its buffers are reused between sources.
pub(super) struct PriorityFlood<'a> {
    region: Region<'a>,
    site_states: OffsetSlice<'a, SiteState>,
    /// The sites whose state differs from `SiteState::UNREACHED`, with duplicates.
    reached_sites: Vec<u32>,
    members: Vec<Member>,
    pools: Vec<Pool>,
    queue: EventQueue,
    /// The paths to sites that are already at the current level. They are the majority, and bypass `queue`.
    tight_paths: Vec<Path>,
    /// Whether a member has a constraint that leaves the region.
    is_at_border: bool,
}

impl<'a> PriorityFlood<'a> {
    /// All `site_states` of `region` must be `SiteState::UNREACHED`, and are so again after each pile.
    pub fn new(region: Region<'a>, site_states: OffsetSlice<'a, SiteState>) -> Self {
        let (reached_sites, members, pools, queue, tight_paths) = Default::default();
        Self { region, site_states, reached_sites, members, pools, queue, tight_paths, is_at_border: false }
    }

    /// Adds `volume` at `source_site` as a stable pile, until it reaches an outlet or the border of the region.
    pub fn deposit_volume(&mut self, source_site: usize, mut volume: f64) -> Option<Remainder> {
        self.reached_sites.push(source_site as u32);
        self.insert_member(Path { site: source_site as u32, cost: 0.0, max_level: f64::INFINITY });
        let min_pool_area = MIN_POOL_AREA_FRACTION * self.region.columns[source_site].area;
        let remainder = self.process_events(min_pool_area, &mut volume);
        (0..self.members.len()).for_each(|member_index| self.remove_member(member_index));
        // Any volume that exceeds the capacity under the ceilings stays at the source, for `enforce_ceilings`.
        self.region.columns[source_site].add_volume(volume);
        self.reached_sites.drain(..).for_each(|site| self.site_states[site as usize] = SiteState::UNREACHED);
        self.members.clear();
        self.pools.clear();
        self.queue.clear();
        self.tight_paths.clear();
        self.is_at_border = false;
        remainder
    }

    /// Raises the lowest pool from event to event, until `remaining_volume` is zero or no capacity remains.
    fn process_events(&mut self, min_pool_area: f64, remaining_volume: &mut f64) -> Option<Remainder> {
        loop {
            while !self.is_at_border
                && let Some(path) = self.tight_paths.pop()
            {
                self.visit_site(path);
            }
            if self.is_at_border {
                return Some(Remainder::Deferred(std::mem::take(remaining_volume)));
            }
            let next_event = self.queue.peek();
            let pool_index = self.pools.len() - 1;
            let parent_level = pool_index.checked_sub(1).map_or(f64::INFINITY, |parent| self.pools[parent].level);
            let next_level = next_event.map_or(f64::INFINITY, |(level, _)| level).min(parent_level);
            let pool = &mut self.pools[pool_index];
            let is_empty = pool.area < min_pool_area;
            let capacity = if is_empty { 0.0 } else { (next_level - pool.level).max(0.0) * pool.area };
            if capacity >= *remaining_volume && !is_empty {
                pool.level += std::mem::take(remaining_volume) / pool.area;
                return None;
            }
            if next_level == f64::INFINITY {
                return None;
            }
            pool.level = pool.level.max(next_level);
            *remaining_volume -= capacity;
            let Some((_, event)) = next_event.filter(|_| next_level < parent_level) else {
                self.pools[pool_index - 1].area += self.pools[pool_index].area;
                self.pools.pop();
                continue;
            };
            self.queue.keys.pop();
            match event {
                Event::SiteReached(path) => self.visit_site(path),
                Event::PathBlocked { member_index } => self.remove_member(member_index as usize),
                Event::OutletReached { site, outlet_index } => {
                    let volume = std::mem::take(remaining_volume);
                    return Some(Remainder::Overflow(Overflow {
                        site: site as usize,
                        outlet_index: outlet_index.into(),
                        volume,
                    }));
                }
            }
        }
    }

    /// Inserts the last site of `path` into the pile, unless it is above the pile, full, or has a shorter path.
    fn visit_site(&mut self, path: Path) {
        let site = path.site as usize;
        if self.site_states[site].insertion_count >= MAX_INSERTION_COUNT {
            return;
        }
        if self.site_states[site].member_index != INVALID_INDEX {
            if path.cost >= self.site_states[site].member_cost {
                return;
            }
            self.remove_member(self.site_states[site].member_index as usize);
        }
        let (column, pool_level) = (self.region.columns[site], self.pools[self.pools.len() - 1].level);
        if column.top < column.ceiling && column.top + path.cost <= pool_level + self.region.epsilon {
            self.insert_member(path);
        }
    }

    /// Adds the last site of `path` to the lowest pool, or to a new pool if it is lower, and queues its events.
    fn insert_member(&mut self, mut path: Path) {
        let site = path.site as usize;
        let (column, member_index) = (self.region.columns[site], self.members.len());
        let level = column.top + path.cost;
        match self.pools.last_mut() {
            Some(pool) if level >= pool.level - self.region.epsilon => {
                pool.area += column.area;
                self.members.push(Member { site: path.site, path_cost: pool.level - column.top });
            }
            _ => {
                self.pools.push(Pool { first_member: member_index, level, area: column.area });
                self.members.push(Member { site: path.site, path_cost: path.cost });
            }
        }
        self.site_states[site] = SiteState {
            member_cost: self.members[member_index].path_cost,
            member_index: member_index as u32,
            insertion_count: self.site_states[site].insertion_count + 1,
            queued_level: f64::NEG_INFINITY,
        };
        path.max_level = path.max_level.min(column.ceiling + path.cost);
        if path.max_level < f64::INFINITY {
            self.queue.push(path.max_level, Event::PathBlocked { member_index: member_index as u32 });
        }
        self.expand_path(path, level);
    }

    /// Queues the events for the outlets and the links of the last site of `path`, which is at `level`.
    fn expand_path(&mut self, path: Path, level: f64) {
        let Some(ranges) = self.region.find_constraints(path.site as usize) else {
            self.is_at_border = true;
            return;
        };
        let Region { model, columns, blocks, epsilon, .. } = &mut self.region;
        let block = &mut blocks[path.site as usize / BLOCK_SIZE];
        for outlet_index in ranges.outlet_range() {
            block.close_outlet_if_buried(model, columns, outlet_index);
            let outlet_level = block.outlets[outlet_index].threshold_height + path.cost;
            if outlet_level < path.max_level {
                self.queue
                    .push(outlet_level, Event::OutletReached { site: path.site, outlet_index: outlet_index as u16 });
            }
        }
        let links = &block.links[ranges.link_range()];
        let compute_levels = |link: &Link| {
            let target_level = columns[link.target as usize].top + f64::from(link.max_height_difference) + path.cost;
            (target_level, fast_max(target_level, f64::from(link.threshold_height) + path.cost))
        };
        // Few links improve on a known path, and which do is unpredictable, so this test has no branch.
        let is_improvement = |link: &Link| {
            let (state, (_, event_level)) = (&self.site_states[link.target as usize], compute_levels(link));
            let min_cost = path.cost + (1.0 + MIN_COST_IMPROVEMENT) * f64::from(link.max_height_difference);
            let is_member = state.member_index != INVALID_INDEX;
            (is_member & (min_cost < state.member_cost) | !is_member & (event_level < state.queued_level))
                & (event_level < path.max_level)
                & (state.insertion_count < MAX_INSERTION_COUNT)
        };
        let mut improvement_mask = 0_u64;
        for link in links.iter().rev() {
            improvement_mask = improvement_mask << 1 | u64::from(is_improvement(link));
        }
        while improvement_mask != 0 {
            let link = &links[improvement_mask.trailing_zeros() as usize];
            improvement_mask &= improvement_mask - 1;
            let (target_level, event_level) = compute_levels(link);
            self.site_states[link.target as usize].queued_level = event_level;
            self.reached_sites.push(link.target);
            let extended_path =
                Path { site: link.target, cost: path.cost + f64::from(link.max_height_difference), ..path };
            if event_level == target_level && (event_level - level).abs() < 0.5 * *epsilon {
                self.tight_paths.push(extended_path);
            } else {
                self.queue.push(event_level, Event::SiteReached(extended_path));
            }
        }
    }

    /// Writes a member's height to its column and removes it from its pool. Does nothing if it was already removed.
    fn remove_member(&mut self, member_index: usize) {
        let site = std::mem::replace(&mut self.members[member_index].site, INVALID_INDEX);
        if site != INVALID_INDEX {
            let column = &mut self.region.columns[site as usize];
            let pool_index = self.pools.partition_point(|pool| pool.first_member <= member_index) - 1;
            column.top = self.pools[pool_index].level - self.members[member_index].path_cost;
            self.pools[pool_index].area -= column.area;
            self.site_states[site as usize].member_index = INVALID_INDEX;
        }
    }
}
