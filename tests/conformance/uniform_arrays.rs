//! An array that is the same for all elements, read at an index that is not.

use manykind::prelude::*;

pub enum Cell {
    Only,
}

pub struct Shared {
    extent: i32,
    picked: u64,
}

pub fn step(_: &Cell, me: &mut Shared, site: &Site<Cell, Shared, 2>) {
    me.extent = site.shape()[site.index() % 2];
    let row = [site.step(), 7, 2 * site.step()];
    me.picked += row[site.index() % 3];
}
