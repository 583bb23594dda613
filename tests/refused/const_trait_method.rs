pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

trait Rate {
    const fn rate() -> f32; //~ cannot be declared const
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
