//! Odd and even elements follow different equations. Does blending beat `if`, or should data be regrouped?
//!
//! Every warp holds both kinds, and each equation is short. `manykind bench` times all the answers.
//! In a map, label 1 takes the odd equation, and 0 or 2 the even one. Without a map, the index decides.
// conformance: labels=0..3
use manykind::prelude::*;

pub const SHAPE: [usize; 1] = [1 << 24];
pub const STEPS: u64 = 100;

pub enum Parity {
    Even,
    Odd,
}

pub struct Shared {
    pub x: f32,
}

pub fn init(at: &Place<1>) -> (Parity, Shared) {
    let label = if at.has_map() { at.label() } else { (at.index() % 2) as u32 };
    let parity = match label {
        1 => Parity::Odd,
        0 | 2 => Parity::Even,
        _ => panic!("this model knows labels 0 to 2"),
    };
    (parity, Shared { x: 0.25 + 0.5 * at.uniform::<f32>() })
}

/// Both equations keep `x` between 0.25 and 0.93.
pub fn update(parity: &Parity, me: &mut Shared) {
    let x = me.x;
    me.x = match parity {
        Parity::Even => 3.7 * x * (1.0 - x),
        Parity::Odd => 0.9 - 0.8 * x * x,
    };
}
