//! Limits on the sizes that a file declares, so that a small file cannot exhaust memory or time.

use super::error::Cause;

/// The maximum number of triangles in a scene, with every instance expanded.
pub const MAX_TRIANGLES: usize = 50_000_000;
/// The maximum number of vertices in a glTF, USD or FBX scene, with every instance expanded.
pub const MAX_VERTICES: usize = 50_000_000;
/// The maximum number of bytes that a glTF file's compressed, sparse and repeated data may expand to. An FBX
/// file may expand to this many, plus 32 times its size.
pub const MAX_DECODED_BYTES: usize = 1 << 30;
/// The maximum number of bytes of one decoded image. A larger one is copied without being decoded.
pub const MAX_IMAGE_BYTES: u64 = 512 << 20;
/// The maximum depth of glTF and FBX nodes.
pub const MAX_NODE_DEPTH: usize = 1024;
/// The maximum number of primitives, which are the triangles of a mesh that share a material, counting every instance.
pub const MAX_PARTS: usize = 4_000_000;
/// The maximum number of prims of a USD stage, counting those of a prototype once.
pub const MAX_PRIMS: usize = 2_000_000;
/// The maximum depth of USD prims. The time to compose a chain of prims is cubic in its length.
pub const MAX_PRIM_DEPTH: usize = 256;
/// The maximum number of elements of a glTF accessor that has no buffer view, and so occupies no bytes of its file.
pub const MAX_IMPLICIT_ELEMENTS: usize = 10_000_000;
/// The maximum number of morph targets of one mesh whose default weight is not zero.
pub const MAX_MORPH_TARGETS: usize = 256;
/// The maximum number of sets of four joints that move one vertex.
pub const MAX_JOINT_SETS: usize = 16;
/// The maximum number of corners of one polygon. Triangulation is quadratic at worst.
pub const MAX_POLYGON_CORNERS: usize = 100_000;
/// The maximum magnitude of a coordinate, at which areas still fit single precision.
pub const MAX_COORDINATE: f64 = 1e18;

/// Running totals that are checked against the limits.
#[derive(Clone, Copy, Default)]
pub(super) struct GeometryTotals {
    pub triangle_count: usize,
    pub vertex_count: usize,
    pub primitive_count: usize,
}

impl GeometryTotals {
    /// Adds `copy_count` copies of a primitive.
    pub fn add_primitive(
        &mut self,
        [triangle_count, vertex_count]: [usize; 2],
        copy_count: usize,
    ) -> Result<(), Cause> {
        self.add_copies(Self { triangle_count, vertex_count, primitive_count: 1 }, copy_count)
    }

    pub fn add_copies(&mut self, other: Self, copy_count: usize) -> Result<(), Cause> {
        let counters = [
            (&mut self.triangle_count, other.triangle_count, "triangles after instancing", MAX_TRIANGLES),
            (&mut self.vertex_count, other.vertex_count, "vertices after instancing", MAX_VERTICES),
            (&mut self.primitive_count, other.primitive_count, "primitives after instancing", MAX_PARTS),
        ];
        for (total, count, quantity, limit) in counters {
            *total = total.saturating_add(count.saturating_mul(copy_count));
            check_count(quantity, *total, limit)?;
        }
        Ok(())
    }
}

pub(super) fn check_count(quantity: &'static str, count: usize, limit: usize) -> Result<(), Cause> {
    if count > limit { Err(Cause::TooLarge { quantity, count, limit }) } else { Ok(()) }
}

#[inline]
pub(super) fn check_position(position: [f64; 3]) -> Result<[f64; 3], Cause> {
    match position.into_iter().find(|coordinate| !(..=MAX_COORDINATE).contains(&coordinate.abs())) {
        Some(coordinate) => Err(Cause::InvalidCoordinate(coordinate)),
        None => Ok(position),
    }
}

/// Allocates `length` zeros. A failed allocation is an error, and does not abort the process.
pub(super) fn allocate_zeroed<T: bytemuck::Zeroable>(length: usize) -> Result<Vec<T>, Cause> {
    bytemuck::allocation::try_zeroed_vec(length).map_err(|()| {
        Cause::malformed(format_args!("there is no memory for {} bytes", length.saturating_mul(size_of::<T>())))
    })
}
