//! The warnings of a run: their types, their wording, and those that follow from the simulation's result.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::parameters::ResolvedParameters;
use crate::scene::Up;
use crate::settings::{Length, Message, Segment, message, setting};
use crate::simulation::sampling::RefinementLimit;
use crate::simulation::{SimulationResult, Stop};

/// A spacing above this multiple of the requested one is reported. The margin covers rounding.
const MAX_SPACING_RATIO: f64 = 1.01;

/// A likely mistake in the settings, or a result that falls short of them.
///
/// `Display` and serialisation give the command's wording, as a string.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
#[non_exhaustive]
pub enum Warning {
    /// The scene is implausibly tall in metres, and no unit was given.
    UnitMismatch {
        /// The scene's height if its unit is a metre.
        height: Length,
        /// The symbol of the more likely unit.
        suggested_unit: String,
    },
    /// The scene does not seem to have Y up, and no up axis was given.
    UpAxisMismatch {
        /// The more likely up axis.
        suggested_up: Up,
    },
    /// The horizontal coordinates seem to be a longitude and a latitude.
    GeographicCoordinates,
    /// The origin seems to be the centre of the Earth, and no centre was given.
    EarthCentredCoordinates,
    /// The depth is implausibly large for the scene.
    ExcessiveDepth {
        /// The requested depth.
        depth: Length,
        /// The scene's height.
        height: Length,
    },
    /// A wind direction or model was given, but no speed.
    MissingWindSpeed,
    /// Weights were painted for the melt, but there is no thaw.
    MissingMelt,
    /// Part of the depth is to fall after stamps, shovels or tracks, but no setting names one.
    MissingProxy,
    /// Refinement stopped at the cap on sites.
    SiteCapReached {
        /// The cap.
        max_sites: usize,
        /// The resulting spacing.
        spacing: CoarseSpacing,
    },
    /// Refinement stopped at the time limit.
    RefinementTimeLimit(CoarseSpacing),
    /// The sampling grid cannot resolve the requested detail over the scene's extent.
    SceneTooLarge(CoarseSpacing),
    /// The avalanches stopped at the time limit.
    AvalancheTimeLimit,
    /// The avalanches stopped at the limit on passes.
    AvalanchePassLimit,
    /// The least visible snow was left out to meet the triangle budget.
    SnowOmitted {
        /// The budget.
        max_triangles: usize,
        /// The omitted fraction of the visible area.
        fraction: f64,
    },
    /// Snow was simplified without regard to its support to meet the triangle budget.
    SnowDecimated {
        /// The budget.
        max_triangles: usize,
    },
    /// No snow fell, because the scene is below the snow line.
    BelowSnowLine,
    /// No surface holds snow.
    NoSupport,
    /// No snow was added, for the stated cause.
    NoSnow(Message),
    /// The texture that gives a material's opacity is damaged, too large or in an unsupported format.
    UndecodableOpacity {
        /// The name of the material.
        material: String,
    },
    /// The stamps, shovels or tracks of a pattern touch no snow.
    IneffectiveProxy {
        /// The setting's config key.
        name: String,
        /// The pattern.
        pattern: String,
    },
    /// Proxy files were given, but no setting names a proxy.
    UnusedProxyFiles,
    /// The whole depth falls after the stamps, shovels and tracks.
    BuriedProxies,
    /// Part of a file was skipped or guessed while reading it, or lost while writing it.
    File(Message),
    /// The wording of any other warning that a tile of the run gave.
    Tile(Message),
    /// A warning from a deserialised report, which stores only the command's wording.
    Deserialized(String),
}

/// A site spacing that is coarser than requested.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CoarseSpacing {
    /// The finest spacing that was reached everywhere it was needed.
    pub achieved: Length,
    /// The spacing that the setting `detail` or its default requested.
    pub requested: Length,
}

impl fmt::Display for CoarseSpacing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the spacing achieved is {} and not {}", self.achieved, self.requested)
    }
}

