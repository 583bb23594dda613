//! `std::ops` on a user's types, for values and references, with a float on either side.
use manykind::prelude::*;

use std::ops::{self, Add, AddAssign, Div, Index, IndexMut, Mul, MulAssign, Neg, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct V {
    x: f32,
    y: f32,
}

#[derive(Clone, Copy)]
pub struct Flags(u8);

impl Add for V {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

impl Sub<&V> for &V {
    type Output = V;
    fn sub(self, other: &V) -> Self::Output {
        *self + -*other
    }
}

impl Neg for V {
    type Output = V;
    fn neg(self) -> V {
        -1.0 * self
    }
}

impl Mul<f32> for V {
    type Output = V;
    fn mul(self, k: f32) -> V {
        V { x: self.x * k, y: self.y * k }
    }
}

impl Mul<V> for f32 {
    type Output = V;
    fn mul(self, v: V) -> V {
        v * self
    }
}

impl Mul for V {
    type Output = f32;
    fn mul(self, other: V) -> f32 {
        self.x * other.x + self.y * other.y
    }
}

impl Div<f32> for V {
    type Output = V;
    fn div(self, k: f32) -> V {
        self.mul(1.0 / k)
    }
}

impl AddAssign for V {
    fn add_assign(&mut self, other: V) {
        *self = Add::add(*self, other);
    }
}

impl MulAssign<f32> for V {
    fn mul_assign(&mut self, k: f32) {
        *self = *self * k;
    }
}

impl Index<usize> for V {
    type Output = f32;
    fn index(&self, axis: usize) -> &f32 {
        if axis == 0 { &self.x } else { &self.y }
    }
}

impl IndexMut<usize> for V {
    fn index_mut(&mut self, axis: usize) -> &mut f32 {
        match axis {
            0 => &mut self.x,
            _ => &mut self.y,
        }
    }
}

impl ops::BitOr for Flags {
    type Output = Flags;
    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl ops::Not for Flags {
    type Output = Flags;
    fn not(self) -> Flags {
        Flags(!self.0 & 0x3f)
    }
}

impl ops::ShlAssign<u32> for Flags {
    fn shl_assign(&mut self, by: u32) {
        self.0 = self.0.rotate_left(by);
    }
}

pub enum Body {
    Free { velocity: V },
    Pinned(Flags),
}

pub struct Shared {
    place: V,
}

pub fn init(at: &Place<1>) -> (Body, Shared) {
    let body = if at.label() == 0 { Body::Free { velocity: V::default() } } else { Body::Pinned(Flags(1)) };
    (body, Shared { place: V { x: at.random(0), y: at.random(1) } })
}

pub fn step(body: &mut Body, me: &mut Shared, at: &Site<Body, Shared, 1>) {
    let pull = &at.near([1]).place - &me.place;
    let axis = at.index() % 2;
    match body {
        Body::Free { velocity } => {
            *velocity += 0.3 * pull / (1.0 + pull * pull);
            *velocity *= 0.9;
            velocity[axis] -= 0.01 * pull[1 - axis];
            me.place += *velocity * 0.5;
        }
        Body::Pinned(flags) => {
            *flags = !*flags | Flags((pull[axis] > 0.0) as u8 * 0x80);
            *flags <<= axis as u32 + 1;
        }
    }
}
