pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

mod gates {
    pub struct Gate {
        share: f32,
    }

    pub const OPEN: Gate = Gate { share: 1.0 };
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = gates::OPEN.share; //~ private
}
