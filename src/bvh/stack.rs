//! The stack of a traversal, and the two orders in which a segment visits nodes.

use std::mem::MaybeUninit;

use glam::Vec4;

use super::tree::{LANE_COUNT, NodeRef};

/// Each of fewer than 42 levels defers at most three siblings, and a view has up to eight roots. An instance is
/// traversed with a stack of its own.
const CAPACITY: usize = 140;
/// A deferred box is culled if its entry parameter exceeds `max_t` by this factor, which covers the rounding difference
/// between the slab test and the triangle test.
const CULLING_ERROR_FACTOR: f32 = 1.0001;

/// Which children a query enters is unpredictable, so this stack takes a condition instead of a branch.
pub(super) struct TraversalStack<T> {
    /// Those below `length` are initialised. The others are not, which saves clearing them for each query.
    entries: [MaybeUninit<T>; CAPACITY],
    length: usize,
}

impl<T: Copy> TraversalStack<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { entries: [const { MaybeUninit::uninit() }; CAPACITY], length: 0 }
    }

    #[inline(always)]
    pub fn push_if(&mut self, condition: bool, entry: T) {
        self.push_masked(u32::from(condition), [entry]);
    }

    /// Pushes the `entries` whose bits are set in `mask`.
    #[inline(always)]
    pub fn push_masked<const N: usize>(&mut self, mask: u32, entries: [T; N]) {
        // A local count stays in a register, whereas each write to a slot would reload `self.length`.
        let (slots, mut count) = (&mut self.entries[self.length..][..N], 0);
        for (lane, entry) in entries.into_iter().enumerate() {
            slots[count].write(entry);
            count += (mask >> lane & 1) as usize;
        }
        self.length += count;
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.length = self.length.checked_sub(1)?;
        // SAFETY: `length` grows only past an entry that `push_masked` has just written.
        Some(unsafe { self.entries[self.length].assume_init() })
    }
}

/// A node that a segment enters, as a traversal defers it. Its type decides the order of the traversal.
pub(super) trait DeferredNode: Copy {
    /// Pushes the `children` in `mask`, which the segment enters at `entry_t`.
    fn push_children(stack: &mut TraversalStack<Self>, children: [NodeRef; LANE_COUNT], mask: u32, entry_t: Vec4);

    /// Returns the node, unless it is known to start after `max_t`.
    fn resolve(self, max_t: f32) -> Option<NodeRef>;
}

impl DeferredNode for NodeRef {
    #[inline(always)]
    fn push_children(stack: &mut TraversalStack<Self>, children: [NodeRef; LANE_COUNT], mask: u32, _: Vec4) {
        stack.push_masked(mask, children);
    }

    #[inline(always)]
    fn resolve(self, _: f32) -> Option<NodeRef> {
        Some(self)
    }
}

/// The bits of the entry parameter above those of the node. Visiting the closest first pays if hits shorten the segment.
#[derive(Clone, Copy)]
pub(super) struct SortedNode(u64);

impl DeferredNode for SortedNode {
    #[inline(always)]
    fn push_children(stack: &mut TraversalStack<Self>, children: [NodeRef; LANE_COUNT], mask: u32, entry_t: Vec4) {
        const MISSED: u64 = u64::MAX;
        let mut keys = [MISSED; LANE_COUNT];
        for (lane, t) in entry_t.to_array().into_iter().enumerate() {
            let key = u64::from(t.to_bits()) << 32 | u64::from(children[lane].0);
            keys[lane] = std::hint::select_unpredictable(mask >> lane & 1 != 0, key, MISSED);
        }
        // A sorting network, into descending order.
        for [a, b] in [[0, 1], [2, 3], [0, 2], [1, 3], [1, 2]] {
            (keys[a], keys[b]) = (keys[a].max(keys[b]), keys[a].min(keys[b]));
        }
        // The missed children are first.
        stack.push_masked(u32::MAX << (LANE_COUNT as u32 - mask.count_ones()), keys.map(Self));
    }

    #[inline(always)]
    fn resolve(self, max_t: f32) -> Option<NodeRef> {
        (f32::from_bits((self.0 >> 32) as u32) <= max_t * CULLING_ERROR_FACTOR).then_some(NodeRef(self.0 as u32))
    }
}
