// Totals. In the model's own totals, a load or a store of each field of `Ports` is an operation on the device.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow { Continue, Stop }

#[derive(Clone, Debug)]
struct Ports<T> {
    /// A store adds.
    added: T,
    value: T,
    is_some: bool,
    /// It is false in a total that the code has made. A store empties the total.
    is_the_models: bool,
}

impl<T> Ports<T> {
    const fn empty() -> Self { Self { added: 0 as T, value: 0 as T, is_some: false, is_the_models: false } }

    fn add(&self, x: T) {
        assert!(self.is_the_models, "only a field of the model's totals can be added to");
        *as_mutable(&self.added) = x;
    }

    fn clear(&mut self) { self.is_the_models = false; }

    fn take_extreme(&mut self) -> Option<T> {
        let extreme = self.is_some.then_some(self.value);
        self.clear();
        extreme
    }
}

#[derive(Clone, Debug)]
pub struct Sum<T>(Ports<T>);
impl<T: Number> Default for Sum<T> { fn default() -> Self { Self(Ports::empty()) } }
impl<T: Number> Sum<T> {
    pub fn add(&self, x: T) { self.0.add(x) }
    pub fn take(&mut self) -> T { let sum = self.0.value; self.0.clear(); sum }
}

#[derive(Clone, Debug)]
pub struct Max<T>(Ports<T>);
impl<T: Number> Default for Max<T> { fn default() -> Self { Self(Ports::empty()) } }
impl<T: Number> Max<T> {
    pub fn add(&self, x: T) { self.0.add(x) }
    pub fn take(&mut self) -> Option<T> { self.0.take_extreme() }
}

#[derive(Clone, Debug)]
pub struct Min<T>(Ports<T>);
impl<T: Number> Default for Min<T> { fn default() -> Self { Self(Ports::empty()) } }
impl<T: Number> Min<T> {
    pub fn add(&self, x: T) { self.0.add(x) }
    pub fn take(&mut self) -> Option<T> { self.0.take_extreme() }
}

/// Its ports count in quanta.
#[derive(Clone, Debug)]
pub struct Bins<const D: usize> { ports: Ports<f64>, shape: [usize; D], quantum: f64 }

impl<const D: usize> Bins<D> {
    pub fn new(shape: [usize; D], quantum: f64) -> Self {
        assert!(quantum > 0.0 && quantum.is_finite(), "the quantum of `Bins` must be positive and finite, but is {quantum}");
        Self { ports: Ports::empty(), shape, quantum }
    }

    fn ports_of(&self, bin: [usize; D]) -> &Ports<f64> {
        let mut row = 0;
        for axis in 0..D {
            let (len, index) = (self.shape[axis], bin[axis]);
            assert!(index < len, "bin out of bounds: axis {axis} has {len} bins but the index is {index}");
            row = row * len + index;
        }
        at_row(&self.ports, row)
    }

    pub fn add(&self, bin: [usize; D], x: f64) {
        let (ports, quantum) = (self.ports_of(bin), self.quantum);
        let count = (x / quantum).round_ties_even();
        assert!(count.abs() < 9223372036854775808.0, "cannot add {x:e} to a bin: it must be a number of fewer than 2^63 quanta of {quantum:e}");
        ports.add(count);
    }

    pub fn get(&self, bin: [usize; D]) -> f64 { self.ports_of(bin).value * self.quantum }
    pub fn clear(&mut self) { self.ports.clear() }
    pub fn shape(&self) -> [usize; D] { self.shape }
}

#[intrinsic] fn at_row<T>(place: &T, row: usize) -> &T {}