impl Warning {
    /// The wording of the warning, with the settings that it refers to.
    pub fn to_message(&self) -> Message {
        match self {
            Self::UnitMismatch { height, suggested_unit } => message!(
                "the scene is {height} high; if it is in {suggested_unit}, add ",
                setting("unit").with_value(suggested_unit.as_str()),
            ),
            Self::UpAxisMismatch { suggested_up } => describe_up_axis_mismatch(*suggested_up),
            Self::GeographicCoordinates => {
                "the scene's coordinates seem to be degrees of longitude and latitude; reproject it to metres".into()
            }
            Self::EarthCentredCoordinates => message!(
                "the scene's coordinates seem to be Earth-centred (ECEF); if so, add ",
                setting("up").with_value("radial"),
                " and ",
                setting("centre").with_value("0,0,0"),
            ),
            Self::ExcessiveDepth { depth, height } => message!(
                "the depth is {depth}, on a scene that is {height} high; for centimetres, use ",
                setting("depth").with_value(format!("{}cm", depth.metres())),
            ),
            Self::IneffectiveProxy { name, pattern } => message!(
                setting(name).with_value(pattern.as_str()),
                " changes nothing, because it touches no solid snow; check its position and height",
            ),
            Self::UnusedProxyFiles => message!(
                setting("proxies"),
                " changes nothing until ",
                setting("stamp"),
                ", ",
                setting("shovel"),
                " or a track such as ",
                setting("footprints"),
                " names what is in it",
            ),
            Self::BuriedProxies => {
                message!(setting("later-snow"), " is at least ", setting("depth"), ", so no stamp, track or path shows")
            }
            Self::MissingWindSpeed => message!("there is no wind; ", setting("wind"), " gives its speed"),
            Self::MissingMelt => {
                message!(setting("paint"), " scales the melt, but there is none; ", setting("melt"), " gives its depth")
            }
            Self::MissingProxy => message!(
                setting("later-snow"),
                " softens stamps, tracks and paths, but there are none; a setting such as ",
                setting("footprints"),
                " names them"
            ),
            Self::SiteCapReached { max_sites, spacing } => {
                message!("the cap of {max_sites} sites (", setting("max-sites"), ") was reached, so {spacing}")
            }
            Self::RefinementTimeLimit(spacing) => {
                message!("the time limit (", setting("time-limit"), ") stopped refinement, so {spacing}")
            }
            Self::SceneTooLarge(spacing) => {
                message!("the scene is too large for ", setting("detail"), ", so {spacing}")
            }
            Self::AvalancheTimeLimit => message!(
                "the time limit (",
                setting("time-limit"),
                ") stopped the avalanches before all slopes were stable",
            ),
            Self::AvalanchePassLimit => "the avalanches reached the pass limit before all slopes were stable".into(),
            Self::SnowOmitted { max_triangles, fraction } => {
                let percentage = (100.0 * fraction).round();
                message!(setting("max-triangles"), " is {max_triangles}, so {percentage}% of the snow was left out")
            }
            Self::SnowDecimated { max_triangles } => {
                message!(setting("max-triangles"), " is {max_triangles}, so the scene may show through the snow")
            }
            Self::BelowSnowLine => message!("the whole scene lies below ", setting("snow-line"), ", so no snow fell"),
            Self::NoSupport => {
                message!(
                    "the scene has nowhere for snow to rest; check ",
                    setting("up"),
                    ", or add ",
                    setting("ground")
                )
            }
            Self::UndecodableOpacity { material } => message!(
                "the opacity texture of ",
                Segment::Name(material.clone()),
                " cannot be decoded, so it counts as opaque; it is damaged, too large or in an unsupported format",
            ),
            Self::NoSnow(message) | Self::File(message) | Self::Tile(message) => message.clone(),
            Self::Deserialized(text) => text.as_str().into(),
        }
    }
}

fn describe_up_axis_mismatch(suggested_up: Up) -> Message {
    let observation = match suggested_up {
        Up::X | Up::NegativeX => "stand on its YZ plane",
        Up::Z | Up::NegativeZ => "stand on its XY plane",
        Up::Y | Up::NegativeY | Up::Radial => "be upside down",
    };
    let value = suggested_up.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
    let axis = value.to_uppercase();
    message!("the scene seems to {observation}; if {axis} is up, add ", setting("up").with_value(value))
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_message().fmt(formatter)
    }
}

impl From<String> for Warning {
    fn from(text: String) -> Self {
        Self::Deserialized(text)
    }
}

impl From<Warning> for String {
    fn from(warning: Warning) -> Self {
        warning.to_string()
    }
}

/// Returns a warning for each limit that stopped refinement or the avalanches.
pub(super) fn collect_simulation_warnings(result: &SimulationResult, parameters: &ResolvedParameters) -> Vec<Warning> {
    let sampling = &parameters.simulation.sampling;
    let requested = parameters.settings.detail.unwrap_or(Length::from_metres(parameters.detail_spacing.into()));
    let compare_spacing = |factor: f32| CoarseSpacing {
        achieved: Length::from_metres((factor * parameters.detail_spacing).into()),
        requested,
    };
    let sampling_warning = match result.refinement_limit {
        Some(RefinementLimit::SiteCap(factor)) => {
            Some(Warning::SiteCapReached { max_sites: sampling.max_sites, spacing: compare_spacing(factor) })
        }
        Some(RefinementLimit::TimeLimit(factor)) => Some(Warning::RefinementTimeLimit(compare_spacing(factor))),
        None => (f64::from(parameters.detail_spacing) > MAX_SPACING_RATIO * requested.metres())
            .then(|| Warning::SceneTooLarge(compare_spacing(1.0))),
    };
    let avalanche_warning = match result.shaped.snowpack.stop {
        Stop::TimeLimit => Some(Warning::AvalancheTimeLimit),
        Stop::PassLimit => Some(Warning::AvalanchePassLimit),
        Stop::Stable | Stop::AlmostStill => None,
    };
    sampling_warning.into_iter().chain(avalanche_warning).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn warning_serializes_as_its_cli_message() {
        let warning = Warning::UnitMismatch { height: Length::from_metres(300.0), suggested_unit: "cm".to_owned() };
        let expected = "the scene is 300 m high; if it is in cm, add --unit cm";
        assert_eq!(json!(warning), expected);
        assert_eq!(json!(Warning::deserialize(json!(expected)).unwrap()), expected);
        assert_eq!(warning.to_message().iter_settings().collect::<Vec<_>>(), [&setting("unit").with_value("cm")]);
    }
}
