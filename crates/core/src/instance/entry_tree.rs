//! The values in memory order, indexed so that no operation need look at them all.
//!
//! A value does not record its position, but only the *hole* before it: the free entries between it
//! and the previous value. Its position is the sum of all the holes and values before it. So closing
//! one hole moves every later value at once, and a compaction takes a step for each hole.
//!
//! The values are the nodes of a *treap*: a binary tree, kept balanced by giving each node a
//! pseudo-random priority that is no higher than its parent's. Each node has the [`Totals`] of its
//! subtree, which give positions, the first hole that fits and the shortlist of victims.

use super::compaction::compact;
use slab::Slab;
use std::hash::BuildHasher;
use std::iter::successors;
use std::ops::{Index, IndexMut, Range};

const LEFT: usize = 0;
const RIGHT: usize = 1;
/// The last node has no value. Its hole is the free entries at the end of memory.
const END: Id = Id(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Id(u32);

/// Where a value is now.
#[derive(Clone, Copy)]
pub struct Place {
    pub id: Id,
    pub first: u64,
    /// How many entries it fills.
    pub count: u64,
}

impl Place {
    pub fn end(&self) -> u64 {
        self.first + self.count
    }
}

#[derive(Clone, Copy)]
struct Totals {
    /// Free or filled.
    entries: u64,
    longest_hole: u64,
    lowest_rank: u64,
}

impl Totals {
    const EMPTY: Self = Self { entries: 0, longest_hole: 0, lowest_rank: u64::MAX };

    fn plus(self, other: Self) -> Self {
        Self {
            entries: self.entries + other.entries,
            longest_hole: self.longest_hole.max(other.longest_hole),
            lowest_rank: self.lowest_rank.min(other.lowest_rank),
        }
    }
}

struct Node<T> {
    parent: Option<Id>,
    children: [Option<Id>; 2],
    hole: u64,
    count: u64,
    /// The next victim is one of the values with the lowest rank.
    rank: u64,
    subtree: Totals,
    value: Option<T>,
}

impl<T> Node<T> {
    fn new(count: u64, rank: u64, value: Option<T>) -> Self {
        let (parent, children) = Default::default();
        Self { parent, children, hole: 0, count, rank, subtree: Totals::EMPTY, value }
    }

    fn own(&self) -> Totals {
        Totals { entries: self.hole + self.count, longest_hole: self.hole, lowest_rank: self.rank }
    }
}

struct Nodes<T>(Slab<Node<T>>);

impl<T> Index<Id> for Nodes<T> {
    type Output = Node<T>;

    fn index(&self, id: Id) -> &Node<T> {
        &self.0[id.0 as usize]
    }
}

impl<T> IndexMut<Id> for Nodes<T> {
    fn index_mut(&mut self, id: Id) -> &mut Node<T> {
        &mut self.0[id.0 as usize]
    }
}

pub struct EntryTree<T> {
    nodes: Nodes<T>,
    root: Id,
    free: u64,
    holes: usize,
}

impl<T> EntryTree<T> {
    pub fn new(entries: u64) -> Self {
        let nodes = Nodes(Slab::from_iter([(0, Node::new(0, u64::MAX, None))]));
        let mut tree = Self { nodes, root: END, free: 0, holes: 0 };
        tree.set_hole(END, entries);
        tree
    }

    pub fn free(&self) -> u64 {
        self.free
    }

    /// How many runs of free entries there are.
    pub fn holes(&self) -> usize {
        self.holes
    }

    pub fn value(&self, id: Id) -> &T {
        self.nodes[id].value.as_ref().expect("only the last node has no value")
    }

    pub fn count(&self, id: Id) -> u64 {
        self.nodes[id].count
    }

    pub fn first(&self, id: Id) -> u64 {
        let with_left =
            |id| self.totals(self.nodes[id].children[LEFT]).entries + self.nodes[id].hole;
        let earlier_ancestors = self.path_up(id).filter_map(|id| self.parent_on(id, RIGHT));
        with_left(id) + earlier_ancestors.map(|id| with_left(id) + self.count(id)).sum::<u64>()
    }

    /// The values that fill this entry or a later one, in order.
    pub fn values_from(&self, entry: u64) -> impl Iterator<Item = Place> {
        let next = |place: &Place| {
            let id = self.next(place.id)?;
            Some(Place { id, first: place.end() + self.nodes[id].hole, count: self.count(id) })
        };
        successors(self.search(entry, |_| true).next(), next).take_while(|place| place.id != END)
    }

    /// The same, but only those that have the lowest rank of all.
    pub fn lowest_ranked_from(&self, entry: u64) -> impl Iterator<Item = Place> {
        let lowest = self.nodes[self.root].subtree.lowest_rank;
        let found = self.search(entry, move |totals| totals.lowest_rank == lowest);
        found.take_while(|place| place.id != END)
    }

    pub fn has_hole_of(&self, count: u64) -> bool {
        self.nodes[self.root].subtree.longest_hole >= count
    }

    /// The lowest free entry.
    pub fn first_hole(&self) -> Option<u64> {
        let next = self.search(0, |totals| totals.longest_hole > 0).next()?;
        Some(next.first - self.nodes[next.id].hole)
    }

    /// Puts a value at the start of the first hole that is long enough. There must be one.
    pub fn insert(&mut self, count: u64, rank: u64, value: T) -> Id {
        let next = self.search(0, |totals| totals.longest_hole >= count).next();
        let next = next.expect("the caller has made room").id;
        let id = self.nodes.0.insert(Node::new(count, rank, Some(value)));
        let id = Id(id.try_into().expect("2³² values would take over 500 GiB"));
        match self.nodes[next].children[LEFT] {
            None => self.link(next, LEFT, Some(id)),
            Some(left) => self.link(self.outermost(left, RIGHT), RIGHT, Some(id)),
        }
        while self.nodes[id].parent.is_some_and(|parent| priority(parent) < priority(id)) {
            self.rotate_up(id);
        }
        self.add_up_from(id);
        self.set_hole(next, self.nodes[next].hole - count);
        id
    }

    /// Changes a value in place. It may need fewer entries than it had, but no more.
    pub fn update(&mut self, id: Id, count: u64, change: impl FnOnce(&mut T) -> u64) {
        let node = &mut self.nodes[id];
        let freed = std::mem::replace(&mut node.count, count) - count;
        node.rank = node.value.as_mut().map_or(node.rank, change);
        self.add_up_from(id);
        self.free_after(id, freed);
    }

    pub fn remove(&mut self, id: Id) -> T {
        self.free_after(id, self.nodes[id].own().entries);
        self.set_hole(id, 0);
        while let Some(child) = self.children(id).max_by_key(|&child| priority(child)) {
            self.rotate_up(child);
        }
        let parent = self.nodes[id].parent.expect("a leaf has a parent, since END stays");
        self.link(parent, self.side(id), None);
        self.add_up_from(parent);
        self.nodes.0.remove(id.0 as usize).value.expect("END is never removed")
    }

    /// Values with no hole between them move together, so each such run counts as one.
    pub fn compact(&mut self) {
        let entries = self.nodes[self.root].subtree.entries;
        let after_holes = self.search(0, |totals| totals.longest_hole > 0);
        let mut starts: Vec<_> = after_holes.map(|place| (place.id, place.first)).collect();
        if starts.last().is_none_or(|&(id, _)| id != END) {
            starts.push((END, entries));
        }
        let run_before = |run_start: &mut u64, &(id, first): &(Id, u64)| -> Option<Range<u64>> {
            Some(std::mem::replace(run_start, first)..first - self.nodes[id].hole)
        };
        let runs = compact(starts.iter().scan(0, run_before));
        let new_starts = runs.iter().skip(1).map(|run| run.start).chain([entries]);
        for (((id, _), before), first) in starts.into_iter().zip(&runs).zip(new_starts) {
            self.set_hole(id, first - before.end);
        }
    }

    /// The nodes that are `wanted` and end after `entry`, in order. A subtree's totals must be wanted
    /// whenever one of its nodes is.
    fn search(&self, entry: u64, wanted: impl Fn(Totals) -> bool) -> impl Iterator<Item = Place> {
        let mut from = Some(entry);
        std::iter::from_fn(move || {
            let found = self.search_below(self.root, 0, from?, &wanted)?;
            from = (found.id != END).then_some(found.end());
            Some(found)
        })
    }

    /// The first such node in the subtree of `id`, which begins at the entry `start`.
    fn search_below(
        &self,
        id: Id,
        start: u64,
        from: u64,
        wanted: &impl Fn(Totals) -> bool,
    ) -> Option<Place> {
        let node = &self.nodes[id];
        if start + node.subtree.entries <= from || !wanted(node.subtree) {
            return None;
        }
        let first = start + self.totals(node.children[LEFT]).entries + node.hole;
        let place = Place { id, first, count: node.count };
        let below =
            |side: usize, start| self.search_below(node.children[side]?, start, from, wanted);
        below(LEFT, start)
            .or_else(|| (place.end() > from && wanted(node.own())).then_some(place))
            .or_else(|| below(RIGHT, place.end()))
    }

    fn free_after(&mut self, id: Id, entries: u64) {
        if let Some(next) = self.next(id).filter(|_| entries > 0) {
            self.set_hole(next, self.nodes[next].hole + entries);
        }
    }

    fn set_hole(&mut self, id: Id, hole: u64) {
        let old = std::mem::replace(&mut self.nodes[id].hole, hole);
        self.free = self.free + hole - old;
        self.holes = self.holes + usize::from(hole > 0) - usize::from(old > 0);
        self.add_up_from(id);
    }

    fn totals(&self, subtree: Option<Id>) -> Totals {
        subtree.map_or(Totals::EMPTY, |id| self.nodes[id].subtree)
    }

    fn add_up(&mut self, id: Id) {
        let [left, right] = self.nodes[id].children;
        let below = self.totals(left).plus(self.totals(right));
        self.nodes[id].subtree = below.plus(self.nodes[id].own());
    }

    /// Works out again the totals of a node and of all above it.
    fn add_up_from(&mut self, id: Id) {
        let mut next = Some(id);
        while let Some(id) = next {
            self.add_up(id);
            next = self.nodes[id].parent;
        }
    }

    /// Makes a node its parent's parent, and keeps the order. Its own totals are left out of date.
    fn rotate_up(&mut self, id: Id) {
        let Some(parent) = self.nodes[id].parent else { return };
        let side = self.side(id);
        match self.nodes[parent].parent {
            Some(above) => self.link(above, self.side(parent), Some(id)),
            None => (self.root, self.nodes[id].parent) = (id, None),
        }
        self.link(parent, side, self.nodes[id].children[1 - side]);
        self.link(id, 1 - side, Some(parent));
        self.add_up(parent);
    }

    fn link(&mut self, parent: Id, side: usize, child: Option<Id>) {
        self.nodes[parent].children[side] = child;
        if let Some(child) = child {
            self.nodes[child].parent = Some(parent);
        }
    }

    fn next(&self, id: Id) -> Option<Id> {
        match self.nodes[id].children[RIGHT] {
            Some(right) => Some(self.outermost(right, LEFT)),
            None => self.path_up(id).find_map(|id| self.parent_on(id, LEFT)),
        }
    }

    fn outermost(&self, id: Id, side: usize) -> Id {
        successors(Some(id), |&id| self.nodes[id].children[side]).last().unwrap_or(id)
    }

    fn children(&self, id: Id) -> impl Iterator<Item = Id> {
        self.nodes[id].children.into_iter().flatten()
    }

    fn path_up(&self, id: Id) -> impl Iterator<Item = Id> {
        successors(Some(id), |&id| self.nodes[id].parent)
    }

    /// Its parent, if it is that one's child on this side.
    fn parent_on(&self, id: Id, side: usize) -> Option<Id> {
        self.nodes[id].parent.filter(|&parent| self.nodes[parent].children[side] == Some(id))
    }

    fn side(&self, id: Id) -> usize {
        if self.parent_on(id, LEFT).is_some() { LEFT } else { RIGHT }
    }
}

fn priority(id: Id) -> u64 {
    foldhash::quality::FixedState::default().hash_one(id.0)
}
