pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

struct Near(i32);

impl PartialEq for Near {
    fn eq(&self, other: &Self) -> bool {
        self.0 / 2 == other.0 / 2
    }
}

const ZERO: Near = Near(0);

pub fn step(_: &Cell, me: &mut Shared) {
    if let ZERO = Near(1) { //~ non-structural
        me.v = 1.0;
    }
}
