//! What every step of reading a stage needs: its time, typed attribute values, and errors that name a prim.

use std::fmt::Display;

use nalgebra::Matrix4;
use openusd::gf;
use openusd::sdf::{self, Value};
use openusd::usd::{Prim, Stage, TimeCode};

use super::resolver::SafeResolver;
use crate::io::error::{Cause, ParseError};
use crate::settings::Message;

/// A failure while one prim is read.
pub(super) enum ReadError {
    /// The caller knows the prim.
    Unlocated(Cause),
    Located(ParseError),
}

pub(super) type ReadResult<T> = Result<T, ReadError>;

impl ReadError {
    /// Names the prim at `path`, unless the error already names one.
    pub fn locate(self, path: &sdf::Path) -> ParseError {
        match self {
            Self::Unlocated(cause) => cause.at(format_prim(path)),
            Self::Located(error) => error,
        }
    }
}

impl From<Cause> for ReadError {
    fn from(cause: Cause) -> Self {
        Self::Unlocated(cause)
    }
}

impl From<ParseError> for ReadError {
    fn from(error: ParseError) -> Self {
        Self::Located(error)
    }
}

macro_rules! convert_library_errors {
    ($($error:ty),+) => {$(
        impl From<$error> for ReadError {
            fn from(error: $error) -> Self {
                Self::Unlocated(describe_error(&error))
            }
        }
    )+};
}
convert_library_errors!(openusd::Error, openusd_schemas::SchemaError, sdf::PathParseError);

/// Joins the messages of `error` and of its sources.
pub(super) fn describe_error(error: &dyn std::error::Error) -> Cause {
    let mut text = error.to_string();
    for source in std::iter::successors(error.source(), |error| error.source()).map(ToString::to_string) {
        if !text.contains(&source) {
            text = format!("{text}: {source}");
        }
    }
    Cause::malformed(summarize_error(&text))
}

/// Reduces an error of the text parser, which quotes the file after a line `--> PATH:LINE:COLUMN`, to one line.
pub(super) fn summarize_error(text: &str) -> String {
    let summary =
        text.lines().next().unwrap_or_default().replace("error: ", "").replace("Logos error", "invalid token");
    let position = text.lines().find(|line| line.trim_start().starts_with("-->"));
    match position.and_then(|position| position.rsplit(':').nth(1)) {
        Some(line_number) => format!("line {line_number}: {summary}"),
        None => summary,
    }
}

pub(super) fn format_prim(path: impl Display) -> String {
    format!("prim <{path}>")
}

pub(super) struct Context {
    pub stage: Stage,
    pub resolver: SafeResolver,
    /// The start of the stage's time range, or else each attribute's first sample.
    pub time: TimeCode,
    /// The primvars to read as named attributes.
    pub attribute_names: Vec<String>,
}

impl Context {
    pub fn warn(&self, prim: &Prim, text: impl Display) {
        self.resolver.assets.borrow_mut().warnings.push(Message::from(format!("{}: {text}", format_prim(prim.path()))));
    }

    /// Returns the value of the attribute `name`, or the fallback of its schema.
    pub fn get_value(&self, prim: &Prim, name: &str) -> ReadResult<Option<Value>> {
        Ok(prim.attribute(name).get_at::<Value>(self.time)?)
    }

    /// Fails if the attribute has a value that `convert` rejects.
    pub fn get_with<T>(
        &self,
        prim: &Prim,
        name: &str,
        convert: impl FnOnce(Value) -> Option<T>,
    ) -> ReadResult<Option<T>> {
        let create_error = || Cause::malformed(format_args!("the attribute {name} has the wrong type")).into();
        self.get_value(prim, name)?.map(|value| convert(value).ok_or_else(create_error)).transpose()
    }

    pub fn get_number(&self, prim: &Prim, name: &str) -> ReadResult<Option<f64>> {
        self.get_with(prim, name, |value| value.cast().ok())
    }

    /// Returns a token or a string, which is empty if the attribute has no value.
    pub fn get_token(&self, prim: &Prim, name: &str) -> ReadResult<String> {
        Ok(self.get_with(prim, name, |value| value.cast().ok())?.unwrap_or_default())
    }

    /// Whether `prim` itself is invisible, which hides its descendants too.
    pub fn is_invisible(&self, prim: &Prim) -> ReadResult<bool> {
        Ok(self.get_token(prim, "visibility")? == "invisible")
    }

