//! A sheet of heart tissue with eleven kinds of cell, coupled by diffusion.
//!
//! An electrode along the left edge paces it faster than some kinds can recover. The first wave crosses
//! the sheet whole; later ones break on those kinds and curl into spirals, which outlive the pacing.
//! With `--set beats=0`, the pacemaker at the right edge keeps a regular rhythm instead.
//!
//! A map's labels 0 to 10 are the kinds, in order, so 0 is muscle. Without a map, the model lays out its own tissue.
//! Time is in milliseconds, and voltage runs from 0 at rest to about 1 at the peak of a beat.
//! The equations are published ones, but mixing them like this is a demonstration, not physiology.
use manykind::prelude::*;

pub const SHAPE: [usize; 2] = [160, 240];
pub const STEPS: u64 = 6000;

/// The kinds. Each holds only its own state.
#[derive(Clone, Copy)]
pub enum Cell {
    Muscle(FentonKarma),
    MitchellSchaeffer { gate: f32 },
    BorderZone(FentonKarma),
    AlievPanfilov { recovery: f32 },
    Endocardium(BuenoOrovio),
    Pacemaker { recovery: f32 },
    Epicardium(BuenoOrovio),
    CorradoNiederer { gate: f32 },
    Fibroblast,
    RogersMcCulloch { recovery: f32 },
    Scar,
}

/// What every cell has, and what its neighbours may read.
#[derive(Clone, Copy)]
pub struct Shared {
    pub voltage: f32,
}

pub struct Params {
    pub dt: f32,
    /// The diffusion coefficient over the squared width of a cell.
    pub coupling: f32,
    /// How many times the electrode fires, and how long it waits in between.
    pub beats: u32,
    pub interval: f32,
    /// Without a map, whether to set islands of the other kinds into the muscle.
    pub islands: bool,
}

impl Default for Params {
    fn default() -> Self {
        Self { dt: 0.3, coupling: 0.35, beats: 7, interval: 130.0, islands: true }
    }
}

pub fn derive(p: &mut Params) {
    assert!(p.dt > 0.0 && p.coupling >= 0.0, "`dt` must be above 0, and `coupling` at least 0");
    let longest = 0.25 / p.coupling;
    assert!(p.dt <= longest, "diffusion is unstable unless `dt` is at most {longest:.2e} ms");
}

/// A disc of one kind. Its measures are fractions of the sheet, so the layout suits any shape.
#[derive(Clone, Copy)]
struct Island {
    label: u32,
    down: f32,
    across: f32,
    radius: f32,
}

/// Later islands cover earlier ones.
const ISLANDS: [Island; 10] = [
    Island { label: 1, down: 0.28, across: 0.25, radius: 0.11 },
    Island { label: 6, down: 0.75, across: 0.30, radius: 0.09 },
    Island { label: 2, down: 0.50, across: 0.55, radius: 0.17 },
    Island { label: 8, down: 0.50, across: 0.55, radius: 0.08 },
    Island { label: 10, down: 0.50, across: 0.55, radius: 0.05 },
    Island { label: 3, down: 0.15, across: 0.52, radius: 0.07 },
    Island { label: 7, down: 0.87, across: 0.58, radius: 0.07 },
    Island { label: 4, down: 0.25, across: 0.80, radius: 0.06 },
    Island { label: 9, down: 0.72, across: 0.82, radius: 0.08 },
    Island { label: 5, down: 0.50, across: 0.95, radius: 0.06 },
];

/// The label that the model's own layout gives to a place.
fn island_label(at: &Place<2>) -> u32 {
    let [row, column] = at.pos();
    let [height, width] = at.shape();
    let fraying = 0.85 + 0.3 * at.uniform::<f32>();
    let mut label = 0;
    for island in ISLANDS {
        let down = row as f32 - island.down * height as f32;
        let across = column as f32 - island.across * width as f32;
        let radius = island.radius * height.min(width) as f32 * fraying;
        if down * down + across * across < radius * radius {
            label = island.label;
        }
    }
    label
}

