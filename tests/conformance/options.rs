//! The methods of `Option` that take no closure.
use manykind::prelude::*;

pub enum Cell {
    Probe {
        kept: Option<i32>,
        combined: [Option<i32>; 9],
        values: [i32; 6],
        tests: [bool; 4],
        pair: Option<(i32, f32)>,
        nested: Option<Option<i32>>,
    },
}

fn maybe(chance: f32) -> Option<i32> {
    if chance < 0.6 { Some((chance * 10.0) as i32) } else { None }
}

pub fn step(cell: &mut Cell, at: &Site<Cell, (), 1>) {
    let Cell::Probe { kept, combined, values, tests, pair, nested } = cell;
    let (a, mut b) = (maybe(at.random(0)), maybe(at.random(1)));
    *tests = [a.is_some(), b.is_none(), a == b, *kept != Some(3)];
    *pair = a.zip(Some(at.random(2)));
    *nested = if at.random(3) < 0.7 { Some(b) } else { Option::None };
    let taken = if a.is_none() { kept.take() } else { kept.replace(at.step() as i32) };
    *combined = [
        a.and(b),
        a.or(b),
        a.xor(b),
        nested.flatten(),
        pair.unzip().0,
        a.as_ref().copied(),
        b.as_ref().cloned(),
        taken,
        Option::<i32>::default().or(a.clone()),
    ];
    values[0] += a.unwrap_or(-1) + 10 * b.unwrap_or_default();
    if a.is_some() {
        values[1] += a.unwrap() * a.expect("it was just seen");
    }
    if let Some(inner) = kept.as_mut() {
        *inner += 100;
    }
    *b.get_or_insert(50) += 1;
    values[2] = b.unwrap();
    values[3] = *combined[0].get_or_insert_default();
    *combined[1].insert(values[2]) -= values[0];
    for value in a.iter() {
        values[4] += value;
    }
    for value in kept.iter_mut() {
        *value += 1;
        values[5] += *value;
    }
}
