pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let _name = "muscle"; //~ string
    me.v = 0.0;
}
