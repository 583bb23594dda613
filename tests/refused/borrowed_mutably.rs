pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

fn reset(x: &mut f32) {
    *x = 0.0;
}

pub fn step(_: &Cell, me: &mut Shared) {
    let x = me.v;
    reset(&mut x); //~ mutable
}
