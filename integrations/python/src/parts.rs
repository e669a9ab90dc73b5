//! Assembles a scene from arrays.

use std::collections::HashMap;

use nalgebra::Matrix4;
use pyo3::prelude::*;
use snowlay::io::limits;
use snowlay::scene::{self, Instance, Motion, Object, Pose, Scene, VertexAttribute};
use snowlay::{Message, Segment};

use crate::failure::{Failure, Outcome};
use crate::rows::Rows;
use crate::surface::Surface;

/// A mesh and its copies or its poses. Parts with one name make one object.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Part {
    name: String,
    vertices: Rows<f64, 3>,
    faces: Rows<i64, 3>,
    /// Row by row.
    transforms: Rows<f64, 16>,
    /// One for each transform if these are poses, or else empty.
    times: Rows<f64, 1>,
    attributes: Vec<(String, Rows<f32, 1>)>,
    uvs: Rows<f32, 2>,
    /// An index into the surfaces.
    surface: Option<usize>,
}

impl Part {
    fn check(&self) -> Outcome<()> {
        let vertex_count = self.vertices.0.len();
        let create_error = |subject: &str, predicate: String| {
            let owner =
                (!self.name.is_empty()).then(|| [Segment::Text(" of ".into()), Segment::Name(self.name.clone())]);
            let segments = [Segment::Text(subject.into())].into_iter().chain(owner.into_iter().flatten());
            Failure::refusal(segments.chain([Segment::Text(predicate)]).collect::<Message>())
        };
        if let Some(index) = self.faces.0.as_flattened().iter().find(|&index| !(0..vertex_count as i64).contains(index))
        {
            return Err(create_error(
                "a face",
                format!(" has the index {index}, but there are {vertex_count} vertices"),
            ));
        }
        let mut numbers = self.vertices.0.as_flattened().iter().chain(self.transforms.0.as_flattened());
        match numbers.find(|number| !number.is_finite()) {
            Some(number) => Err(create_error("a vertex or transform", format!(" is {number}"))),
            None => Ok(()),
        }
    }

    /// The number of copies in the scene. A moving part stands in its first pose.
    fn count_copies(&self) -> usize {
        if self.times.0.is_empty() { self.transforms.0.len() } else { 1 }
    }

    fn iter_transforms(&self) -> impl Iterator<Item = Matrix4<f64>> {
        self.transforms.0.iter().map(|rows| Matrix4::from_row_slice(rows))
    }

    fn build_motion(&self, object: usize) -> Motion {
        let triangles = self.faces.0.iter().map(|face| face.map(|index| self.vertices.0[index as usize])).collect();
        let poses =
            self.times.0.iter().zip(self.iter_transforms()).map(|(&[time], transform)| Pose { time, transform });
        Motion { object, triangles, poses: poses.collect() }
    }

    /// Appends the attributes of the vertices from `first_vertex`. They are NaN on the preceding ones that lack them.
    fn append_attributes(&self, first_vertex: usize, attributes: &mut Vec<VertexAttribute>) {
        for (name, Rows(values)) in &self.attributes {
            let index = attributes.iter().position(|attribute| attribute.name == *name).unwrap_or_else(|| {
                attributes.push(VertexAttribute { name: name.clone(), values: Vec::new() });
                attributes.len() - 1
            });
            attributes[index].values.resize(first_vertex, f32::NAN);
            attributes[index].values.extend(values.as_flattened());
        }
    }

    /// Stores the mesh once, and adds a placement, an instance and a part for each copy.
    fn add_to_scene(&self, mesh_id: usize, object: usize, has_uvs: bool, scene: &mut Scene) {
        let iter_transforms = || self.iter_transforms().take(self.count_copies());
        let Some(first_transform) = iter_transforms().next() else { return };
        let is_repeated = self.count_copies() > 1;
        let (first_vertex, first_triangle) = (scene.positions.len() as u32, scene.triangles.len());
        scene.positions.extend(
            self.vertices.0.iter().map(|&vertex| {
                if is_repeated { vertex } else { first_transform.transform_point(&vertex.into()).into() }
            }),
        );
        self.append_attributes(first_vertex as usize, &mut scene.attributes);
        if has_uvs {
            scene.uvs.extend(&self.uvs.0);
            scene.uvs.resize(scene.positions.len(), [0.0; 2]);
        }
        scene.triangles.extend(self.faces.0.iter().map(|face| face.map(|index| first_vertex + index as u32)));
        for transform in iter_transforms() {
            let stored_triangles = first_triangle..scene.triangles.len();
            let triangles = scene.add_placement(stored_triangles, is_repeated.then_some(transform), false);
            scene.instances.push(Instance { mesh_id, transform, parts: scene.parts.len()..scene.parts.len() + 1 });
            scene.parts.push(scene::Part { triangles, object, material: self.surface });
        }
    }
}

pub fn assemble(parts: &[Part], surfaces: Vec<Surface>) -> Outcome<Scene> {
    let total = |size: fn(&Part) -> usize| parts.iter().map(|part| size(part) * part.count_copies()).sum::<usize>();
    let (vertices, triangles) = (total(|part| part.vertices.0.len()), total(|part| part.faces.0.len()));
    for (quantity, count, limit) in
        [("triangles", triangles, limits::MAX_TRIANGLES), ("vertices", vertices, limits::MAX_VERTICES)]
    {
        if count > limit {
            return Err(snowlay::io::Cause::TooLarge { quantity, count, limit }.into());
        }
    }
    let mut scene = Scene {
        materials: surfaces.into_iter().map(Surface::into_material).collect::<Outcome<_>>()?,
        ..Scene::default()
    };
    let (has_uvs, mut objects) = (parts.iter().any(|part| !part.uvs.0.is_empty()), HashMap::new());
    for (mesh_id, part) in parts.iter().enumerate().filter(|(_, part)| !part.faces.0.is_empty()) {
        part.check()?;
        let object = *objects.entry(&part.name).or_insert_with(|| {
            scene.objects.push(Object { name: part.name.clone(), ..Object::default() });
            scene.objects.len() - 1
        });
        let is_moving = !part.times.0.is_empty();
        // The further shapes of a deforming stamp exist only in its motions.
        if !is_moving || scene.motions.last().is_none_or(|motion| motion.object != object) {
            part.add_to_scene(mesh_id, object, has_uvs, &mut scene);
        }
        scene.motions.extend(is_moving.then(|| part.build_motion(object)));
    }
    scene.attributes.iter_mut().for_each(|attribute| attribute.values.resize(scene.positions.len(), f32::NAN));
    if scene.placements.iter().all(|placement| placement.transform.is_none()) {
        scene.placements.clear();
    }
    Ok(scene)
}
