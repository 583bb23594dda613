pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

impl Shared {
    fn look(&'a self) {} //~ undeclared lifetime
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
