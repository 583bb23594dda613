//! The methods that arrays and tables get from slices, and a trait's method that comes before them.
use manykind::prelude::*;

pub enum Cell {
    Only { odd: [u8; 5], even: [(bool, f32); 4], found: u32 },
}

pub struct Params {
    rows: Vec<u32>,
    no_rows: Vec<u32>,
}

impl Default for Params {
    fn default() -> Self {
        Self { rows: vec![4, 5, 6], no_rows: Vec::new() }
    }
}

trait Ends {
    fn first(&self) -> u32;
}

impl Ends for [u32; 2] {
    fn first(&self) -> u32 {
        self[1]
    }
}

const BACKWARDS: [u8; 3] = {
    let mut items = [0; 3];
    items.copy_from_slice(&[1, 2, 3]);
    items.reverse();
    items
};

pub fn step(Cell::Only { odd, even, found }: &mut Cell, at: &Site<Cell, (), 1>, p: &Params) {
    let n = (at.random(0) * 7.0) as usize;
    if let Some(item) = odd.get_mut(n) {
        *item += BACKWARDS[n % 3];
    }
    *odd.last_mut().unwrap() += 1;
    even.first_mut().unwrap().1 = if n == 0 { f32::NAN } else { n as f32 };
    odd.reverse();
    let mut copy = [(true, 0.0); 4];
    copy.copy_from_slice(even);
    copy.reverse();
    *even = copy;

    let none: [u8; 0] = [];
    *found = *found * 2 + odd.contains(&(n as u8)) as u32;
    *found = *found * 2 + even.contains(even.last().unwrap()) as u32;
    *found += (odd.first().unwrap() + none.first().or(none.last()).unwrap_or(&9)) as u32;
    *found += [1, n as u32].first();
    *found += p.rows.first().unwrap() * 10 + p.no_rows.last().or(p.rows.last()).unwrap();
    assert_eq!(odd.last(), odd.get(4));
}
