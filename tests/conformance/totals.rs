//! Sums and extremes of every type: exact however wild the values, whether kept in registers or added to in memory.
use manykind::prelude::*;

pub enum Source {
    Tame,
    Wild,
    Broken,
    Silent,
}

#[derive(Default)]
pub struct Totals {
    /// These two are never taken.
    pub ever: Sum<f64>,
    pub peak: Max<f32>,
    pub wide: Sum<f64>,
    pub narrow: Sum<f32>,
    pub huge: Sum<f64>,
    pub spoilt: [Sum<f32>; 3],
    pub by_digit: [Sum<f64>; 5],
    pub counts: (Sum<u8>, Sum<i64>, [Sum<usize>; 3]),
    pub ends: Ends,
}

#[derive(Default)]
pub struct Ends {
    pub least: Min<f64>,
    pub zeros: (Max<f32>, Min<f32>),
    pub nan: (Max<f64>, Min<f32>),
    pub signed: [Min<i16>; 2],
    pub unsigned: (Min<u32>, Max<u64>),
    pub unused: Max<i8>,
}

#[derive(Default)]
pub struct Seen {
    pub wide: [f64; 5],
    pub narrow: f32,
    pub huge: f64,
    pub spoilt: [f32; 3],
    pub least: Option<f64>,
    pub zeros: [f32; 2],
    pub signed: i16,
    pub count: u8,
    pub is_empty: bool,
    pub step: usize,
}

pub fn add(source: &Source, at: &Site<Source, (), 1>, t: &Totals) {
    let (x, n) = (at.normal::<f64>(), at.index());
    let any_size = f64::from_bits((at.uniform::<f64>() * 2046.0) as u64 * (1 << 52)).max(5e-324);
    match source {
        Source::Tame => {
            t.wide.add(x);
            t.narrow.add(x as f32);
            t.ends.zeros.0.add(-0.0);
            t.ends.zeros.1.add(0.0);
        }
        Source::Wild => {
            // All but the small terms cancel.
            for term in [any_size, x * 1e-200, -any_size, 5e-324] {
                t.wide.add(term);
            }
            t.narrow.add((any_size.min(1e30) * x) as f32);
            t.huge.add(f64::MAX * x.signum());
            t.ends.zeros.0.add(0.0);
            t.ends.zeros.1.add(-0.0);
        }
        Source::Broken => {
            t.spoilt[0].add(f32::INFINITY);
            t.spoilt[1].add(x.signum() as f32 * f32::INFINITY);
            t.spoilt[2].add(if n % 50 == 3 { f32::NAN } else { 1.5 });
            t.ends.nan.0.add(if n % 50 == 7 { -f64::NAN } else { f64::NEG_INFINITY });
            t.ends.nan.1.add(if n % 500 == 9 { f32::NAN } else { x as f32 });
        }
        Source::Silent => return,
    }
    t.ever.add(x * any_size.clamp(1e-30, 1e30));
    t.peak.add(x as f32);
    t.by_digit[n % 5].add(x * any_size.min(1e300));
    t.by_digit[4].add(0.1);
    t.counts.0.add(n as u8);
    t.counts.1.add((x * 4e18) as i64);
    t.counts.2[n % 3].add(n);
    t.ends.least.add(x);
    t.ends.signed[n % 2].add((x * 9000.0) as i16);
    t.ends.unsigned.0.add(u32::MAX - n as u32 % 2);
    t.ends.unsigned.1.add(x.to_bits());
}

pub fn look(seen: &mut Seen, t: &mut Totals) {
    t.wide.add(1e-310);
    seen.wide[seen.step] = t.wide.take();
    seen.narrow += t.narrow.take();
    seen.huge = t.huge.take();
    seen.spoilt = std::array::from_fn(|k| t.spoilt[k].take());
    seen.least = t.ends.least.take();
    seen.zeros = [t.ends.zeros.0.take().unwrap_or(1.0), t.ends.zeros.1.take().unwrap_or(1.0)];
    seen.signed = t.ends.signed[seen.step % 2].take().unwrap_or(-1);
    seen.count = t.counts.0.take();
    seen.is_empty = t.ends.unused.take().is_none() && t.ends.least.take().is_none();
    t.by_digit[seen.step] = Sum::default();
    seen.step += 1;
}

pub fn add_more(_: &Source, seen: &Seen, t: &Totals) {
    t.wide.add(seen.least.unwrap_or(0.25));
}