pub fn init(at: &Place<2>, p: &Params) -> (Cell, Shared) {
    let label = if !at.has_map() && p.islands { island_label(at) } else { at.label() };
    let cell = match label {
        0 => Cell::Muscle(FentonKarma::RESTED),
        1 => Cell::MitchellSchaeffer { gate: 1.0 },
        2 => Cell::BorderZone(FentonKarma::RESTED),
        3 => Cell::AlievPanfilov { recovery: 0.0 },
        4 => Cell::Endocardium(BuenoOrovio::RESTED),
        5 => Cell::Pacemaker { recovery: 2.0 },
        6 => Cell::Epicardium(BuenoOrovio::RESTED),
        7 => Cell::CorradoNiederer { gate: 1.0 },
        8 => Cell::Fibroblast,
        9 => Cell::RogersMcCulloch { recovery: 0.0 },
        10 => Cell::Scar,
        _ => panic!("this model knows labels 0 to 10"),
    };
    (cell, Shared { voltage: 0.0 })
}

pub fn beat(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>, p: &Params) {
    let u = me.voltage;
    let current = match cell {
        Cell::Muscle(gates) => gates.advance(u, &MUSCLE, p.dt),
        Cell::BorderZone(gates) => gates.advance(u, &BORDER_ZONE, p.dt),
        Cell::Endocardium(gates) => gates.advance(u, &ENDOCARDIUM, p.dt),
        Cell::Epicardium(gates) => gates.advance(u, &EPICARDIUM, p.dt),
        Cell::MitchellSchaeffer { gate } => mitchell_schaeffer(u, gate, p.dt),
        Cell::CorradoNiederer { gate } => corrado_niederer(u, gate, p.dt),
        Cell::AlievPanfilov { recovery } => aliev_panfilov(u, recovery, p.dt),
        Cell::RogersMcCulloch { recovery } => rogers_mcculloch(u, recovery, p.dt),
        Cell::Pacemaker { recovery } => fitzhugh_nagumo(u, recovery, p.dt),
        // Only a leak: the passive membrane of Kohl, Kamkin, Kiseleva and Noble (1994), Exp. Physiol. 79, 943.
        Cell::Fibroblast => -0.02 * u,
        Cell::Scar => return,
    };
    me.voltage = u + p.dt * (current + p.coupling * inflow(u, at) + electrode(u, at, p));
}

/// The five-point Laplacian. No current crosses into scar or leaves the sheet.
fn inflow(u: f32, at: &Site<Cell, Shared, 2>) -> f32 {
    let mut sum = 0.0;
    for offset in [[-1, 0], [1, 0], [0, -1], [0, 1]] {
        if !matches!(at.near_kind(offset), Cell::Scar) {
            sum += at.near(offset).voltage - u;
        }
    }
    sum
}

/// Pulls the first columns towards the peak voltage for 2 ms at the start of each beat.
fn electrode(u: f32, at: &Site<Cell, Shared, 2>, p: &Params) -> f32 {
    let [_, column] = at.pos();
    if column >= 4 {
        return 0.0;
    }
    let time = at.step() as f32 * p.dt;
    let fired = (time / p.interval).floor();
    if fired < p.beats as f32 && time - fired * p.interval < 2.0 { 1.0 - u } else { 0.0 }
}

/// The papers' smooth step, `(1 + tanh(x)) / 2`.
fn smooth_step(x: f32) -> f32 {
    1.0 / (1.0 + (-2.0 * x).exp())
}

// Each equation below moves its own state on by `dt`, and returns the rate at which it changes the voltage.

/// Mitchell and Schaeffer (2003), Bull. Math. Biol. 65, 767: two currents and one gate.
fn mitchell_schaeffer(u: f32, gate: &mut f32, dt: f32) -> f32 {
    let current = *gate * u * u * (1.0 - u) / 0.3 - u / 6.0;
    *gate += dt * if u < 0.13 { (1.0 - *gate) / 120.0 } else { -*gate / 150.0 };
    current
}

