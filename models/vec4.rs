//! Three kinds of particle that use a four-float struct of their own. Is it as fast as CUDA's `float4`?
//!
//! `Vec4` needs no alignment attribute: the plan lays out memory, and `manykind bench` times each layout.
//! In a map, labels 1 to 3 are the kinds, in order, and 0 circles as 3 does. Without a map, they are mixed at random.
// conformance: labels=0..4
use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use manykind::prelude::*;

pub const SHAPE: [usize; 1] = [1 << 24];
pub const STEPS: u64 = 100;

const DT: f32 = 0.05;

#[derive(Clone, Copy)]
pub struct Vec4 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub w: f32,
}

impl Vec4 {
    /// Each component is between -0.5 and 0.5.
    fn random(at: &Place<1>) -> Self {
        let [x, y, z, w] = std::array::from_fn(|_| at.uniform::<f32>() - 0.5);
        Self { x, y, z, w }
    }

    fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y + self.z * other.z + self.w * other.w
    }
}

impl Add for Vec4 {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z, w: self.w + other.w }
    }
}

impl Mul<f32> for Vec4 {
    type Output = Self;
    fn mul(self, factor: f32) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor, w: self.w * factor }
    }
}

impl Neg for Vec4 {
    type Output = Self;
    fn neg(self) -> Self {
        Self { x: -self.x, y: -self.y, z: -self.z, w: -self.w }
    }
}

impl Sub for Vec4 {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl AddAssign for Vec4 {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

pub enum Particle {
    /// Flies straight, and turns back at the unit sphere.
    Bouncing { velocity: Vec4 },
    /// Swings about its anchor, without friction.
    Tethered { velocity: Vec4, anchor: Vec4 },
    /// Circles the origin, in the planes x-y and z-w.
    Circling,
}

pub struct Shared {
    pub position: Vec4,
}

pub fn init(at: &Place<1>) -> (Particle, Shared) {
    let label = if at.has_map() { at.label() } else { 1 + (3.0 * at.uniform::<f32>()) as u32 };
    let velocity = Vec4::random(at);
    let particle = match label {
        1 => Particle::Bouncing { velocity },
        2 => Particle::Tethered { velocity, anchor: Vec4::random(at) },
        0 | 3 => Particle::Circling,
        _ => panic!("this model knows labels 0 to 3"),
    };
    (particle, Shared { position: Vec4::random(at) })
}

pub fn advance(particle: &mut Particle, me: &mut Shared) {
    let position = me.position;
    let velocity = match particle {
        Particle::Bouncing { velocity } => {
            if position.dot(position) > 1.0 && position.dot(*velocity) > 0.0 {
                *velocity = -*velocity;
            }
            *velocity
        }
        Particle::Tethered { velocity, anchor } => {
            *velocity += (*anchor - position) * DT;
            *velocity
        }
        Particle::Circling => {
            // The second term draws it to the unit sphere; without it, the circle would widen for ever.
            let along = Vec4 { x: -position.y, y: position.x, z: -position.w, w: position.z };
            along + position * (1.0 - position.dot(position))
        }
    };
    me.position += velocity * DT;
}
