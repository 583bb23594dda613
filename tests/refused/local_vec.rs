pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let history = vec![me.v; 3]; //~ vec
    me.v += history[0];
}
