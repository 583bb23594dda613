pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v += 1.0;
}

#[rustfmt::skip]
pub(crate) fn cool(_: &Cell, me: &mut Shared) { me.v *= 0.5 } //~ `cool` has no effect
