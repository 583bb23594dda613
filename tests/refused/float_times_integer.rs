pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let n: i32 = 2;
    me.v = me.v * n; //~ cannot apply `*` to `f32` and `i32`
}
