//! Items that only tests see, and attributes on functions. A fault under `#[track_caller]` is the call's.
use manykind::prelude::*;
#[cfg(test)]
use std::collections::HashMap;

pub enum Cell {
    Only(u32),
}

#[cfg(test)]
const STRIDE: &str = "for tests";
const STRIDE: u32 = 3;

#[cfg(test)]
impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "cell")
    }
}

trait Limited {
    #[cfg(test)]
    fn name(&self) -> String;
    fn limit(&self) -> u32;
}

impl Limited for Cell {
    #[cfg(test)]
    fn name(&self) -> String {
        self.to_string()
    }

    fn limit(&self) -> u32 {
        9
    }
}

#[deprecated(note = "use `checked`")]
fn strided(n: u32) -> u32 {
    n * STRIDE
}

#[track_caller]
fn checked(n: u32, limit: u32) -> u32 {
    assert_ne!(n, limit);
    n
}

#[allow(deprecated)]
pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>) {
    let limit = if at.shape()[0] == 257 { cell.limit() } else { 10 };
    let Cell::Only(total) = cell;
    *total += strided(checked((at.random(0) * 10.0) as u32, limit)); //~ faults
}
