//! What an output layer must know about the stage that it sublayers.

use std::path::{Path, PathBuf};

use nalgebra::Matrix4;
use openusd::sdf::{self, Value};
use openusd::usd::Prim;
use openusd_schemas::geom::XformQuery;
use rustc_hash::FxHashMap;

use super::animation::TransformSamples;
use super::context::{Context, ReadResult, to_matrix};
use crate::io::error::{Cause, ParseError};
use crate::io::staged_file::{get_directory, resolve_links};
use crate::scene::{Frame, Up};

/// The key, in the `customData` of the prim that holds the added meshes, of their note. It marks that prim.
pub(super) const MARKER_KEY: &str = "snowlay";
/// The key, in `customLayerData`, of the terrain metadata.
pub(super) const LABEL_KEY: &str = "snowlayLabel";
/// The length of a unit in a stage that declares none, in metres.
const DEFAULT_UNIT: f64 = 0.01;
/// The metadata that describes one layer, and that an output layer therefore does not copy.
const LAYER_FIELDS: [&str; 7] =
    ["primChildren", "primOrder", "subLayers", "subLayerOffsets", "layerRelocates", "comment", "documentation"];

pub(in crate::io) struct Source {
    /// The canonical path of the root layer.
    path: PathBuf,
    /// The stage's metadata, which only a root layer can give.
    pub(super) metadata: Vec<(String, Value)>,
    pub frame: Frame,
    /// The default prim and its transform, if added meshes can be its descendants, so that references include them.
    pub(super) parent: Option<(sdf::Path, Matrix4<f64>)>,
    /// The paths of the root prims, and of the children of the default prim.
    pub(super) used_paths: Vec<sdf::Path>,
    /// The prims of previous runs that are not part of the scene.
    pub(super) removed_paths: Vec<sdf::Path>,
    /// For each animated object, its transform relative to the one that was read.
    pub(super) motions: FxHashMap<usize, TransformSamples>,
    pub has_point_instancer: bool,
    pub note: Option<String>,
    pub label: Option<String>,
}

impl Source {
    pub(super) fn new(context: &Context, path: PathBuf, root: &Prim, keep_snow: bool) -> ReadResult<Self> {
        let stage = &context.stage;
        let mut metadata = Vec::new();
        let mut fields = stage.root_layer().data().list_fields(root.path()).unwrap_or_default();
        fields.sort();
        for field in fields.into_iter().filter(|field| !LAYER_FIELDS.contains(&field.as_str())) {
            metadata.extend(stage.stage_metadata(&field)?.map(|value| (field, value)));
        }
        let frame = read_frame(context)?;

        let mut prims = root.children()?;
        // A valid stage has a default prim, so the output names one if the input does not.
        let default_prim = match stage.default_prim() {
            Some(name) => prims.iter().find(|prim| prim.path().name() == Some(&name)).cloned(),
            None => prims
                .iter()
                .find(|prim| prim.is_defined().unwrap_or(false) && !prim.is_abstract().unwrap_or(true))
                .cloned()
                .inspect(|prim| {
                    metadata
                        .push(("defaultPrim".to_owned(), Value::Token(prim.path().name().unwrap_or_default().into())));
                }),
        };
        let mut parent = None;
        if let Some(prim) = default_prim {
            prims.extend(prim.children()?);
            parent = find_parent_transform(context, &prim)?.map(|transform| (prim.path().clone(), transform));
        }
        let (mut removed_paths, mut note) = (Vec::new(), None);
        for prim in &prims {
            if let Some(text) = get_text_entry(prim.custom_data()?, MARKER_KEY)
                && prim.is_active()?
            {
                removed_paths.extend((!keep_snow).then(|| prim.path().clone()));
                note = Some(text).filter(|text| !text.is_empty()).or(note);
            }
        }
        Ok(Self {
            path,
            metadata,
            frame,
            parent,
            used_paths: prims.iter().map(|prim| prim.path().clone()).collect(),
            removed_paths,
            motions: FxHashMap::default(),
            has_point_instancer: false,
            note,
            label: get_text_entry(stage.custom_layer_data()?, LABEL_KEY),
        })
    }

    /// Returns the asset path by which a layer at `output_path` names the stage.
    pub fn format_sublayer_path(&self, output_path: &Path) -> Result<String, ParseError> {
        let directory = resolve_links(get_directory(output_path));
        let path = pathdiff::diff_paths(&self.path, directory).unwrap_or_else(|| self.path.clone());
        let text = path.to_str().map(|text| text.replace(std::path::MAIN_SEPARATOR, "/"));
        match text.filter(|text| {
            !text.contains("@@@") && !text.contains(|character: char| character.is_control() || character == '\\')
        }) {
            // Without a leading dot, a relative path is searched for in other directories too.
            Some(text) if path.is_relative() && !text.starts_with("../") => Ok(format!("./{text}")),
            Some(text) => Ok(text),
            None => Err(Cause::malformed(
                "the input's path has characters that an asset path cannot hold; rename the input",
            )
            .at("subLayers")),
        }
    }
}

fn read_frame(context: &Context) -> ReadResult<Frame> {
    let unit =
        context.stage.stage_metadata("metersPerUnit")?.map_or(Ok(DEFAULT_UNIT), Value::cast::<f64>).unwrap_or(f64::NAN);
    if !(unit.is_normal() && unit > 0.0) {
        return Err(Cause::malformed(format_args!("metersPerUnit is {unit}, but must be a positive number")).into());
    }
    let up = match context.stage.stage_metadata("upAxis")?.and_then(|value| value.cast::<String>().ok()).as_deref() {
        None | Some("Y") => Up::Y,
        Some("Z") => Up::Z,
        Some(axis) => {
            return Err(Cause::malformed(format_args!("upAxis is \"{axis}\", but must be \"Y\" or \"Z\"")).into());
        }
    };
    Ok(Frame { unit, up })
}

/// Returns the transform of the root prim `prim`, if it is a static group that would show a new child unchanged.
fn find_parent_transform(context: &Context, prim: &Prim) -> ReadResult<Option<Matrix4<f64>>> {
    let query = XformQuery::for_prim(prim)?;
    let transform = to_matrix(query.local_transformation(context.time)?);
    let binding_strength = prim.relationship("material:binding").get_metadata::<Value>("bindMaterialAs")?;
    let is_suitable = prim.type_name()?.is_none_or(|name| ["", "Xform", "Scope"].contains(&name.as_str()))
        && prim.specifier()? == Some(sdf::Specifier::Def)
        && prim.is_active()?
        && !prim.is_instance()?
        && !context.is_invisible(prim)?
        && context.has_render_purpose(prim)? != Some(false)
        && binding_strength != Some(Value::Token("strongerThanDescendants".into()))
        && !query.transform_might_be_time_varying()?
        && transform.is_invertible();
    Ok(is_suitable.then_some(transform))
}

fn get_text_entry(dictionary: Option<Value>, key: &str) -> Option<String> {
    let Value::Dictionary(mut entries) = dictionary? else { return None };
    entries.remove(key)?.get()
}
