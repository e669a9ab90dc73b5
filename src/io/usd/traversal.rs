//! Walks the prims that a final render shows, and reads the prototype of instances once.

use std::rc::Rc;

use openusd::sdf::{self, Specifier};
use openusd::usd::Prim;
use openusd_schemas::geom::XformQuery;
use rustc_hash::FxHashMap;

use super::context::{Context, ReadResult, get_shared_path, to_matrix};
use super::hierarchy::{Content, Group, Item, Leaf, Placement};
use super::material_reader::{MaterialReader, find_bound_material};
use super::mesh_reader::{ControlMesh, read_mesh};
use super::point_instancer::read_instance_transforms;
use crate::io::error::Cause;
use crate::io::limits::{self, GeometryTotals};

/// What a prim inherits from its ancestors within a group.
#[derive(Clone, Copy)]
struct Inherited {
    placement: Placement,
    /// Whether its purpose is `default` or `render`.
    is_rendered: bool,
    /// The length of the path of the group's root.
    root_path_length: usize,
    depth: usize,
}

/// A prototype's path, and what its meshes inherit from an instance: a material and `Inherited::is_rendered`.
type PrototypeKey = (sdf::Path, Option<sdf::Path>, bool);

pub(super) struct Traversal<'a> {
    context: &'a Context,
    /// The prims that are skipped with their descendants.
    excluded_paths: &'a [sdf::Path],
    pub materials: MaterialReader,
    pub meshes: Vec<ControlMesh>,
    pub has_point_instancer: bool,
    /// `None` while the prototype is being read.
    prototypes: FxHashMap<PrototypeKey, Option<Rc<Group>>>,
    /// The totals of `meshes`, which bound the work before any group is complete.
    stored_totals: GeometryTotals,
}

impl<'a> Traversal<'a> {
    pub fn new(context: &'a Context, excluded_paths: &'a [sdf::Path]) -> Self {
        Self {
            context,
            excluded_paths,
            materials: MaterialReader::default(),
            meshes: Vec::new(),
            has_point_instancer: false,
            prototypes: FxHashMap::default(),
            stored_totals: GeometryTotals::default(),
        }
    }

    pub fn read_stage(&mut self, root: &Prim) -> ReadResult<Group> {
        let mut group = Group::default();
        let inherited = Inherited { placement: Placement::IDENTITY, is_rendered: true, root_path_length: 0, depth: 0 };
        self.visit_children(root, inherited, &mut group)?;
        Ok(group)
    }

    fn visit_children(&mut self, prim: &Prim, inherited: Inherited, group: &mut Group) -> ReadResult<()> {
        for child in prim.children()? {
            if child.specifier()? == Some(Specifier::Def) && !self.excluded_paths.contains(child.path()) {
                self.visit_prim(&child, inherited, group).map_err(|error| error.locate(child.path()))?;
            }
        }
        Ok(())
    }

    fn visit_prim(&mut self, prim: &Prim, mut inherited: Inherited, group: &mut Group) -> ReadResult<()> {
        let context = self.context;
        let type_name = prim.type_name()?.map(String::from).unwrap_or_default();
        let is_camera = type_name == "Camera";
        if type_name == "Material" || !prim.is_active()? || !is_camera && context.is_invisible(prim)? {
            return Ok(());
        }
        inherited.depth += 1;
        limits::check_count("levels of prims", inherited.depth, limits::MAX_PRIM_DEPTH)?;
        inherited.is_rendered = context.has_render_purpose(prim)?.unwrap_or(inherited.is_rendered);
        let query = XformQuery::for_prim(prim)?;
        inherited.placement = inherited.placement.append(&Placement {
            transform: to_matrix(query.local_transformation(context.time)?),
            is_absolute: query.resets_xform_stack(),
            is_animated: query.transform_might_be_time_varying()?,
        });
        let create_item = |suffix: &str, content| Item {
            relative_path: format!("{}{suffix}", &prim.path().as_str()[inherited.root_path_length..]),
            placement: inherited.placement,
            content,
        };

        if type_name == "PointInstancer" {
            self.has_point_instancer = true;
            let paths = prim.relationship("prototypes").forwarded_targets()?;
            let transforms = read_instance_transforms(context, prim, paths.len())?;
            for (path, transforms) in paths.iter().zip(transforms).filter(|(_, transforms)| !transforms.is_empty()) {
                let prototype = self.read_point_prototype(path, inherited)?;
                let suffix = format!("/{}", path.name().unwrap_or_default());
                group.push(create_item(&suffix, Content::Points(prototype, transforms)), GeometryTotals::default())?;
            }
            // Its descendants are drawn only as prototypes.
            return Ok(());
        }
        let leaf = match is_camera {
            true => {
                Some((read_camera(context, prim)?, GeometryTotals { primitive_count: 1, ..GeometryTotals::default() }))
            }
            false if inherited.is_rendered && prim.is_a("Gprim")? => self.read_geometry(prim, &type_name)?,
            false => None,
        };
        if let Some((leaf, totals)) = leaf {
            group.push(create_item("", Content::Leaf(leaf)), totals)?;
        }
        let Some(prototype_path) = prim.prototype()? else { return self.visit_children(prim, inherited, group) };
        // The first instance is read through its proxies, which inherit its bindings.
        let prototype = self.read_prototype(prototype_path, prim, inherited, Self::visit_children)?;
        Ok(group.push(create_item("", Content::Instance(prototype)), GeometryTotals::default())?)
    }