/// Corrado and Niederer (2016), Math. Biosci. 281, 46: a true threshold, and a gated outward current.
/// The time constants are chosen here for a short beat.
fn corrado_niederer(u: f32, gate: &mut f32, dt: f32) -> f32 {
    let current = *gate * u * (u - 0.13) * (1.0 - u) / 0.3 - (1.0 - *gate) * u / 6.0;
    *gate += dt * if u < 0.13 { (1.0 - *gate) / 60.0 } else { -*gate / 60.0 };
    current
}

/// Aliev and Panfilov (1996), Chaos Solitons Fractals 7, 293: recovery whose speed depends on the state.
fn aliev_panfilov(u: f32, recovery: &mut f32, dt: f32) -> f32 {
    let (k, a, time_unit) = (8.0, 0.15, 12.9);
    let current = k * u * (u - a) * (1.0 - u) - u * *recovery;
    let speed = 0.002 + 0.2 * *recovery / (u + 0.3);
    *recovery += dt / time_unit * speed * (k * u * (1.0 + a - u) - *recovery);
    current / time_unit
}

/// Rogers and McCulloch (1994), IEEE Trans. Biomed. Eng. 41, 743: a cubic that never undershoots rest.
fn rogers_mcculloch(u: f32, recovery: &mut f32, dt: f32) -> f32 {
    let current = 0.26 * u * (u - 0.13) * (1.0 - u) - 0.1 * u * *recovery;
    *recovery += dt * 0.013 * (u - *recovery);
    current
}

/// FitzHugh (1961), Biophys. J. 1, 445, and Nagumo, Arimoto and Yoshizawa (1962), Proc. IRE 50, 2061,
/// with enough steady current to fire by itself. The two time scales are chosen here.
fn fitzhugh_nagumo(u: f32, recovery: &mut f32, dt: f32) -> f32 {
    // The equation's own variable swings from -2 to 2.
    let x = 4.0 * u - 2.0;
    let rate = (x - x * x * x / 3.0 - *recovery + 0.8) / 2.0;
    *recovery += dt * (x + 0.7 - 0.8 * *recovery) / 500.0;
    rate / 4.0
}

/// Fenton and Karma (1998), Chaos 8, 20: a fast gate `v` and a slow gate `w` govern three currents.
#[derive(Clone, Copy)]
pub struct FentonKarma {
    pub v: f32,
    pub w: f32,
}

/// The constants in which the two sets differ, under the paper's names.
struct FentonKarmaSet {
    u_c: f32,
    /// Below and above a voltage of 0.04.
    tau_v_open: [f32; 2],
    tau_w_close: f32,
    tau_w_open: f32,
    tau_d: f32,
    tau_r: f32,
    tau_si: f32,
    u_si: f32,
}

/// Sets 6 and 4 of Fenton, Cherry, Hastings and Evans (2002), Chaos 12, 852. Spirals break up in both.
const MUSCLE: FentonKarmaSet = FentonKarmaSet {
    u_c: 0.13,
    tau_v_open: [9.0, 8.0],
    tau_w_close: 250.0,
    tau_w_open: 60.0,
    tau_d: 0.395,
    tau_r: 33.33,
    tau_si: 29.0,
    u_si: 0.5,
};
const BORDER_ZONE: FentonKarmaSet = FentonKarmaSet {
    u_c: 0.15,
    tau_v_open: [15.6, 5.0],
    tau_w_close: 350.0,
    tau_w_open: 80.0,
    tau_d: 0.407,
    tau_r: 34.0,
    tau_si: 26.5,
    u_si: 0.45,
};

impl FentonKarma {
    const RESTED: Self = Self { v: 1.0, w: 1.0 };

    fn advance(&mut self, u: f32, set: &FentonKarmaSet, dt: f32) -> f32 {
        let slow_inward = self.w * smooth_step(15.0 * (u - set.u_si)) / set.tau_si;
        if u < set.u_c {
            let tau_v_open = if u < 0.04 { set.tau_v_open[0] } else { set.tau_v_open[1] };
            self.v += dt * (1.0 - self.v) / tau_v_open;
            self.w += dt * (1.0 - self.w) / set.tau_w_open;
            return slow_inward - u / 9.0;
        }
        let fast_inward = self.v * (u - set.u_c) * (1.0 - u) / set.tau_d;
        self.v -= dt * self.v / 3.33;
        self.w -= dt * self.w / set.tau_w_close;
        fast_inward + slow_inward - 1.0 / set.tau_r
    }
}