    /// Whether a final render shows the purpose of `prim`. `None` if it inherits its purpose.
    pub fn has_render_purpose(&self, prim: &Prim) -> ReadResult<Option<bool>> {
        if !prim.attribute("purpose").has_authored_value()? {
            return Ok(None);
        }
        Ok(Some(!matches!(self.get_token(prim, "purpose")?.as_str(), "proxy" | "guide")))
    }

    /// Returns an array of indices or counts. A negative one becomes too large for any array.
    pub fn get_indices(&self, prim: &Prim, name: &str) -> ReadResult<Vec<u32>> {
        Ok(bytemuck::cast_vec(self.get_with(prim, name, Value::get::<Vec<i32>>)?.unwrap_or_default()))
    }

    /// Returns an array of vectors of `N` components, which is empty if the attribute has no value.
    pub fn get_vectors<const N: usize>(&self, prim: &Prim, name: &str) -> ReadResult<Vec<[f32; N]>> {
        Ok(self.get_with(prim, name, to_vectors)?.unwrap_or_default())
    }

    /// As [`Self::get_vectors`], without rounding an array of double precision.
    pub fn get_positions(&self, prim: &Prim, name: &str) -> ReadResult<Vec<[f64; 3]>> {
        let convert = |value| match value {
            Value::Vec3dVec(positions) => Some(positions.into_iter().map(Into::into).collect()),
            _ => Some(to_vectors::<3>(value)?.into_iter().map(|position| position.map(f64::from)).collect()),
        };
        Ok(self.get_with(prim, name, convert)?.unwrap_or_default())
    }
}

/// Converts a floating-point value or array of any precision whose elements have `N` components.
///
/// A quaternion becomes x, y, z and w.
pub(super) fn to_vectors<const N: usize>(value: Value) -> Option<Vec<[f32; N]>> {
    fn convert<T, S: Into<f64>, const M: usize, const N: usize>(
        elements: Vec<T>,
        split: impl Fn(T) -> [S; M],
    ) -> Option<Vec<[f32; N]>> {
        let convert_element = |element| {
            let components = split(element).map(|component| component.into() as f32);
            std::array::from_fn(|index| components[index])
        };
        (M == N).then(|| elements.into_iter().map(convert_element).collect())
    }
    match value {
        Value::Float(value) => convert(vec![value], |value| [value]),
        Value::Double(value) => convert(vec![value], |value| [value]),
        Value::Half(value) => convert(vec![value], |value| [value]),
        Value::Vec2f(value) => convert(vec![value], |v| [v.x, v.y]),
        Value::Vec3f(value) => convert(vec![value], |v| [v.x, v.y, v.z]),
        Value::Vec4f(value) => convert(vec![value], |v| [v.x, v.y, v.z, v.w]),
        Value::FloatVec(values) => convert(values, |value| [value]),
        Value::DoubleVec(values) => convert(values, |value| [value]),
        Value::HalfVec(values) => convert(values, |value| [value]),
        Value::Vec2fVec(values) => convert(values, |v| [v.x, v.y]),
        Value::Vec2dVec(values) => convert(values, |v| [v.x, v.y]),
        Value::Vec2hVec(values) => convert(values, |v| [v.x, v.y]),
        Value::Vec3fVec(values) => convert(values, |v| [v.x, v.y, v.z]),
        Value::Vec3dVec(values) => convert(values, |v| [v.x, v.y, v.z]),
        Value::Vec3hVec(values) => convert(values, |v| [v.x, v.y, v.z]),
        Value::Vec4fVec(values) => convert(values, |v| [v.x, v.y, v.z, v.w]),
        Value::QuatfVec(values) => convert(values, |q| [q.x, q.y, q.z, q.w]),
        Value::QuathVec(values) => convert(values, |q| [q.x, q.y, q.z, q.w]),
        _ => None,
    }
}

/// USD multiplies row vectors by row-major matrices, which have the same layout as ours.
pub(super) fn to_matrix(matrix: gf::Matrix4d) -> Matrix4<f64> {
    Matrix4::from_column_slice(&matrix.0)
}

/// Returns the prim that an instance proxy shows, or else `prim`, so that all instances give the same path.
pub(super) fn get_shared_path(prim: &Prim) -> ReadResult<sdf::Path> {
    Ok(prim.prim_in_prototype()?.as_ref().unwrap_or(prim).path().clone())
}

/// Iterates over `prim` and its ancestors, without the pseudo-root.
pub(super) fn iter_lineage(prim: &Prim) -> impl Iterator<Item = Prim> {
    std::iter::successors(Some(prim.clone()), Prim::parent).take_while(|prim| !prim.path().is_abs_root())
}
