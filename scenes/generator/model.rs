//! A model under construction, and its OBJ text.

use glam::{Affine3A, Vec3};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use crate::palette::Material;

/// Whether importers should blend normals across a face's edges.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shading {
    Flat,
    Smooth,
}

struct Face {
    material: Material,
    shading: Shading,
    corners: Vec<usize>,
}

struct Object {
    name: String,
    positions: Vec<Vec3>,
    faces: Vec<Face>,
}

/// Named objects, with the transform and the random number generator for the next shape.
pub struct Model {
    finished_objects: Vec<Object>,
    current_object: Object,
    transform: Affine3A,
    random: Pcg32,
}

impl Object {
    fn new(name: &str) -> Self {
        Self { name: name.to_owned(), positions: Vec::new(), faces: Vec::new() }
    }
}

impl Model {
    /// Creates an empty model whose first object is called `name`.
    pub fn new(name: &str) -> Self {
        let random = Pcg32::seed_from_u64(0);
        Self { finished_objects: Vec::new(), current_object: Object::new(name), transform: Affine3A::IDENTITY, random }
    }

    /// Starts an object. Its name seeds the generator, so that editing one object does not change the others.
    pub fn begin_object(&mut self, name: &str) {
        self.finished_objects.push(std::mem::replace(&mut self.current_object, Object::new(name)));
        let seed = name.bytes().fold(0_u64, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
        self.random = Pcg32::seed_from_u64(seed);
    }

    /// Runs `build` in a local frame.
    pub fn with_transform(&mut self, transform: Affine3A, build: impl FnOnce(&mut Self)) {
        let parent_transform = self.transform;
        self.transform = parent_transform * transform;
        build(self);
        self.transform = parent_transform;
    }

    /// Returns a random number from `low` to `high`.
    pub fn sample_range(&mut self, low: f32, high: f32) -> f32 {
        self.random.random_range(low..=high)
    }

    /// Returns a random offset of up to `max_offset` along each axis.
    pub fn sample_offset(&mut self, max_offset: f32) -> Vec3 {
        Vec3::from_array([(); 3].map(|()| self.sample_range(-max_offset, max_offset)))
    }

    /// Returns a random element of `materials`.
    pub fn choose_material(&mut self, materials: &[Material]) -> Material {
        materials[self.random.random_range(0..materials.len())]
    }

    /// Adds a vertex in the local frame and returns its index.
    pub fn add_vertex(&mut self, position: Vec3) -> usize {
        self.current_object.positions.push(self.transform.transform_point3(position));
        self.current_object.positions.len() - 1
    }

    /// Adds vertices in the local frame and returns their indices.
    pub fn add_vertices(&mut self, positions: impl IntoIterator<Item = Vec3>) -> Vec<usize> {
        positions.into_iter().map(|position| self.add_vertex(position)).collect()
    }

    /// Adds a polygon, anticlockwise from outside.
    pub fn add_face(&mut self, corners: impl IntoIterator<Item = usize>, material: Material, shading: Shading) {
        self.current_object.faces.push(Face { material, shading, corners: corners.into_iter().collect() });
    }

    /// Returns the OBJ text, with positions rounded to millimetres.
    pub fn to_obj(&self, library: &str) -> String {
        let mut lines = vec!["# Made by scenes/generator. Metres, Y up.".to_owned(), format!("mtllib {library}")];
        let mut first_index = 1;
        for object in
            self.finished_objects.iter().chain([&self.current_object]).filter(|object| !object.faces.is_empty())
        {
            lines.push(format!("o {}", object.name));
            lines.extend(object.positions.iter().map(|position| {
                // Adding zero turns -0 into 0.
                let [x, y, z] = position.to_array().map(|metres| (metres * 1000.0).round() / 1000.0 + 0.0);
                format!("v {x} {y} {z}")
            }));
            let get_style = |face: &Face| (face.material.name, face.shading);
            let mut faces: Vec<&Face> = object.faces.iter().collect();
            faces.sort_by_key(|face| get_style(face));
            for run in faces.chunk_by(|a, b| get_style(a) == get_style(b)) {
                lines.push(format!("usemtl {}", run[0].material.name));
                lines.push(if run[0].shading == Shading::Smooth { "s 1" } else { "s off" }.to_owned());
                lines.extend(run.iter().map(|face| {
                    face.corners.iter().fold("f".to_owned(), |line, corner| format!("{line} {}", corner + first_index))
                }));
            }
            first_index += object.positions.len();
        }
        lines.join("\n") + "\n"
    }
}
