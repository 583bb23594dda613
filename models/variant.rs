//! An array of two kinds of object, each with its own `operation`. Virtual functions, or `std::variant`?
//!
//! The model does not choose: each is a plan, and `manykind bench` times them all.
//! In a map, label 1 is an oscillator, and 0 or 2 a filter. Without a map, the two are mixed at random.
// conformance: labels=0..3
use manykind::prelude::*;

pub const SHAPE: [usize; 1] = [1 << 24];
pub const STEPS: u64 = 100;

pub enum Object {
    Oscillator(Oscillator),
    Filter(Filter),
}

/// What each object last returned.
pub struct Shared {
    pub result: f32,
}

/// A mass on a spring, without friction.
pub struct Oscillator {
    pub position: f32,
    pub velocity: f32,
    pub stiffness: f32,
}

impl Oscillator {
    /// The new velocity moves the mass, which keeps the swing from growing.
    fn operation(&mut self) -> f32 {
        self.velocity -= self.stiffness * self.position;
        self.position += self.velocity;
        self.position
    }
}

/// The running mean of a chaotic signal, which stays between 0.09 and 0.98.
pub struct Filter {
    pub signal: f32,
    pub mean: f32,
}

impl Filter {
    fn operation(&mut self) -> f32 {
        self.signal = 3.9 * self.signal * (1.0 - self.signal);
        self.mean += 0.1 * (self.signal - self.mean);
        self.mean
    }
}

pub fn init(at: &Place<1>) -> Object {
    let is_filter = match at.label() {
        _ if !at.has_map() => at.uniform::<f32>() < 0.5,
        1 => false,
        0 | 2 => true,
        _ => panic!("this model knows labels 0 to 2"),
    };
    let start = 0.25 + 0.5 * at.uniform::<f32>();
    if is_filter {
        Object::Filter(Filter { signal: start, mean: start })
    } else {
        Object::Oscillator(Oscillator { position: start, velocity: 0.0, stiffness: 0.1 * start })
    }
}

pub fn operate(object: &mut Object, me: &mut Shared) {
    me.result = match object {
        Object::Oscillator(oscillator) => oscillator.operation(),
        Object::Filter(filter) => filter.operation(),
    };
}
