//! Local arrays that are the same for every element, read at an index that is not.
use manykind::prelude::*;

pub enum Cell {
    Reader { extent: i32, wide: f64, flag: bool, small: u8 },
}

pub fn read(Cell::Reader { extent, wide, flag, small }: &mut Cell, at: &Site<Cell, (), 2>) {
    let (which, step) = (at.index() % 2, at.step());
    *extent += at.shape()[which];
    *wide += [step as f64, -0.5][which];
    *flag ^= [step == 1, step > 1][which];
    *small += [step as u8, 200][which];
}
