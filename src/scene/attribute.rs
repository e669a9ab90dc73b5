//! Named scalar attributes of vertices, such as painted weights.

/// The suffixes that select a component of a vector attribute.
const COMPONENT_SUFFIXES: [&str; 4] = [".r", ".g", ".b", ".a"];

/// One number for each vertex of a scene.
#[derive(Clone, Debug, Default)]
pub struct VertexAttribute {
    /// The name by which the setting `paint` refers to it.
    pub name: String,
    /// One for each position, or none at all. It is NaN on a mesh that lacks the attribute.
    pub values: Vec<f32>,
}

/// Splits an attribute `name` such as `mask.g` into `mask` and the index of the component, if it selects one.
pub(crate) fn split_component(name: &str) -> (&str, Option<usize>) {
    let strip_suffix = |(component, suffix)| Some((name.strip_suffix(suffix)?, Some(component)));
    COMPONENT_SUFFIXES.into_iter().enumerate().find_map(strip_suffix).unwrap_or((name, None))
}

/// Whether `name` refers to the vertex colours.
pub(crate) fn is_colour_name(name: &str) -> bool {
    ["colour", "color"].iter().any(|colour_name| colour_name.eq_ignore_ascii_case(name))
}
