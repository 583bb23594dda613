//! Guards, ranges, or-patterns with bindings, `@`, slice patterns and default binding modes.
use manykind::prelude::*;

#[derive(Clone, Copy)]
pub struct Point {
    x: i32,
    y: i32,
}

pub enum Cell {
    Dot(Point),
    Circle { centre: Point, radius: i32 },
    Line(Point, Point),
    Row([i32; 5]),
    Blank,
}

pub struct Shared {
    band: u8,
    score: i32,
    heat: f32,
}

const LUCKY: i32 = 7;
const ORIGIN: (i32, bool) = (0, true);

fn band(n: i32, x: f32) -> u8 {
    let coarse = match n {
        i32::MIN..-5 => 0,
        -5..=-1 | LUCKY => 1,
        even @ (2 | 4 | 6) if x > 0.5 => even as u8,
        0..10 => 3,
        10.. => 5,
    };
    let fine = match x {
        0.0 => 10,
        ..0.25 => 20,
        0.25..=0.75 => 30,
        _ => 40,
    };
    coarse
        + fine
        + match (n, x < 0.5) {
            ORIGIN => 100,
            (_, true) => 50,
            (_, false) => 0,
        }
}

fn sum(&Point { x, y: down }: &Point, (scale, _): (i32, bool)) -> i32 {
    (x + down) * scale
}

pub fn init(at: &Place<2>) -> Cell {
    let [x, y] = at.pos();
    let (first, second) = (Point { x: x % 3, y: y % 8 }, Point { x: y % 5, y: x % 9 });
    match at.label() {
        0 => Cell::Dot(first),
        1 => Cell::Circle { centre: second, radius: y % 4 },
        2 => Cell::Line(first, second),
        3 => Cell::Row([x % 2, 1, 2, 3, y % 2]),
        _ => Cell::Blank,
    }
}

pub fn step(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, 2>) {
    let n = (at.random(0) * 24.0) as i32 - 9;
    me.band ^= band(n, (at.random(1) * 8.0).floor() / 8.0);
    match cell {
        Cell::Dot(Point { x, .. }) | Cell::Circle { radius: x, .. } | Cell::Line(_, Point { y: x, .. })
            if n > 3 =>
        {
            *x += n
        }
        // A failed guard moves on to the next alternative.
        Cell::Line(point, _) | Cell::Line(_, point) if point.y > 4 => point.x -= 1,
        Cell::Dot(point) | Cell::Circle { centre: point, .. } => point.y -= n,
        Cell::Row([first, .., last]) if n < 0 => (*first, *last) = (*last + n, *first - 1),
        Cell::Row([_, middle @ .., _]) => {
            let [a, b, c] = *middle;
            *middle = [b + n, c, a + 1];
        }
        Cell::Line(..) | Cell::Blank => {}
    }
    me.score += match *cell {
        Cell::Dot(ref point) => sum(point, (2, true)),
        Cell::Circle { centre: whole @ Point { y: 1.., .. }, ref mut radius } => {
            *radius += 1;
            whole.y
        }
        Cell::Row([0, second, ..] | [.., second, 0]) => second,
        Cell::Line(Point { x: 0, .. }, Point { mut y, .. }) => {
            y *= 3;
            y
        }
        _ => -1,
    };
    if matches!(&*cell, Cell::Circle { radius, .. } if *radius > 5) || matches!(n, 1 | 3..=5) {
        me.heat += 0.5;
    }
}