/// Bueno-Orovio, Cherry and Fenton (2008), J. Theor. Biol. 253, 544: human ventricle with three gates.
#[derive(Clone, Copy)]
pub struct BuenoOrovio {
    pub v: f32,
    pub w: f32,
    pub s: f32,
}

/// Each pair is a time constant at low and at high voltage.
struct BuenoOrovioSet {
    peak: f32,
    theta_v_open: f32,
    tau_v_open: [f32; 2],
    tau_w_open: [f32; 2],
    k_w: f32,
    u_w: f32,
    tau_w_close: f32,
    tau_w_rest: f32,
    w_raised: f32,
    tau_fi: f32,
    tau_o: [f32; 2],
    tau_so: [f32; 2],
    k_so: f32,
    tau_s: [f32; 2],
    tau_si: f32,
}

const EPICARDIUM: BuenoOrovioSet = BuenoOrovioSet {
    peak: 1.55,
    theta_v_open: 0.006,
    tau_v_open: [60.0, 1150.0],
    tau_w_open: [60.0, 15.0],
    k_w: 65.0,
    u_w: 0.03,
    tau_w_close: 200.0,
    tau_w_rest: 0.07,
    w_raised: 0.94,
    tau_fi: 0.11,
    tau_o: [400.0, 6.0],
    tau_so: [30.0181, 0.9957],
    k_so: 2.0458,
    tau_s: [2.7342, 16.0],
    tau_si: 1.8875,
};
const ENDOCARDIUM: BuenoOrovioSet = BuenoOrovioSet {
    peak: 1.56,
    theta_v_open: 0.2,
    tau_v_open: [75.0, 10.0],
    tau_w_open: [6.0, 140.0],
    k_w: 200.0,
    u_w: 0.016,
    tau_w_close: 280.0,
    tau_w_rest: 0.0273,
    w_raised: 0.78,
    tau_fi: 0.1,
    tau_o: [470.0, 6.0],
    tau_so: [40.0, 1.2],
    k_so: 2.0,
    tau_s: [2.7342, 2.0],
    tau_si: 2.9013,
};

impl BuenoOrovio {
    const RESTED: Self = Self { v: 1.0, w: 1.0, s: 0.0 };

    fn advance(&mut self, voltage: f32, set: &BuenoOrovioSet, dt: f32) -> f32 {
        // The paper's voltage peaks at about 1.5, not 1.
        let u = voltage * set.peak;
        let mut current = 0.0;

        if u >= 0.3 {
            // Implicit in `peak - u`: the upstroke is faster than one step.
            let rate = self.v * (u - 0.3) / set.tau_fi;
            current += rate * (set.peak - u) / (1.0 + dt * rate);
            self.v -= dt * self.v / 1.4506;
        } else if u >= set.theta_v_open {
            self.v -= dt * self.v / set.tau_v_open[1];
        } else {
            self.v += dt * (1.0 - self.v) / set.tau_v_open[0];
        }

        let s_target = smooth_step(2.0994 * (u - 0.9087));
        if u >= 0.13 {
            current += self.w * self.s / set.tau_si - 1.0 / blend(set.tau_so, set.k_so * (u - 0.65));
            self.w -= dt * self.w / set.tau_w_close;
            self.s += dt * (s_target - self.s) / set.tau_s[1];
        } else {
            let (tau_o, w_target) = if u < 0.006 {
                (set.tau_o[0], 1.0 - u / set.tau_w_rest)
            } else {
                (set.tau_o[1], set.w_raised)
            };
            current -= u / tau_o;
            self.w += dt * (w_target - self.w) / blend(set.tau_w_open, set.k_w * (u - set.u_w));
            self.s += dt * (s_target - self.s) / set.tau_s[0];
        }
        current / set.peak
    }
}

/// Passes smoothly from the first of a pair to the second as `x` rises through zero.
fn blend(pair: [f32; 2], x: f32) -> f32 {
    pair[0] + (pair[1] - pair[0]) * smooth_step(x)
}
