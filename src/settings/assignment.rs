//! The syntax `NAME:KEY=VALUE`, which the settings `override` and `paint` share.

/// Text that is not a valid value of the setting `override` or `paint`.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct ParseAssignmentError(pub(super) String);

/// The fields of `NAME:KEY=VALUE`.
pub(super) struct Assignment<'a> {
    /// `None` if the text starts with the key.
    pub pattern: Option<&'a str>,
    pub key: &'static str,
    pub value: &'a str,
}

impl<'a> Assignment<'a> {
    /// Splits `text` at the first of `keys` that is followed by `=`, so a name or a path may contain `:` and `=`.
    pub(super) fn parse(text: &'a str, keys: &[&'static str], example: &str) -> Result<Self, ParseAssignmentError> {
        let split_at_sign = |(index, _)| {
            let (target, value): (&str, &str) = (&text[..index], &text[index + 1..]);
            let (pattern, key) = target.rsplit_once(':').map_or((None, target), |(name, key)| (Some(name), key));
            let key = keys.iter().find(|known_key| known_key.eq_ignore_ascii_case(key.trim()))?;
            Some(Self { pattern, key, value: value.trim() })
        };
        text.match_indices('=').find_map(split_at_sign).ok_or_else(|| {
            let keys = keys.join(", ");
            ParseAssignmentError(format!("{text:?} is not NAME:KEY=VALUE, such as {example}; the keys are {keys}"))
        })
    }
}

/// Implements the conversions with which serde stores a type as its text.
macro_rules! convert_through_text {
    ($name:ident) => {
        impl TryFrom<String> for $name {
            type Error = ParseAssignmentError;

            fn try_from(text: String) -> Result<Self, ParseAssignmentError> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    };
}
pub(super) use convert_through_text;
