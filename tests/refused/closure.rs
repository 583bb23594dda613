pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let double = |x: f32| x * 2.0; //~ closure
    me.v = double(me.v);
}
