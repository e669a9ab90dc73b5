//! Composes a stage, and converts what a final render shows at its start time to a model.

use std::path::{Path, PathBuf};

use openusd::ar::{CacheScope, ResolvedPath, Resolver};
use openusd::pcp::CompositionDiagnostic;
use openusd::sdf::{self, Value};
use openusd::usd::{Stage, TimeCode};

use super::animation::sample_transform;
use super::context::{Context, ReadError, ReadResult, describe_error, format_prim, summarize_error};
use super::hierarchy::{Leaf, PlacedLeaf};
use super::mesh_reader::ControlMesh;
use super::resolver::SafeResolver;
use super::size_check::check_stage_size;
use super::source::Source;
use super::tessellation::tessellate_meshes;
use super::traversal::Traversal;
use crate::io::assets::AssetLoader;
use crate::io::error::{Cause, ParseError};
use crate::io::model::Model;
use crate::io::model_assembly::{MeshObject, assemble_model};
use crate::io::pbr_material::PbrMaterial;
use crate::scene::{Camera, Object};

/// The stack of the thread that composes a stage, in bytes. Composition recurses for each level of prims.
const STACK_SIZE: usize = 256 << 20;
const STAGE_LOCATION: &str = "the stage";

/// All that is kept of a stage, which itself cannot leave its thread.
struct StageContent {
    source: Source,
    meshes: Vec<ControlMesh>,
    objects: Vec<MeshObject>,
    materials: Vec<PbrMaterial>,
    cameras: Vec<Camera>,
}

/// `path` is canonical.
pub(in crate::io) fn read_usd(
    path: PathBuf,
    assets: &mut AssetLoader,
    keep_snow: bool,
    attribute_names: &[String],
) -> Result<(Model, Source), ParseError> {
    let (thread_assets, attribute_names) = (assets.clone(), attribute_names.to_vec());
    let thread = std::thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(move || read_stage(path, thread_assets, keep_snow, attribute_names));
    let result = thread.map_err(|error| Cause::malformed(error).at(STAGE_LOCATION))?.join();
    let (content, used_assets) = result
        .map_err(|_| Cause::malformed("the openusd library failed on it; it may be damaged").at(STAGE_LOCATION))??;
    *assets = used_assets;
    // A file is resolved many times, in an order that depends on the library. The root layer stays first.
    assets.referenced_paths[1..].sort_unstable();
    assets.referenced_paths.dedup();
    let meshes = tessellate_meshes(content.meshes, &content.objects, content.source.frame.unit, &mut assets.warnings)?;
    let mut model = assemble_model(&meshes, content.objects, content.materials)?;
    model.scene.cameras = content.cameras;
    Ok((model, content.source))
}

fn read_stage(
    path: PathBuf,
    assets: AssetLoader,
    keep_snow: bool,
    attribute_names: Vec<String>,
) -> Result<(StageContent, AssetLoader), ParseError> {
    // Within this scope, each package is opened once.
    let _cache_scope = CacheScope::begin();
    let resolver = SafeResolver::new(assets, path.clone());
    let builder = Stage::builder().resolver(resolver.clone()).schema_registry(openusd_schemas::schema_registry());
    let stage = builder.open(&path.to_string_lossy()).map_err(|error| {
        Cause::malformed(format_args!("it is truncated, damaged or not USD ({})", describe_error(&error)))
            .at("the file")
    })?;
    let time =
        if stage.has_authored_time_code_range() { TimeCode::new(stage.start_time_code()) } else { TimeCode::EARLIEST };
    let context = Context { stage, resolver, time, attribute_names };
    let result = read_content(&context, path, keep_snow);
    // A failed arc may be the reason for any other error.
    check_composition(&context)?;
    let content = result.map_err(|error| match error {
        ReadError::Unlocated(cause) => cause.at(STAGE_LOCATION),
        ReadError::Located(error) => error,
    })?;
    protect_unread_assets(&context);
    Ok((content, context.resolver.assets.borrow().clone()))
}

