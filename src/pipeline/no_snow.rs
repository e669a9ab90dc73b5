//! Explains a run that added no snow, from its volume budget and its settings.

use super::report::Volume;
use super::warnings::Warning;
use crate::settings::{Length, Message, OverrideValue, PaintTarget, SettingReference, Settings, message, setting};

/// A loss is named as a cause if it took at least this fraction of the fall.
const MIN_LOSS_FRACTION: f64 = 0.05;

/// Returns the warning for a run that added no triangles. `settings` have their defaults filled in.
pub(super) fn create_no_snow_warning(settings: &Settings, volume: &Volume) -> Warning {
    if volume.fallen == 0.0 {
        return match &list_snowfall_weights(settings)[..] {
            [] => Warning::NoSupport,
            [weight] if weight.name == "snow-line" => Warning::BelowSnowLine,
            weights => Warning::NoSnow(message!("no snow fell on any surface; check ", join_settings(weights))),
        };
    }
    let is_significant = |loss: f64| loss >= MIN_LOSS_FRACTION * volume.fallen;
    let causes = [
        is_significant(volume.melted).then(|| describe_melt(settings)),
        is_significant(volume.left_scene).then(|| describe_outflow(settings)),
        (volume.resting + volume.dusting > 0.0).then(|| describe_remainder(settings, volume)),
    ];
    let cause = causes.into_iter().flatten().reduce(|text, cause| message!(text, "; ", cause));
    cause.map_or(Warning::NoSupport, |cause| Warning::NoSnow(message!("no snow was added: ", cause)))
}

fn join_settings(settings: &[SettingReference]) -> Message {
    settings.iter().cloned().map(Message::from).reduce(|text, next| message!(text, " and ", next)).unwrap_or_default()
}

/// Returns the settings whose flag is set.
fn select_settings<const N: usize>(flags: [(&str, bool); N]) -> Vec<SettingReference> {
    flags.into_iter().filter(|&(_, is_set)| is_set).map(|(name, _)| setting(name)).collect()
}

/// Returns the settings in use that can reduce the fall to zero.
fn list_snowfall_weights(settings: &Settings) -> Vec<SettingReference> {
    let zero_depth = OverrideValue::Depth(Length::from_metres(0.0));
    select_settings([
        ("weather", settings.weather.is_some()),
        ("snow-line", settings.snow_line.is_some()),
        ("sky-map", settings.sky_map.is_some()),
        ("snowfall-map", settings.snowfall_map.is_some()),
        ("snowfall-gradient", settings.snowfall_gradient.is_some()),
        ("paint", settings.paint.iter().any(|paint| paint.target == PaintTarget::Fall)),
        ("override", settings.overrides.iter().any(|entry| entry.value == zero_depth)),
    ])
}

fn describe_melt(settings: &Settings) -> Message {
    let selectors = select_settings([("only", !settings.only.is_empty()), ("bare", !settings.bare.is_empty())]);
    let thaw = settings.melt.zip(settings.depth).filter(|(melt, _)| melt.metres() > 0.0).map(|(melt, depth)| {
        message!("it melted, since ", setting("melt"), " is {melt} and ", setting("depth"), " is {depth}")
    });
    let bare = (!selectors.is_empty())
        .then(|| message!("it reached only objects that are bare because of ", join_settings(&selectors)));
    let heat_sources = select_settings([("weather", settings.weather.is_some()), ("warm", !settings.warm.is_empty())]);
    let heat = (!heat_sources.is_empty()).then(|| message!("it melted because of ", join_settings(&heat_sources)));
    thaw.into_iter()
        .chain(heat)
        .chain(bare)
        .reduce(|text, cause| message!(text, ", or ", cause))
        .unwrap_or_else(|| "it melted".into())
}

fn describe_outflow(settings: &Settings) -> Message {
    let mut causes = vec![setting("aor").with_value(settings.aor.map(|angle| angle.degrees()))];
    causes.extend(select_settings([
        ("override", settings.overrides.iter().any(|entry| !matches!(entry.value, OverrideValue::Depth(_)))),
        ("wind", settings.wind.is_some_and(|speed| speed > 0.0)),
        ("weather", settings.weather.is_some()),
    ]));
    let remedy = if settings.ground.is_some() { setting("edges").with_value("closed") } else { setting("ground") };
    message!("it left the scene with ", join_settings(&causes), ", and ", remedy, " would keep it")
}

fn describe_remainder(settings: &Settings, volume: &Volume) -> Message {
    if settings.no_dusting && volume.dusting > 0.0 {
        let no_dusting = setting("no-dusting").with_value(true);
        return message!("what rests is a dusting, which ", no_dusting, " leaves out; raise ", setting("depth"));
    }
    message!("what rests is too little to mesh; raise ", setting("depth"), " or use a finer ", setting("detail"))
}
