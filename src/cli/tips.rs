//! Suggestions for common usage errors.

use std::path::Path;

use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, ErrorKind};

/// Adds a tip to clap's message, if there is one for `error`.
pub fn add_tip(mut error: clap::Error) -> clap::Error {
    if let Some(tip) = find_tip(&error) {
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![StyledStr::from(tip)]));
    }
    error
}

fn find_tip(error: &clap::Error) -> Option<&'static str> {
    let get_context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let (flag, value) = (get_context(ContextKind::InvalidArg), get_context(ContextKind::InvalidValue));
    let is_file = |name: &str| Path::new(name).is_file();
    match error.kind() {
        ErrorKind::InvalidSubcommand if is_file(&get_context(ContextKind::InvalidSubcommand)) => Some(
            "a command comes before the file: 'snowlay cover' for a scene, and 'snowlay terrain contours' or \
             'snowlay terrain heightmap' for a map",
        ),
        ErrorKind::ValueValidation if flag.starts_with("--erode") && is_file(&value) => {
            Some("put the file before --erode, which takes the next word for its steps")
        }
        ErrorKind::ValueValidation if value.matches(':').count() == 2 => Some("'snowlay sweep' takes ranges"),
        _ => None,
    }
}
