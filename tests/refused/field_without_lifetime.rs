pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

struct View {
    v: &f32, //~ missing lifetime
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
