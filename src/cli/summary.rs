//! The summary that is printed after a run.

use std::time::Duration;

use indicatif::{DecimalBytes, HumanCount};
use snowlay::{Length, Report, SceneSize, Stop, Visibility};

pub fn format_count(number: usize) -> HumanCount {
    HumanCount(number as u64)
}

pub fn format_size(size: &SceneSize) -> String {
    let [width, length, height] = [size.width, size.length, size.height].map(Length::from_metres);
    format!("{width} by {length}, {height} high")
}

pub fn print(report: &Report, time: Duration) {
    let Report { scene, sites, settling, triangles, instances, .. } = report;
    eprintln!("scene    {}, {} triangles", format_size(scene), format_count(scene.triangles));
    if let Some(name) = &report.sky_dome {
        eprintln!("ignored  {name:?}, as a sky dome; --keep-sky-dome keeps it");
    }
    print_non_solid_objects(report);
    for path in &report.external_files {
        eprintln!("read     {path}, from outside the scene's directory");
    }
    if let Some(weather) = &report.weather {
        let (days, snowfall) = (weather.duration / 86_400.0, Length::from_metres(weather.snowfall));
        let (period_count, step_count) = (format_count(weather.period_count), weather.step_count);
        eprintln!("weather  {snowfall} of snowfall in {days:.1} days; periods: {period_count}, steps: {step_count}");
        if !weather.ignored_columns.is_empty() {
            eprintln!("ignored  the columns {:?}", weather.ignored_columns);
        }
    }
    if let Some(depth) = report.get_nominal_depth() {
        eprintln!(
            "depth    {depth}, on {} sites down to {} apart",
            format_count(sites.count),
            Length::from_metres(sites.spacing)
        );
    }
    if let Some(tiles) = report.tiles {
        let resumed =
            if tiles.resumed > 0 { format!("; {} from an earlier run", tiles.resumed) } else { String::new() };
        eprintln!(
            "tiles    {}, with {} more sites in their halos{resumed}",
            tiles.count,
            format_count(tiles.halo_sites)
        );
    }
    print_volume(report);
    print_mass(report);
    let stop = match settling.stop {
        Stop::Stable => "stable",
        Stop::AlmostStill => "almost still",
        Stop::PassLimit => "stopped at the limit on passes",
        Stop::TimeLimit => "stopped at the time limit",
    };
    let passes = if settling.passes == 1 { "pass" } else { "passes" };
    eprintln!("settled  {stop} after {} {passes}", format_count(settling.passes));
    if instances.shared > 0 {
        let variants = if instances.variants == 1 { "variant" } else { "variants" };
        eprintln!(
            "copies   {} with their own snow, {} share {} {variants}",
            format_count(instances.own),
            format_count(instances.shared),
            format_count(instances.variants)
        );
    } else if instances.own > 0 {
        eprintln!("copies   {}, each with its own snow", format_count(instances.own));
    }
    if let Some(byte_count) = report.bytes_added {
        let (snow_count, dusting_count) = (format_count(triangles.snow), format_count(triangles.dusting));
        let ice = if triangles.ice > 0 { format!(", {} of ice", format_count(triangles.ice)) } else { String::new() };
        eprintln!(
            "added    {snow_count} triangles of snow{ice} and {dusting_count} of dusting, {}",
            DecimalBytes(byte_count)
        );
    }
    eprintln!("time     {:.2} s", time.as_secs_f64());
}

fn print_volume(report: &Report) {
    let volume = &report.volume;
    let terms = [
        (volume.resting, "resting"),
        (volume.dusting, "dusting"),
        (volume.melted, "melted"),
        (volume.left_scene, "left the scene"),
    ];
    let terms = terms.map(|(term, name)| format!("{} {name}", format_at_scale(term, volume.fallen))).join(", ");
    let wind_suffix = if report.flow.is_some() || report.settings.wind.is_some_and(|speed| speed > 0.0) {
        " or blown in"
    } else {
        ""
    };
    eprintln!("volume   {} m³ fallen{wind_suffix}: {terms}", format_at_scale(volume.fallen, volume.fallen));
}

fn print_mass(report: &Report) {
    let Some(mass) = report.mass else { return };
    let density = match report.volume.compacted.filter(|&volume| volume > 0.0) {
        Some(volume) => Some((mass.resting / volume).round()),
        None => report.settings.density,
    };
    let density = density.map(|density| format!(" at {density} kg/m³")).unwrap_or_default();
    let [total, water_equivalent, mean_load, max_load] =
        [mass.resting + mass.dusting, 1000.0 * mass.water_equivalent, mass.mean_load, mass.max_load]
            .map(|value| format_at_scale(value, value));
    eprintln!("mass     {total} kg{density}, {water_equivalent} mm of water equivalent");
    eprintln!("load     {mean_load} kPa on average, {max_load} kPa at most");
}

/// Formats `value` with the decimals that give `scale` four significant digits.
fn format_at_scale(value: f64, scale: f64) -> String {
    match if scale > 0.0 { (3.0 - scale.log10().floor()).max(0.0) as usize } else { 0 } {
        0 => HumanCount(value.round() as u64).to_string(),
        decimals => format!("{value:.decimals$}"),
    }
}

/// Prints one line for each reason to ignore an object.
fn print_non_solid_objects(report: &Report) {
    for objects in report.non_solid_objects.chunk_by(|first, second| first.visibility == second.visibility) {
        let description = match objects[0].visibility {
            Visibility::Decal => "a shadow or decal",
            Visibility::OutlineHull => "an outline hull",
            _ => "an invisible surface",
        };
        let others = if objects.len() > 1 { format!(" and in {} more", objects.len() - 1) } else { String::new() };
        eprintln!("ignored  {description} in {:?}{others}", objects[0].name);
    }
}
