//! Groups the winds of the steps by their direction, because each direction costs a flow and a ray cast from every site.

use glam::DVec2;

use crate::settings::{Angle, Settings};

const MAX_DIRECTION_COUNT: usize = 3;
/// Directions that are closer than this, in radians (10°), always share a flow.
const MIN_DIRECTION_DIFFERENCE: f64 = 0.175;
/// A slower wind, in m/s, counts as calm. It moves no snow of the default material.
const MIN_SPEED: f64 = 2.5;

/// A mean wind. Speeds are averaged by their cubes, as the snow's transport is.
#[derive(Clone, Copy, Default)]
pub(super) struct MeanWind {
    depth: f64,
    /// The sum of the depths times the cubed speeds, and the same sum as vectors that point upwind.
    transport: f64,
    transport_vector: DVec2,
}

impl MeanWind {
    /// `depth` is the snow that falls or drifts in it.
    pub fn new(depth: f64, speed: f64, upwind: DVec2) -> Self {
        let transport = depth * speed.powi(3);
        Self { depth, transport, transport_vector: transport * upwind }
    }

    pub fn merge(self, other: Self) -> Self {
        Self {
            depth: self.depth + other.depth,
            transport: self.transport + other.transport,
            transport_vector: self.transport_vector + other.transport_vector,
        }
    }

    /// Returns `settings` with this speed, and with the direction of `bearing_source`.
    pub fn apply_to(&self, settings: &Settings, bearing_source: &Self) -> Settings {
        let upwind = bearing_source.transport_vector;
        let wind_from = Some(Angle::from_degrees(upwind.x.atan2(-upwind.y).to_degrees().rem_euclid(360.0)));
        Settings { wind: self.get_speed(), wind_from, ..settings.clone() }
    }

    /// Returns `None` in a calm.
    fn get_speed(&self) -> Option<f64> {
        Some((self.transport / self.depth).cbrt()).filter(|&speed| speed >= MIN_SPEED)
    }

    fn measure_angle(&self, other: &Self) -> f64 {
        let [a, b] = [self, other].map(|wind| wind.transport_vector);
        a.perp_dot(b).atan2(a.dot(b)).abs()
    }
}

/// Returns the groups, by descending transport and with any calm last, and the index of the group of each of `winds`.
pub(super) fn group_winds(winds: &[MeanWind]) -> (Vec<MeanWind>, Vec<usize>) {
    let windy_indices = (0..winds.len()).filter(|&index| winds[index].get_speed().is_some());
    let mut groups: Vec<(MeanWind, Vec<usize>)> = windy_indices.map(|index| (winds[index], vec![index])).collect();
    loop {
        let pairs = (0..groups.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let measure_angle = |&[first, second]: &[usize; 2]| groups[first].0.measure_angle(&groups[second].0);
        let compute_cost = |pair: &[usize; 2]| {
            let [a, b] = pair.map(|index| groups[index].0.transport);
            a * b / (a + b) * measure_angle(pair).powi(2)
        };
        let candidates =
            pairs.filter(|pair| groups.len() > MAX_DIRECTION_COUNT || measure_angle(pair) < MIN_DIRECTION_DIFFERENCE);
        let Some([first, second]) = candidates.min_by(|a, b| compute_cost(a).total_cmp(&compute_cost(b))) else {
            break;
        };
        let (wind, members) = groups.remove(second);
        groups[first].0 = groups[first].0.merge(wind);
        groups[first].1.extend(members);
    }
    groups.sort_by(|a, b| b.0.transport.total_cmp(&a.0.transport));
    let find_group = |index| groups.iter().position(|(_, members)| members.contains(&index)).unwrap_or(groups.len());
    let group_indices = (0..winds.len()).map(find_group).collect();
    (groups.into_iter().map(|(wind, _)| wind).chain([MeanWind::default()]).collect(), group_indices)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_directions_become_three_and_a_calm() {
        let create_wind =
            |(speed, degrees): (f64, f64)| MeanWind::new(0.1, speed, DVec2::from_angle(degrees.to_radians()));
        let winds = [(8.0, 355.0), (12.0, 180.0), (0.1, 0.0), (8.0, 15.0), (6.0, 90.0), (12.0, 200.0)].map(create_wind);
        let (groups, group_indices) = group_winds(&winds);
        assert_eq!(group_indices, [1, 0, 3, 1, 2, 0]);
        assert!((groups[1].transport_vector.to_angle().to_degrees() - 5.0).abs() < 1e-9);
        assert_eq!(groups[3].get_speed(), None);
    }
}
