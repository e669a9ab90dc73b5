//! The range of each numeric setting, and the settings that a planet cannot have.

use std::ops::RangeInclusive;

use super::Settings;
use super::camera::CameraSelector;
use super::range::{OutOfRange, check_range};
use super::units::{Angle, Length, Point, Time};

impl Settings {
    /// Checks each setting against its range.
    pub fn validate(&self) -> Result<(), OutOfRange> {
        for (value, range, unit) in self.overrides.iter().filter_map(|entry| entry.value.get_number()) {
            check_range("override", Some(value), range, unit)?;
        }
        self.list_ranges().into_iter().try_for_each(|(name, value, range, unit)| check_range(name, value, range, unit))
    }

    /// The valid range of the numeric setting `name`. Lengths are in metres, angles in degrees and times in seconds.
    pub fn range(name: &str) -> Option<RangeInclusive<f64>> {
        Self::default().list_ranges().into_iter().find(|&(key, ..)| key == name).map(|(_, _, range, _)| range)
    }

    /// The name, value, range and unit of each setting that has a range.
    fn list_ranges(&self) -> Vec<(&'static str, Option<f64>, RangeInclusive<f64>, &'static str)> {
        let length = |name, value: Option<Length>, min: f64| (name, value.map(Length::metres), min..=1e5, " m");
        let angle = |name, value: Option<Angle>, max: f64| (name, value.map(Angle::degrees), 0.0..=max, "°");
        let count = |name, value: Option<usize>, range| (name, value.map(|value| value as f64), range, "");
        let compute_norm = |Point(point)| point.iter().map(|coordinate| coordinate.abs()).sum::<f64>();
        let camera_norms = self.camera.iter().filter_map(CameraSelector::position).map(compute_norm);
        vec![
            length("depth", self.depth, 1e-6),
            angle("aor", self.aor, 90.0),
            angle("aor-spread", self.aor_spread, 30.0),
            angle("terrain-aor", self.terrain_aor, 90.0),
            length("holding-depth", self.holding_depth, 1e-3),
            length("runout", self.runout, 1e-3),
            ("pinning", self.pinning, 0.0..=1.0, ""),
            ("cohesion", self.cohesion, 0.0..=3.0, ""),
            length("flutter", self.flutter, 0.0),
            length("relief", self.relief, 0.0),
            ("fall-speed", self.fall_speed, 0.01..=100.0, " m/s"),
            count("layers", self.layers, 1.0..=64.0),
            ("density", self.density, 1.0..=25_000.0, " kg/m³"),
            ("wind", self.wind, 0.0..=60.0, " m/s"),
            ("wind-from", self.wind_from.map(Angle::degrees), -360.0..=360.0, "°"),
            ("snow-line", self.snow_line.map(Length::metres), -1e7..=1e7, " m"),
            ("snowfall-gradient", self.snowfall_gradient, -100.0..=100.0, " per km"),
            ("snowfall-curvature", self.snowfall_curvature, -1000.0..=1000.0, " per km²"),
            ("snowfall-height", self.snowfall_height.map(Length::metres), -1e7..=1e7, " m"),
            ("snowfall-gradient-east", self.snowfall_gradient_east, -100.0..=100.0, " per km"),
            ("snowfall-gradient-north", self.snowfall_gradient_north, -100.0..=100.0, " per km"),
            length("shelter-distance", self.shelter_distance, 1.0),
            length("curvature-length", self.curvature_length, 1.0),
            ("curvature-weight", self.curvature_weight, 0.0..=1.0, ""),
            length("melt", self.melt, 0.0),
            ("icicles", self.icicles.map(Length::metres), 0.0..=20.0, " m"),
            ("melt-temperature", self.melt_temperature, 0.1..=50.0, " °C"),
            ("sun-elevation", self.sun_elevation.map(Angle::degrees), 1.0..=90.0, "°"),
            ("sun-from", self.sun_from.map(Angle::degrees), -360.0..=360.0, "°"),
            length("shovel-width", self.shovel_width, 0.05),
            length("tyre-gauge", self.tyre_gauge, 0.0),
            ("track-scale", self.track_scale, 0.1..=10.0, ""),
            length("later-snow", self.later_snow, 0.0),
            length("stamp-detail", self.stamp_detail, 1e-6),
            ("compaction", self.compaction, 0.0..=100.0, ""),
            ("latitude", self.latitude.map(Angle::degrees), -90.0..=90.0, "°"),
            length("warm-melt", self.warm_melt, 0.0),
            count("frames", self.frames, 1.0..=1e5),
            count("keyframes", self.keyframes, 2.0..=64.0),
            count("bake-size", self.bake_size, 64.0..=8192.0),
            count("lods", self.lods, 1.0..=8.0),
            length("tile-size", self.tile_size, 1e-6),
            length("unit", self.unit, 1e-6),
            ("centre", self.centre.map(compute_norm), 0.0..=1e12, ""),
            ("camera", camera_norms.max_by(f64::total_cmp), 0.0..=1e12, ""),
            length("ground", self.ground, 0.0),
            length("detail", self.detail, 1e-6),
            count("flakes", self.flakes, 4.0..=1024.0),
            length("bucket-size", self.bucket_size, 1e-6),
            count("max-sites", self.max_sites, 1e4..=2e8),
            count("sites-per-tile", self.sites_per_tile, 1e4..=2.4e7),
            count("max-triangles", self.max_triangles, 1.0..=4e9),
            ("time-limit", self.time_limit.map(Time::seconds), 0.001..=1e7, " s"),
            count("threads", self.threads, 1.0..=1024.0),
        ]
    }

    /// The config key of the first setting that is set and needs a uniform up direction.
    pub(crate) fn find_radial_up_conflict(&self) -> Option<&'static str> {
        let flags = [
            ("ground", self.ground.is_some()),
            ("wind", self.wind.is_some_and(|speed| speed > 0.0)),
            ("wind-from", self.wind_from.is_some()),
            ("wind-model", self.wind_model.is_some()),
            ("sky-map", self.sky_map.is_some()),
            ("paint", !self.paint.is_empty()),
            ("snowfall-gradient", self.snowfall_gradient.is_some()),
            ("snowfall-curvature", self.snowfall_curvature.is_some()),
            ("snowfall-gradient-east", self.snowfall_gradient_east.is_some()),
            ("snowfall-gradient-north", self.snowfall_gradient_north.is_some()),
            ("snowfall-map", self.snowfall_map.is_some()),
            ("melt", self.melt.is_some_and(|depth| depth.metres() > 0.0)),
            ("icicles", self.icicles.is_some_and(|length| length.metres() > 0.0)),
            ("weather", self.weather.is_some()),
            ("warm", !self.warm.is_empty()),
            ("camera", !self.camera.is_empty()),
            ("share-instances", self.share_instances),
        ];
        let proxy_flags = self.iter_proxy_patterns().map(|(role, _)| (role.get_key(), true));
        flags.into_iter().chain(proxy_flags).find(|&(_, is_set)| is_set).map(|(name, _)| name)
    }
}
