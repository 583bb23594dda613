pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let v = me.v;
    me.v = const { v }; //~ the variable `v` in a constant
}