fn read_content(context: &Context, path: PathBuf, keep_snow: bool) -> ReadResult<StageContent> {
    let root = context.stage.prim(sdf::Path::abs_root())?;
    check_stage_size(context, &root)?;
    let mut source = Source::new(context, path, &root, keep_snow)?;
    let mut traversal = Traversal::new(context, &source.removed_paths);
    let leaves = traversal.read_stage(&root)?.list_leaves();
    let Traversal { materials, meshes, has_point_instancer, .. } = traversal;
    source.has_point_instancer = has_point_instancer;

    let animated_count = leaves.iter().filter(|leaf| leaf.is_animated).count();
    let (mut objects, mut cameras) = (Vec::new(), Vec::new());
    for PlacedLeaf { path, leaf, transforms, is_animated } in leaves {
        let samples = if is_animated { sample_transform(context, &path, animated_count)? } else { Vec::new() };
        let groups: Vec<String> = path.split('/').skip(1).map(str::to_owned).collect();
        match leaf {
            Leaf::Mesh { index } => {
                if let Some(inverse) = transforms[0].try_inverse().filter(|_| is_animated) {
                    source.motions.insert(
                        objects.len(),
                        samples.into_iter().map(|(time, transform)| (time, transform * inverse)).collect(),
                    );
                }
                objects.push(MeshObject {
                    object: Object { name: path, node: None, groups },
                    mesh_index: index,
                    transforms,
                });
            }
            Leaf::Camera { vertical_field_of_view } => cameras.push(Camera {
                name: path,
                projection_name: groups.last().cloned().unwrap_or_default(),
                transform: transforms[0],
                vertical_field_of_view,
                path: samples.iter().map(|(_, transform)| transform.column(3).xyz().into()).collect(),
            }),
        }
    }
    Ok(StageContent { source, meshes, objects, materials: materials.materials, cameras })
}

/// Fails on the first arc that could not be composed. A defect of a single property is a warning.
fn check_composition(context: &Context) -> Result<(), ParseError> {
    use CompositionDiagnostic::*;
    for diagnostic in context.stage.composition_errors() {
        let format_layer =
            |identifier: &str| format!("layer \"{}\"", Path::new(identifier).file_name().unwrap_or_default().display());
        let describe_damage = |name: &str, reason: &str| Cause::Asset {
            name: name.to_owned(),
            reason: Box::new(format!("is truncated, damaged or not USD ({})", summarize_error(reason)).into()),
        };
        return Err(match &diagnostic {
            InvalidExternalTargetPath { .. } | InvalidInstanceTargetPath { .. } | InconsistentPropertyType { .. } => {
                context.resolver.assets.borrow_mut().warnings.push(format!("skipped an opinion: {diagnostic}").into());
                continue;
            }
            UnresolvedLayer { asset_path, site_path, .. } => {
                context.resolver.explain_refusal(asset_path).at(format_prim(site_path))
            }
            UnresolvedSublayer { asset_path, introduced_by } => {
                context.resolver.explain_refusal(asset_path).at(format_layer(introduced_by))
            }
            MalformedLayer { asset_path, site_path, reason, .. } => {
                describe_damage(asset_path, reason).at(format_prim(site_path))
            }
            MalformedSublayer { asset_path, introduced_by, reason } => {
                describe_damage(asset_path, reason).at(format_layer(introduced_by))
            }
            ArcCycle(chain) => {
                Cause::malformed("its references, payloads or inherits lead back to it, so they form a cycle")
                    .at(format_prim(&chain.composing))
            }
            SublayerCycle { seen_layer, .. } => {
                Cause::malformed("it is its own sublayer, so the sublayers form a cycle").at(format_layer(seen_layer))
            }
            _ => Cause::malformed(diagnostic).at(STAGE_LOCATION),
        });
    }
    Ok(())
}

/// Resolves every file that a loaded layer names, in any variant or shader, so that no output replaces one.
fn protect_unread_assets(context: &Context) {
    for layer in context.stage.layer_identifiers().iter().filter_map(|identifier| context.stage.layer(identifier)) {
        let (data, mut names) = (layer.data(), Vec::new());
        for path in data.spec_paths() {
            let get_field = |field| data.try_field(&path, field).ok().flatten();
            let is_asset =
                matches!(get_field("typeName").as_deref(), Some(Value::Token(name)) if name.starts_with("asset"));
            for value in
                ["references", "payload"].into_iter().chain(is_asset.then_some("default")).filter_map(get_field)
            {
                match &*value {
                    Value::ReferenceListOp(list) => names.extend(list.iter().map(|item| item.asset_path.clone())),
                    Value::PayloadListOp(list) => names.extend(list.iter().map(|item| item.asset_path.clone())),
                    Value::AssetPath(asset) => names.push(asset.authored_path.clone()),
                    Value::AssetPathVec(assets) => names.extend(assets.iter().map(|asset| asset.authored_path.clone())),
                    _ => {}
                }
            }
        }
        names.sort_unstable();
        names.dedup();
        let anchor = ResolvedPath::new(layer.identifier());
        for name in names.iter().filter(|name| !name.is_empty()) {
            context.resolver.resolve(&context.resolver.create_identifier(name, Some(&anchor)));
        }
    }
}
