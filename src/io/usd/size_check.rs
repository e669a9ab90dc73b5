//! Measures a stage without composing every prim, since nested references multiply prims exponentially.

use openusd::sdf::{self, ChildrenKey, Specifier};
use openusd::usd::Prim;
use rustc_hash::FxHashMap;

use super::context::{Context, ReadResult};
use super::shapes::build_shape;
use crate::io::limits;

/// Fails if the stage below `root` exceeds the limit on prims, on their depth or on triangles.
pub(super) fn check_stage_size(context: &Context, root: &Prim) -> ReadResult<()> {
    let mut counter =
        Counter { context, descendant_sizes: FxHashMap::default(), shape_triangle_counts: FxHashMap::default() };
    let size = counter.measure_descendants(root, 0)?;
    Ok(limits::check_count("triangles after instancing", size.triangle_count, limits::MAX_TRIANGLES)?)
}

#[derive(Clone, Copy, Default)]
struct Size {
    /// It counts the prims of a prototype once.
    prim_count: usize,
    /// A lower bound on the visible triangles, without those of PointInstancers and of subdivision.
    triangle_count: usize,
}

struct Counter<'a> {
    context: &'a Context,
    /// By the layers and paths of the specs that give a prim its children. Prims with the same specs have equal sizes.
    descendant_sizes: FxHashMap<Vec<(String, sdf::Path)>, Size>,
    /// By the name of a type.
    shape_triangle_counts: FxHashMap<String, usize>,
}

impl Counter<'_> {
    fn measure_descendants(&mut self, prim: &Prim, depth: usize) -> ReadResult<Size> {
        limits::check_count("levels of prims", depth, limits::MAX_PRIM_DEPTH)?;
        let mut size = Size::default();
        for child in prim.children()? {
            let child_size = self.measure_prim(&child, depth + 1).map_err(|error| error.locate(child.path()))?;
            size.prim_count += child_size.prim_count;
            size.triangle_count = size.triangle_count.saturating_add(child_size.triangle_count);
            limits::check_count("prims", size.prim_count, limits::MAX_PRIMS)?;
        }
        Ok(size)
    }

    fn measure_prim(&mut self, prim: &Prim, depth: usize) -> ReadResult<Size> {
        if !prim.is_active()? {
            return Ok(Size { prim_count: 1, triangle_count: 0 });
        }
        let descendants = self.get_descendant_size(prim, depth)?;
        let type_name = prim.type_name()?.map(String::from).unwrap_or_default();
        let triangle_count = descendants.triangle_count.saturating_add(self.count_triangles(prim, &type_name)?);
        let is_drawn = triangle_count > 0
            && type_name != "PointInstancer"
            && prim.specifier()? == Some(Specifier::Def)
            && !self.context.is_invisible(prim)?
            && self.context.has_render_purpose(prim)? != Some(false);
        Ok(Size { prim_count: 1 + descendants.prim_count, triangle_count: if is_drawn { triangle_count } else { 0 } })
    }

    fn get_descendant_size(&mut self, prim: &Prim, depth: usize) -> ReadResult<Size> {
        let has_children = |(layer, path): &(String, sdf::Path)| {
            let layer = self.context.stage.layer(layer);
            layer.is_some_and(|layer| layer.data().has_field(path, ChildrenKey::PrimChildren.as_str()))
        };
        let specs: Vec<_> =
            prim.prim_stack()?.into_iter().map(|site| (site.layer, site.path)).filter(has_children).collect();
        if specs.is_empty() {
            return Ok(Size::default());
        }
        if let Some(&size) = self.descendant_sizes.get(&specs) {
            return Ok(if prim.is_instance()? { Size { prim_count: 0, ..size } } else { size });
        }
        let size = self.measure_descendants(prim, depth)?;
        self.descendant_sizes.insert(specs, size);
        Ok(size)
    }

    fn count_triangles(&mut self, prim: &Prim, type_name: &str) -> ReadResult<usize> {
        if type_name == "Mesh" {
            // Reading the mesh reports a negative count.
            let face_sizes = self.context.get_indices(prim, "faceVertexCounts")?;
            return Ok(face_sizes.into_iter().map(|size| size.cast_signed().saturating_sub(2).max(0) as usize).sum());
        }
        if !self.shape_triangle_counts.contains_key(type_name) {
            let count = build_shape(self.context, prim, type_name)?.map_or(0, |mesh| mesh.count_triangles());
            self.shape_triangle_counts.insert(type_name.to_owned(), count);
        }
        Ok(self.shape_triangle_counts[type_name])
    }
}
