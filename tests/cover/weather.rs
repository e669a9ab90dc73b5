//! Weather tables: storms, compaction, melting and the mass budget.

use snowlay::{Cover, Error, Settings};

use crate::common::assertions::{assert_all_near, assert_between, assert_contains, assert_near};
use crate::common::directory::TestDirectory;
use crate::cross_section::{ALL_HEIGHTS, CrossSection, sample_thickness_grid};
use crate::runner::{are_meshes_identical, cover_scene, cover_soups, parse_settings};
use crate::shapes::*;
use crate::statistics::*;

const HEADER: &str = "duration,snowfall,wind,wind-from,temperature,material\n";

/// `rows` has the columns of [`HEADER`]. The directory holds the table.
pub fn create_weather_settings(rows: &str, flags: &str) -> (Settings, TestDirectory) {
    let directory = TestDirectory::new();
    let weather = Some(directory.write("weather.csv", format!("{HEADER}{rows}")));
    (Settings { weather, ..parse_settings(flags) }, directory)
}

pub fn cover_in_weather(parts: &[Soup], rows: &str, flags: &str) -> Cover {
    cover_scene(&build_scene(parts), &create_weather_settings(rows, flags).0)
}

/// Returns the mass on open ground in kg/m², and its depth.
fn measure_open_ground(rows: &str, flags: &str) -> (f64, f64) {
    let cover = cover_in_weather(
        &[build_ground(1.0)],
        rows,
        &format!("--relief 0 --cohesion 0 --aor 90 --edges closed {flags}"),
    );
    let depth = cover.field.create_depth_sampler().sample_below([0.0, 9.0, 0.0]).unwrap().depth;
    (1000.0 * cover.report.mass.unwrap().water_equivalent, depth.into())
}

#[test]
fn two_calm_storms_without_compaction_equal_one_of_twice_the_depth() {
    // Only piles differ. One of sand keeps its profile, but single sites on its crest differ by a few centimetres.
    let house = [build_ground(4.0), build_house(40.0)].concat();
    for (scene, flags, tolerance) in
        [(build_yard(), "--detail 6cm", 0.002), (house, "--material sand --detail 6cm", 0.008)]
    {
        let scene = [scene];
        let single = cover_soups(&scene, &format!("--depth 0.2 {flags}"));
        let double = cover_in_weather(&scene, "1d,10cm\n3d,10cm", &format!("--compaction 0 {flags}"));
        assert_eq!(double.report.weather.as_ref().unwrap().step_count, 2);
        let [expected, actual] =
            [&single, &double].map(|cover| Vec::from_iter(cover.sites.iter().map(|site| f64::from(site.depth))));
        assert_eq!(actual.len(), expected.len());
        assert_near(compute_mean_absolute_difference(&actual, &expected), 0.0, tolerance);
        assert_near(double.report.volume.resting / single.report.volume.resting, 1.0, 0.002);
    }
}

#[test]
fn light_snow_compacts_by_one_percent_an_hour_and_keeps_its_mass() {
    // The snow of a storm compacts for half of its duration, here 23 + 1 hours. Its weight adds 0.7%.
    let (mass, depth) = measure_open_ground("2h,1cm,,,0\n23h,0,,,0", "--density 50");
    assert_near(mass, 0.5, 1e-5);
    assert_near(depth, 0.01 * (-0.24 - 0.007_f64).exp(), 1e-4);
}

#[test]
fn fresh_density_follows_the_temperature_and_the_material() {
    for (row, density) in [("-15", 68.08), ("0", 119.17), ("-15,wet", 400.0), ("", 100.0)] {
        let (mass, _) = measure_open_ground(&format!("1h,10cm,,,{row}"), "--compaction 0");
        assert_near(mass, 0.1 * density, 0.001);
    }
}

#[test]
fn open_ground_melts_by_the_degree_day_formula() {
    let melt = |flags: &str| 200.0 - measure_open_ground("1h,50cm,,,-5\n2d,0,,,3", &format!("--density 400 {flags}")).0;
    // A polar night leaves Hock's melt factor alone.
    assert_near(melt("--date 2026-12-20 --latitude 80"), 2.7 * 3.0 * 2.0, 0.01);
    // At an equinox, the sun at the zenith gives this mean of 1361 W/m² × 0.75^sec(h) × cos(h) over all hour angles h.
    let get_irradiance = |step: i32| (f64::from(step) / 10.0).to_radians().cos();
    let irradiance =
        (-899..900).map(get_irradiance).map(|cosine| 1361.0 * 0.75_f64.powf(cosine.recip()) * cosine).sum::<f64>()
            / 3600.0;
    assert_near(melt("--sun-elevation 90"), (2.7 + 24.0 * 0.0006 * irradiance) * 3.0 * 2.0, 0.05);
    assert!(melt("--date 2026-12-20 --latitude -45") > 1.8 * melt("--date 2026-12-20 --latitude 45"));
}

