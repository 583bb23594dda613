//! Small and large meshes: added to, read in a later phase and in control functions, and emptied.
// conformance: steps=6
use manykind::prelude::*;

pub enum Particle {
    Light,
    Heavy,
    Stray,
}

#[derive(Default)]
pub struct Shared {
    pub felt: f64,
}

pub struct Tallies {
    pub few: Bins<1>,
    pub mesh: [Bins<2>; 2],
    /// It is too large to have stripes.
    pub volume: Bins<3>,
    pub past_64_bits: Bins<1>,
}

impl Default for Tallies {
    fn default() -> Self {
        Self {
            few: Bins::new([7], 1.0 / 1024.0),
            mesh: [Bins::new([20, 30], 1e-6), Bins::new([20, 30], 0.25)],
            volume: Bins::new([30, 31, 32], 1e-9),
            past_64_bits: Bins::new([2], 1.0),
        }
    }
}

#[derive(Default)]
pub struct Params {
    pub turn: usize,
    pub read: [f64; 3],
}

pub fn deposit(particle: &Particle, at: &Site<Particle, Shared, 1>, p: &Params, t: &Tallies) {
    let (n, x) = (at.index(), at.normal::<f64>());
    t.few.add([n % 7], x);
    t.mesh[n % 2].add([n % 20, n / 7 % 30], x * 3.0);
    match particle {
        Particle::Light => t.volume.add([n % 30, n % 31, n % 32], x),
        Particle::Heavy => t.past_64_bits.add([n % 2], if n % 2 == 0 { 9e18 } else { -8e18 }),
        Particle::Stray if p.turn == 4 && at.shape()[0] == 97 => t.few.add([n], 1.0), //~ faults
        Particle::Stray if p.turn == 5 && at.shape()[0] == 257 => t.few.add([0], 1e16), //~ faults
        Particle::Stray => {}
    }
}

pub fn feel(_: &Particle, me: &mut Shared, at: &Site<Particle, Shared, 1>, t: &Tallies) {
    let (n, [rows, columns]) = (at.index(), t.mesh[0].shape());
    me.felt += t.few.get([n % 7]) + t.mesh[n / 3 % 2].get([n % rows, n % columns]) + t.volume.get([1, 1, 1]);
}

pub fn tidy(p: &mut Params, t: &mut Tallies) {
    p.read[0] += t.mesh[0].get([0, 0]) + t.past_64_bits.get([1]);
    t.mesh[p.turn % 2].clear();
    p.read[1] += t.mesh[0].get([2, 0]) + t.mesh[1].get([1, 0]);
    if p.turn % 3 == 1 {
        t.few.clear();
        t.volume.clear();
        t.mesh[1].add([1, 0], 5.0);
    }
    p.read[2] += t.mesh[1].get([1, 0]) + t.mesh[1].get([3, 0]);
    p.turn += 1;
}
