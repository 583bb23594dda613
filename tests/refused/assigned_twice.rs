pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let x = me.v;
    x = x * 2.0; //~ immutable
    me.v = x;
}
