pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

fn same<T>(x: T) -> T { x } //~ generic

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = same(me.v);
}
