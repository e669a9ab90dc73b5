//! Builds the specs of one layer.

use nalgebra::Matrix4;
use openusd::gf;
use openusd::sdf::{self, ChildrenKey, FieldKey, ListOp, SpecData, SpecType, Specifier, Value, Variability};
use openusd::tf::Token;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::io::text::sanitize_text;

/// The maximum length of a prim's name before its numeric suffix. Its `displayName` has no limit.
const MAX_NAME_LENGTH: usize = 128;

pub(super) struct LayerBuilder {
    pub data: sdf::Data,
    /// The paths that are unavailable for a new prim.
    used_paths: FxHashSet<sdf::Path>,
    /// The last numeric suffix that was tried for a path.
    last_suffixes: FxHashMap<sdf::Path, usize>,
}

pub(super) fn to_token(text: &str) -> Value {
    Value::Token(text.into())
}

pub(super) fn to_vector_array(vectors: impl IntoIterator<Item = [f32; 3]>) -> Value {
    Value::Vec3fVec(vectors.into_iter().map(Into::into).collect())
}

fn to_matrix_value(matrix: &Matrix4<f64>) -> Value {
    Value::Matrix4d(gf::Matrix4d(bytemuck::cast(matrix.data.0)))
}

impl LayerBuilder {
    /// `used_paths` are those of the prims of other layers, which new prims must not override.
    pub fn new(used_paths: &[sdf::Path]) -> Self {
        let mut data = sdf::Data::new();
        data.create_spec(sdf::Path::abs_root(), SpecType::PseudoRoot);
        Self { data, used_paths: used_paths.iter().cloned().collect(), last_suffixes: FxHashMap::default() }
    }

    pub fn set_field(&mut self, path: &sdf::Path, key: impl AsRef<str>, value: impl Into<Value>) {
        self.get_spec(path).add(key, value);
    }

    /// Defines a child of `parent`. If `name` is not a valid and unused identifier, it becomes the display name.
    pub fn define_prim(&mut self, parent: &sdf::Path, name: &str, type_name: &str) -> sdf::Path {
        let identifier = to_identifier(name);
        let append_name = |name: &str| parent.append_path(name).expect("the name is an identifier");
        let first_path = append_name(&identifier);
        let mut path = first_path.clone();
        while !self.used_paths.insert(path.clone()) {
            let suffix = self.last_suffixes.entry(first_path.clone()).or_insert(1);
            *suffix += 1;
            path = append_name(&format!("{identifier}_{suffix}"));
        }
        self.create_prim(&path, Specifier::Def);
        self.set_field(&path, FieldKey::TypeName, to_token(type_name));
        if identifier != name && !name.is_empty() {
            self.set_field(&path, "displayName", Value::String(sanitize_text(name)));
        }
        path
    }

    /// Creates an `over` for the prim at `path` and for its ancestors, unless they have specs.
    pub fn override_prim(&mut self, path: &sdf::Path) {
        if self.data.spec(path).is_none() {
            path.parent().iter().for_each(|parent| self.override_prim(parent));
            self.create_prim(path, Specifier::Over);
        }
    }

    /// Returns the path of the new attribute.
    pub fn declare_attribute(&mut self, prim: &sdf::Path, name: &str, type_name: &str) -> sdf::Path {
        let path = self.create_property(prim, name, SpecType::Attribute);
        self.set_field(&path, FieldKey::TypeName, to_token(type_name));
        path
    }

    pub fn add_attribute(
        &mut self,
        prim: &sdf::Path,
        name: &str,
        type_name: &str,
        value: impl Into<Value>,
    ) -> sdf::Path {
        let path = self.declare_attribute(prim, name, type_name);
        self.set_field(&path, FieldKey::Default, value);
        path
    }

    pub fn add_uniform_attribute(&mut self, prim: &sdf::Path, name: &str, type_name: &str, value: impl Into<Value>) {
        let path = self.add_attribute(prim, name, type_name, value);
        self.set_field(&path, FieldKey::Variability, Variability::Uniform);
    }

