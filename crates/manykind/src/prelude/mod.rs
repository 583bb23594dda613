//! What a model file imports. This is real code: with it, rustc builds and runs the same file.
//!
//! It uses `std` alone, so that the tests can build it on its own.

mod random;
mod totals;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use random::{Float, philox};
pub use totals::{Bins, Flow, Max, Min, Sum};

/// What lies past the end of an axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Edge {
    /// The nearest element, perhaps oneself.
    #[default]
    Clamp,
    /// The other end of the axis.
    Wrap,
}

/// Gives `x`. Costly work that a phase does on the result and on parameters alone is then interpolated in a table,
/// whose rows are `spacing` apart. Outside `range`, under `exact` maths and under rustc, it is computed as written.
#[inline]
pub fn tabulate<T: Float>(x: T, _range: Range<T>, _spacing: T) -> T {
    x
}

/// Where an element is, as `init` sees it.
pub struct Place<const D: usize> {
    map: Option<Arc<Vec<u32>>>,
    pos: [i32; D],
    shape: [i32; D],
    index: usize,
    seed: u64,
    /// 1 in `init`, and from 2 upwards in the phases.
    phase: u32,
    /// The random words that the element has used in it.
    drawn: AtomicU32,
}

/// Where an element is and what lies around it, as a phase sees it.
///
/// Other elements are seen as they were at the start of the phase.
pub struct Site<E, S, const D: usize> {
    place: Place<D>,
    step: u64,
    edges: [Edge; D],
    kinds: Arc<Vec<E>>,
    shared: Arc<Vec<S>>,
}

impl<const D: usize> Place<D> {
    fn random_at(&self, step: u32, stream: u32) -> f32 {
        let index = self.index as u64;
        Float::uniform(philox(self.seed, [index as u32, (index >> 32) as u32, step, stream])[0].into())
    }

    /// The next `N` numbers with the width of `T`. They start at a multiple of their words, so one block holds them.
    fn draw<T: Float, const N: usize>(&self, step: u64) -> [u64; N] {
        let (count, index) = (N as u32 * T::WORDS, self.index as u64);
        let first = self.drawn.load(Ordering::Relaxed).wrapping_add(count - 1) & !(count - 1);
        self.drawn.store(first.wrapping_add(count), Ordering::Relaxed);
        let high = (index >> 32) as u32 | self.phase << 10 | ((step >> 32) as u32) << 20;
        let block = philox(self.seed, [index as u32, high, step as u32, first / 4]);
        let mut numbers = block[first as usize % 4..].chunks(T::WORDS as usize);
        [(); N].map(|()| {
            numbers.next().into_iter().flatten().fold(0, |bits, &word| bits << 32 | u64::from(word))
        })
    }

    fn uniform_at<T: Float>(&self, step: u64) -> T {
        T::uniform(self.draw::<T, 1>(step)[0])
    }

    fn normal_at<T: Float>(&self, step: u64) -> T {
        let [size, turn] = self.draw::<T, 2>(step);
        T::normal(size, turn)
    }

    /// The element's number in the map; 0 without a map.
    pub fn label(&self) -> u32 {
        self.label_at(self.index)
    }

    /// That of the element with this flat index.
    #[track_caller]
    pub fn label_at(&self, index: usize) -> u32 {
        assert!(index < self.shape.iter().map(|&extent| extent as usize).product(), "index out of bounds");
        self.map.as_ref().map_or(0, |labels| labels[index])
    }

    /// Whether the run has a map. Without one, a model may lay out a scene of its own.
    pub fn has_map(&self) -> bool {
        self.map.is_some()
    }

    /// The position, with axes in NumPy's order: the last is contiguous.
    pub fn pos(&self) -> [i32; D] {
        self.pos
    }

    pub fn shape(&self) -> [i32; D] {
        self.shape
    }

    /// The flat index, in C order.
    pub fn index(&self) -> usize {
        self.index
    }

    /// A fresh `f32` or `f64` in [0, 1).
    pub fn uniform<T: Float>(&self) -> T {
        self.uniform_at(u64::MAX)
    }

    /// A fresh `f32` or `f64` from the standard normal distribution.
    pub fn normal<T: Float>(&self) -> T {
        self.normal_at(u64::MAX)
    }

