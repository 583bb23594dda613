pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

fn half() -> f32 {
    0.5
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = const { half() }; //~ non-const
}