    /// Adds an attribute with one value for each point, unless `values` is empty.
    pub fn add_vertex_attribute(&mut self, prim: &sdf::Path, name: &str, type_name: &str, values: Value) {
        if values.array_len() != Some(0) {
            let path = self.add_attribute(prim, name, type_name, values);
            self.set_field(&path, "interpolation", to_token("vertex"));
        }
    }

    pub fn connect_attribute(&mut self, path: &sdf::Path, source: sdf::Path) {
        self.set_field(path, FieldKey::ConnectionPaths, Value::PathListOp(ListOp::explicit([source])));
    }

    pub fn add_relationship(&mut self, prim: &sdf::Path, name: &str, target: sdf::Path) {
        let path = self.create_property(prim, name, SpecType::Relationship);
        self.set_field(&path, FieldKey::Variability, Variability::Uniform);
        self.set_field(&path, FieldKey::TargetPaths, Value::PathListOp(ListOp::explicit([target])));
    }

    pub fn bind_material(&mut self, prim: &sdf::Path, material: sdf::Path) {
        self.set_field(prim, "apiSchemas", Value::TokenListOp(ListOp::prepended([Token::from("MaterialBindingAPI")])));
        self.add_relationship(prim, "material:binding", material);
    }

    /// Sets the transform of `prim`. At each time of `motion`, that sample's transform is applied after it.
    pub fn set_transform(&mut self, prim: &sdf::Path, transform: &Matrix4<f64>, motion: &[(f64, Matrix4<f64>)]) {
        const OPERATION: &str = "xformOp:transform";
        if *transform == Matrix4::identity() && motion.is_empty() {
            return;
        }
        let path = self.add_attribute(prim, OPERATION, "matrix4d", to_matrix_value(transform));
        if !motion.is_empty() {
            let samples = motion.iter().map(|(time, sample)| (*time, to_matrix_value(&(sample * transform))));
            self.set_field(&path, FieldKey::TimeSamples, Value::TimeSamples(samples.collect()));
        }
        self.add_uniform_attribute(prim, "xformOpOrder", "token[]", Value::TokenVec(vec![OPERATION.into()]));
    }

    fn get_spec(&mut self, path: &sdf::Path) -> &mut SpecData {
        self.data.spec_mut(path).expect("the spec was created")
    }

    fn create_prim(&mut self, path: &sdf::Path, specifier: Specifier) {
        self.data.create_spec(path.clone(), SpecType::Prim).add(FieldKey::Specifier, specifier);
        let parent = path.parent().expect("a prim has a parent");
        self.append_child_name(&parent, ChildrenKey::PrimChildren, path.name().unwrap_or_default());
    }

    fn create_property(&mut self, prim: &sdf::Path, name: &str, spec_type: SpecType) -> sdf::Path {
        let path = prim.append_property(name).expect("the name is a constant");
        self.data.create_spec(path.clone(), spec_type);
        self.append_child_name(prim, ChildrenKey::PropertyChildren, name);
        path
    }

    fn append_child_name(&mut self, parent: &sdf::Path, key: ChildrenKey, name: &str) {
        let spec = self.get_spec(parent);
        match spec.get_mut(key.as_str()) {
            Some(Value::TokenVec(names)) => names.push(name.into()),
            _ => spec.add(key.as_str(), Value::TokenVec(vec![name.into()])),
        }
    }
}

/// Converts `name` to an ASCII identifier, which every version of USD accepts.
fn to_identifier(name: &str) -> String {
    let replace_invalid = |character: char| if character.is_ascii_alphanumeric() { character } else { '_' };
    let identifier: String = name.trim_start_matches('/').chars().take(MAX_NAME_LENGTH).map(replace_invalid).collect();
    if identifier.starts_with(|character: char| !character.is_ascii_digit()) {
        identifier
    } else {
        format!("_{identifier}")
    }
}