    fn read_geometry(&mut self, prim: &Prim, type_name: &str) -> ReadResult<Option<(Leaf, GeometryTotals)>> {
        let Some(mesh) = read_mesh(self.context, &mut self.materials, prim, type_name)? else {
            self.context.warn(prim, format_args!("{type_name} is not a mesh, so it neither holds nor stops snow"));
            return Ok(None);
        };
        let totals = GeometryTotals {
            triangle_count: mesh.polygons.count_triangles(),
            vertex_count: mesh.polygons.positions.len(),
            primitive_count: 1,
        };
        self.stored_totals.add_copies(totals, 1)?;
        self.meshes.push(mesh);
        Ok(Some((Leaf::Mesh { index: self.meshes.len() - 1 }, totals)))
    }

    fn read_point_prototype(&mut self, path: &sdf::Path, inherited: Inherited) -> ReadResult<Rc<Group>> {
        let root = self.context.stage.prim(path)?;
        if !root.is_valid()? {
            return Err(Cause::malformed(format_args!("its prototype <{path}> does not exist")).into());
        }
        self.read_prototype(get_shared_path(&root)?, &root, inherited, |traversal, root, inherited, group| {
            Ok(traversal.visit_prim(root, inherited, group).map_err(|error| error.locate(root.path()))?)
        })
    }

    /// Returns the group of the prototype at `path`. On first use, `visit` fills it from `root`.
    fn read_prototype(
        &mut self,
        path: sdf::Path,
        root: &Prim,
        inherited: Inherited,
        visit: fn(&mut Self, &Prim, Inherited, &mut Group) -> ReadResult<()>,
    ) -> ReadResult<Rc<Group>> {
        let material_path = find_bound_material(self.context, root)?.as_ref().map(get_shared_path).transpose()?;
        let key = (path, material_path, inherited.is_rendered);
        if let Some(prototype) = self.prototypes.get(&key) {
            let create_error = || {
                Cause::malformed(format_args!(
                    "its prototype <{}> contains it, so the instances form a cycle",
                    root.path()
                ))
            };
            return Ok(prototype.clone().ok_or_else(create_error)?);
        }
        self.prototypes.insert(key.clone(), None);
        let mut group = Group::default();
        visit(
            self,
            root,
            Inherited { placement: Placement::IDENTITY, root_path_length: root.path().as_str().len(), ..inherited },
            &mut group,
        )?;
        let group = Rc::new(group);
        self.prototypes.insert(key, Some(Rc::clone(&group)));
        Ok(group)
    }
}

fn read_camera(context: &Context, prim: &Prim) -> ReadResult<Leaf> {
    let (aperture, focal_length) =
        (context.get_number(prim, "verticalAperture")?, context.get_number(prim, "focalLength")?);
    let is_perspective = context.get_token(prim, "projection")? == "perspective";
    let tangent = aperture.zip(focal_length).map(|(aperture, focal_length)| aperture / (2.0 * focal_length));
    let tangent = tangent.filter(|tangent| is_perspective && tangent.is_normal() && *tangent > 0.0);
    Ok(Leaf::Camera { vertical_field_of_view: tangent.map(|tangent| 2.0 * tangent.atan()) })
}
