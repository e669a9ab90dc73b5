//! The value of the `paint` setting.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::assignment::{Assignment, ParseAssignmentError, convert_through_text};
use super::range::describe_range_violation;

/// The valid weights. Those in a vertex attribute are clamped to this range.
pub(crate) const PAINT_WEIGHTS: RangeInclusive<f64> = 0.0..=10.0;

/// Scales the fall or the melt on some objects by painted weights. As text it is `NAME:KEY=SOURCE`, or `KEY=SOURCE`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Paint {
    /// A case-insensitive glob over the names of objects and materials, or `None` for the whole scene.
    pub pattern: Option<String>,
    /// What the weights scale.
    pub target: PaintTarget,
    /// Where the weights come from.
    pub source: PaintSource,
}

/// A quantity that painted weights scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PaintTarget {
    /// The snowfall.
    Fall,
    /// The loss in a thaw.
    Melt,
}

/// The source of painted weights.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum PaintSource {
    /// One weight for the whole object.
    Constant(f64),
    /// The name of a [vertex attribute](crate::scene::VertexAttribute), or `colour` for the vertex colours. The suffix
    /// `.r`, `.g`, `.b` or `.a` selects a component.
    Attribute(String),
    /// An image in the object's texture coordinates. The weight is its brightness times its alpha.
    Image(PathBuf),
}

impl Paint {
    pub(crate) fn get_image_path(&self) -> Option<&PathBuf> {
        if let PaintSource::Image(path) = &self.source { Some(path) } else { None }
    }

    pub(crate) fn get_image_path_mut(&mut self) -> Option<&mut PathBuf> {
        if let PaintSource::Image(path) = &mut self.source { Some(path) } else { None }
    }
}

impl FromStr for Paint {
    type Err = ParseAssignmentError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let Assignment { pattern, key, value } = Assignment::parse(text, &["fall", "melt"], "lawn:fall=mask.png")?;
        let source = match value.parse::<f64>() {
            Ok(weight) if PAINT_WEIGHTS.contains(&weight) => PaintSource::Constant(weight),
            Ok(weight) => {
                let cause = describe_range_violation("the weight", weight, &PAINT_WEIGHTS, "");
                return Err(ParseAssignmentError(cause.to_string()));
            }
            Err(_) if value.is_empty() => {
                return Err(ParseAssignmentError(format!("{text:?} names no attribute, image or number")));
            }
            Err(_) if image::ImageFormat::from_path(value).is_ok() => PaintSource::Image(value.into()),
            Err(_) => PaintSource::Attribute(value.to_owned()),
        };
        let target = if key == "fall" { PaintTarget::Fall } else { PaintTarget::Melt };
        Ok(Self { pattern: pattern.map(str::to_owned), target, source })
    }
}

impl fmt::Display for Paint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pattern.iter().try_for_each(|pattern| write!(formatter, "{pattern}:"))?;
        formatter.write_str(if self.target == PaintTarget::Fall { "fall=" } else { "melt=" })?;
        match &self.source {
            PaintSource::Constant(weight) => weight.fmt(formatter),
            PaintSource::Attribute(name) => name.fmt(formatter),
            PaintSource::Image(path) => path.display().fmt(formatter),
        }
    }
}

convert_through_text!(Paint);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_source_is_recognised_and_round_trips() {
        for (text, pattern, source) in [
            ("melt=0.5", None, PaintSource::Constant(0.5)),
            ("/World/a:b:fall=COLOR_1.g", Some("/World/a:b"), PaintSource::Attribute("COLOR_1.g".into())),
            (r"lawn:fall=C:\maps\a=b.PNG", Some("lawn"), PaintSource::Image(r"C:\maps\a=b.PNG".into())),
        ] {
            let paint: Paint = text.parse().unwrap();
            assert_eq!((paint.pattern.as_deref(), &paint.source), (pattern, &source));
            assert_eq!(paint.to_string(), text);
        }
    }

    #[test]
    fn invalid_text_names_its_cause() {
        for (text, cause) in
            [("a.png", "the keys are fall, melt"), ("fall=", "names no attribute"), ("fall=-1", "from 0 to 10")]
        {
            let message = text.parse::<Paint>().unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
