pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

mod rates {
    pub(crate) const FAST: f32 = 2.0;
}

pub use rates::FAST; //~ cannot be re-exported

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
