pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

trait Twice {
    fn twice(self) {} //~ size of `Self`
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
