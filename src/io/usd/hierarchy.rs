//! The visible content of a stage as nested groups, each of which is stored once however often it is instanced.

use std::rc::Rc;

use nalgebra::Matrix4;

use crate::io::error::Cause;
use crate::io::limits::GeometryTotals;

/// A stage, or the prototype of instances.
#[derive(Default)]
pub(super) struct Group {
    items: Vec<Item>,
    totals: GeometryTotals,
}

pub(super) struct Item {
    /// The path of its prim, after that of the group's root.
    pub relative_path: String,
    pub placement: Placement,
    pub content: Content,
}

/// The transform of a prim.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    /// To the coordinates of its group.
    pub transform: Matrix4<f64>,
    /// Whether `transform` leads to the stage's coordinates instead, after a `!resetXformStack!`.
    pub is_absolute: bool,
    pub is_animated: bool,
}

impl Placement {
    pub const IDENTITY: Self = Self {
        transform: Matrix4::new(1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0),
        is_absolute: false,
        is_animated: false,
    };

    /// Returns the placement of a child whose own is `local`.
    pub fn append(&self, local: &Self) -> Self {
        match local.is_absolute {
            true => *local,
            false => Self {
                transform: self.transform * local.transform,
                is_animated: self.is_animated || local.is_animated,
                ..*self
            },
        }
    }
}

pub(super) enum Content {
    Leaf(Leaf),
    Instance(Rc<Group>),
    /// The instances of one prototype of a PointInstancer.
    Points(Rc<Group>, Vec<Matrix4<f64>>),
}

#[derive(Clone, Copy)]
pub(super) enum Leaf {
    Mesh { index: usize },
    Camera { vertical_field_of_view: Option<f64> },
}

/// All copies of a leaf that have one path.
pub(super) struct PlacedLeaf {
    pub path: String,
    pub leaf: Leaf,
    pub transforms: Vec<Matrix4<f64>>,
    /// Whether `path` is that of a prim whose transform varies with time.
    pub is_animated: bool,
}

impl Group {
    /// Fails if the group then exceeds a limit. `leaf_totals` are those of a leaf.
    pub fn push(&mut self, item: Item, leaf_totals: GeometryTotals) -> Result<(), Cause> {
        let (totals, copy_count) = match &item.content {
            Content::Leaf(_) => (leaf_totals, 1),
            Content::Instance(group) => (group.totals, 1),
            Content::Points(group, transforms) => (group.totals, transforms.len()),
        };
        self.totals.add_copies(totals, copy_count)?;
        if totals.primitive_count > 0 && copy_count > 0 {
            self.items.push(item);
        }
        Ok(())
    }

    pub fn list_leaves(&self) -> Vec<PlacedLeaf> {
        let mut leaves = Vec::new();
        self.collect_leaves("", &[Placement::IDENTITY], false, &mut leaves);
        leaves
    }

    fn collect_leaves(
        &self,
        root_path: &str,
        copies: &[Placement],
        is_in_instancer: bool,
        leaves: &mut Vec<PlacedLeaf>,
    ) {
        for Item { relative_path, placement, content } in &self.items {
            let path = format!("{root_path}{relative_path}");
            let placements = copies.iter().map(|copy| copy.append(placement));
            match content {
                Content::Leaf(leaf) => {
                    let is_animated = !is_in_instancer && copies[0].append(placement).is_animated;
                    leaves.push(PlacedLeaf {
                        path,
                        leaf: *leaf,
                        transforms: placements.map(|copy| copy.transform).collect(),
                        is_animated,
                    });
                }
                Content::Instance(group) => {
                    group.collect_leaves(&path, &placements.collect::<Vec<_>>(), is_in_instancer, leaves)
                }
                Content::Points(group, transforms) => {
                    let place_points = |copy: Placement| {
                        transforms
                            .iter()
                            .map(move |&transform| copy.append(&Placement { transform, ..Placement::IDENTITY }))
                    };
                    group.collect_leaves(&path, &placements.flat_map(place_points).collect::<Vec<_>>(), true, leaves);
                }
            }
        }
    }
}
