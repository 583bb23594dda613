pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

trait Shape {}

impl Shape for f32 {}

pub fn step(_: &Cell, me: &mut Shared) {
    let _shape: &dyn Shape = &me.v; //~ dyn
}
