pub enum Cell {
    Only,
}

pub(super) struct Shared { //~ too many leading `super`
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}