    /// A number in [0, 1) that depends only on the seed, the element and `stream`.
    pub fn random(&self, stream: u32) -> f32 {
        self.random_at(u32::MAX, stream)
    }
}

impl<E, S, const D: usize> Site<E, S, D> {
    /// The position, with axes in NumPy's order: the last is contiguous.
    pub fn pos(&self) -> [i32; D] {
        self.place.pos
    }

    pub fn shape(&self) -> [i32; D] {
        self.place.shape
    }

    /// The flat index, in C order.
    pub fn index(&self) -> usize {
        self.place.index
    }

    /// A fresh `f32` or `f64` in [0, 1). It depends on the seed, the element, the step, the phase and the draws before it.
    pub fn uniform<T: Float>(&self) -> T {
        self.place.uniform_at(self.step)
    }

    /// The same from the standard normal distribution.
    pub fn normal<T: Float>(&self) -> T {
        self.place.normal_at(self.step)
    }

    /// A number in [0, 1) that depends only on the seed, the element, the step and `stream`, and so is the same in every phase.
    pub fn random(&self, stream: u32) -> f32 {
        self.place.random_at(self.step as u32, stream)
    }

    /// The number of steps completed so far.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// The shared fields of the element at `offset`. Past an edge, `EDGES` says which that is.
    pub fn near(&self, offset: [i32; D]) -> &S {
        &self.shared[self.neighbour(offset)]
    }

    /// The kind of the element at `offset`, to match on. manykind refuses any look at its payload.
    pub fn near_kind(&self, offset: [i32; D]) -> &E {
        &self.kinds[self.neighbour(offset)]
    }

    /// False only if `offset` leads past a clamped edge.
    pub fn inside(&self, offset: [i32; D]) -> bool {
        (0..D).all(|axis| {
            let moved = i64::from(self.place.pos[axis]) + i64::from(offset[axis]);
            self.edges[axis] == Edge::Wrap || (0..i64::from(self.place.shape[axis])).contains(&moved)
        })
    }

    /// The shared fields of the element with this flat index, for meshes and graphs.
    #[track_caller]
    pub fn element(&self, index: usize) -> &S {
        &self.shared.as_slice()[index]
    }

    #[inline]
    fn neighbour(&self, offset: [i32; D]) -> usize {
        (0..D).fold(0, |index, axis| {
            let extent = i64::from(self.place.shape[axis]);
            let moved = i64::from(self.place.pos[axis]) + i64::from(offset[axis]);
            let moved = match self.edges[axis] {
                _ if (0..extent).contains(&moved) => moved,
                Edge::Clamp => moved.clamp(0, extent - 1),
                Edge::Wrap => moved.rem_euclid(extent),
            };
            index * extent as usize + moved as usize
        })
    }
}

/// For programs that drive a model built by rustc.
#[doc(hidden)]
impl<const D: usize> Place<D> {
    pub fn native(shape: [usize; D], index: usize, seed: u64, map: Option<Arc<Vec<u32>>>) -> Self {
        let (mut pos, mut rest) = ([0; D], index);
        for axis in (0..D).rev() {
            pos[axis] = (rest % shape[axis]) as i32;
            rest /= shape[axis];
        }
        Self {
            map,
            pos,
            shape: shape.map(|extent| extent as i32),
            index,
            seed,
            phase: 1,
            drawn: AtomicU32::new(0),
        }
    }
}

/// For programs that drive a model built by rustc.
#[doc(hidden)]
impl<E, S, const D: usize> Site<E, S, D> {
    pub fn native(
        place: Place<D>,
        (step, phase): (u64, usize),
        edges: [Edge; D],
        kinds: Arc<Vec<E>>,
        shared: Arc<Vec<S>>,
    ) -> Self {
        Self { place: Place { phase: phase as u32 + 2, ..place }, step, edges, kinds, shared }
    }

    /// Moves on to the next element in C order.
    pub fn native_advance(&mut self) {
        (self.place.index, *self.place.drawn.get_mut()) = (self.place.index + 1, 0);
        for axis in (0..D).rev() {
            self.place.pos[axis] += 1;
            if self.place.pos[axis] < self.place.shape[axis] {
                return;
            }
            self.place.pos[axis] = 0;
        }
    }
}