#[test]
fn mass_budget_of_a_winter_closes() {
    let rows = "1d,15cm,0,,-4\n5d,0,0,,-8\n12h,10cm,12,W,-10,powder\n2d,0,14,N,-10\n1d,5cm,0,,0,wet\n2d,0,0,,3";
    let cover = cover_in_weather(&[build_ground(5.0), build_house(50.0)], rows, "--detail 10cm --icicles 0.4");
    let (volume, mass) = (cover.report.volume, cover.report.mass.unwrap());
    let budget = mass.budget.unwrap();
    assert_near(budget.residual / budget.fallen, 0.0, 1e-6);
    assert_near((mass.resting + mass.dusting + budget.melted + budget.left_scene) / budget.fallen, 1.0, 1e-6);
    assert!(budget.melted > 0.2 * budget.fallen && budget.left_scene > 0.0, "{budget:?}");
    assert_between(volume.compacted.unwrap() / volume.resting, 0.3, 0.8);
    assert_near(cover.report.loads.iter().map(|load| load.mass).sum::<f64>() / mass.resting, 1.0, 1e-5);
}

#[test]
fn wind_drifts_loose_snow_but_not_hardened_snow() {
    let scene = [build_ground(8.0), build_box([-0.1, 0.0, -3.0], [0.1, 1.0, 3.0])];
    let [fresh_range, old_range] = ["1h,0,0,,-10", "30d,0,0,,-10"].map(|pause| {
        let cover =
            cover_in_weather(&scene, &format!("6h,20cm,0,,-10\n{pause}\n12h,0,14,W,-10"), "--relief 0 --detail 10cm");
        compute_range(&CrossSection::from_z(&cover.snow, 0.1).sample_thickness_profile(0.8..6.0, ALL_HEIGHTS))
    });
    assert!(fresh_range > 0.05 && old_range < 0.01, "the depth varies by {fresh_range} m and by {old_range} m");
}

#[test]
fn steep_roof_sheds_its_snow_in_a_thaw_but_not_under_powder() {
    let measure_roof = |last_row: &str| {
        let cover = cover_in_weather(
            &[build_ground(4.0), build_house(50.0)],
            &format!("1h,30cm,0,,-5\n{last_row}"),
            "--density 300 --compaction 0.01 --relief 0 --detail 8cm",
        );
        CrossSection::from_z(&cover.snow, 0.1).measure_thickness(0.7, 1.5..9.0)
    };
    assert_between(measure_roof("1h,2cm,0,,-5,powder"), 0.27, 0.33);
    // Melting alone would leave 20 cm.
    assert_between(measure_roof("2d,0,0,,3"), 0.0, 0.1);
}

#[test]
fn season_of_hourly_rows_is_merged_and_keeps_its_result() {
    let create_day =
        |day: usize| (if day.is_multiple_of(8) { 0.004 } else { 0.0 }, if day % 16 == 13 { 3 } else { -6 });
    let [daily, hourly] = [24, 1].map(|hours| {
        let format_rows = |day| {
            let (rate, temperature) = create_day(day);
            format!("{hours}h,{},0,,{temperature}\n", rate * hours as f64).repeat(24 / hours)
        };
        cover_in_weather(&[build_ground(1.0)], &String::from_iter((0..32).map(format_rows)), "--relief 0")
    });
    let summary = hourly.report.weather.as_ref().unwrap();
    assert_eq!((summary.period_count, summary.step_count), (768, 32));
    let [expected, actual] =
        [&daily, &hourly].map(|cover| compute_mean(&sample_thickness_grid(&cover.snow, 0.5, ALL_HEIGHTS)));
    assert_all_near(
        &[actual / expected, hourly.report.mass.unwrap().resting / daily.report.mass.unwrap().resting],
        1.0,
        0.03,
    );
}

#[test]
fn settings_of_the_report_repeat_the_run_on_other_threads() {
    let scene = build_scene(&[build_ground(2.0), build_box([-0.3, 0.0, -0.3], [0.3, 0.5, 0.3])]);
    let (settings, _directory) =
        create_weather_settings("1d,15cm,9,W,-4\n1d,5cm,0,,-1,wet\n1d,0,0,,2", "--detail 6cm --threads 1");
    let first = cover_scene(&scene, &settings);
    let second = cover_scene(&scene, &Settings { threads: Some(3), ..first.report.settings.clone() });
    assert!(are_meshes_identical(&first, &second));
}

#[test]
fn unusable_weather_is_an_error_that_names_the_cause() {
    for (rows, flags, expected) in [
        ("1d,5cm\n1d,5 stone", "", "weather.csv: line 3: snowfall \"5 stone\" is not a length"),
        ("1d,0", "", "no period has any snowfall"),
        ("1d,5cm,,,,sand", "", "the material sand, which cannot lie on snow"),
        ("1d,5cm", "--depth 0.2", "--depth cannot be used with --weather"),
    ] {
        let result = snowlay::cover(&build_scene(&[build_ground(1.0)]), &create_weather_settings(rows, flags).0);
        assert_contains(&result.err().as_ref().map(Error::to_string).unwrap(), expected);
    }
}
