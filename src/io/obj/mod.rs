//! Wavefront OBJ and its MTL material libraries.
//!
//! `tobj` parses the material statements. The geometry is parsed here: in parallel, with line numbers in errors, and
//! with the many forms of vertices and faces that `tobj` rejects or misreads.

mod chunk;
mod lines;
mod mtl_conversion;
mod mtl_library;
mod mtl_material;
mod mtl_statement;
mod parts;
mod read;
mod smoothing;
mod statements;
mod vertices;
mod write;

pub(super) use read::{Source, read_obj};
pub(super) use write::Writer;

/// Starts the comment near the top of a file that holds its terrain metadata.
const LABEL_PREFIX: &str = "# snowlay: terrain ";
/// The comments around the added meshes, by which a later run finds them.
const ADDED_BEGIN_MARKER: &str = "# snowlay: added meshes begin";
const ADDED_END_MARKER: &str = "# snowlay: added meshes end";
/// Starts the comment that holds the note of an added mesh.
const NOTE_PREFIX: &str = "# snowlay: note ";
