//! Reads and describes options with the command line's own definitions.

use std::any::TypeId;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::PossibleValue;
use clap::{Arg, ArgAction, Args, Command};
use pyo3::prelude::*;
use serde_json::{Value, json};
use snowlay::cli::parse_flags;
use snowlay::terrain::contours::Contours;
use snowlay::terrain::{Build, DiamondSquare, Planet, Raster};
use snowlay::{Angle, Date, Length, Override, Paint, Time};

use crate::failure::Outcome;

fn command<T: Args>() -> Command {
    T::augment_args(Command::new("snowlay").disable_help_flag(true))
}

/// Settings that are known to be within their ranges.
#[pyclass(frozen, module = "snowlay._engine")]
pub struct Settings(pub snowlay::Settings);

#[pymethods]
impl Settings {
    /// The flags override the config file, which overrides `base`.
    #[new]
    fn new(words: Vec<OsString>, config: Option<PathBuf>, base: Option<&Self>) -> Outcome<Self> {
        let flags: snowlay::Settings = parse_flags(words)?;
        flags.validate()?;
        let config = config.as_deref().map(snowlay::Settings::from_file).transpose()?;
        Ok(Self(config.iter().chain(base.map(|base| &base.0)).fold(flags, |settings, under| settings.or(under))))
    }
}

/// Every group of options, as JSON.
#[pyfunction]
pub fn describe() -> String {
    let groups = [
        ("cover", command::<snowlay::Settings>()),
        ("view", command::<snowlay::cli::View>()),
        ("terrain", command::<Build>()),
        ("diamond_square", command::<DiamondSquare>()),
        ("contours", command::<Contours>()),
        ("heightmap", command::<Raster>()),
        ("planet", command::<Planet>()),
    ];
    let describe = |(group, command): (&'static str, Command)| {
        let flags = command.get_arguments().filter(|flag| !flag.is_positional());
        (group, flags.map(|flag| describe_flag(flag, group == "cover")).collect::<Value>())
    };
    groups.into_iter().map(describe).collect::<Value>().to_string()
}

fn describe_flag(flag: &Arg, is_setting: bool) -> Value {
    let name = flag.get_long().unwrap_or_default();
    let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
    let choices = if flag.get_action().takes_values() { flag.get_possible_values() } else { Vec::new() };
    let choice = |choice: &PossibleValue| (choice.get_name().to_owned(), choice.get_help().map(ToString::to_string));
    let range = snowlay::Settings::range(name).filter(|_| is_setting);
    json!({
        "name": name.replace('-', "_"),
        "kind": if choices.is_empty() { kind(flag) } else { "choice" },
        "repeats": matches!(flag.get_action(), ArgAction::Append),
        "default": flag.get_default_values().first().map(|value| value.to_string_lossy()),
        "help": help,
        "choices": choices.iter().map(choice).map(|(name, help)| (name, help.unwrap_or_default())).collect::<Value>(),
        "range": range.map(|range| range.into_inner()),
    })
}

fn kind(flag: &Arg) -> &'static str {
    let kinds = [
        (TypeId::of::<bool>(), "switch"),
        (TypeId::of::<Length>(), "length"),
        (TypeId::of::<Angle>(), "angle"),
        (TypeId::of::<Time>(), "time"),
        (TypeId::of::<usize>(), "count"),
        (TypeId::of::<u64>(), "count"),
        (TypeId::of::<u32>(), "count"),
        (TypeId::of::<f64>(), "number"),
        (TypeId::of::<f32>(), "number"),
        (TypeId::of::<PathBuf>(), "path"),
        (TypeId::of::<String>(), "text"),
        (TypeId::of::<Override>(), "text"),
        (TypeId::of::<Paint>(), "text"),
        (TypeId::of::<Date>(), "text"),
    ];
    let own = flag.get_value_parser().type_id();
    kinds.into_iter().find(|(id, _)| own == *id).map_or("other", |(_, kind)| kind)
}
