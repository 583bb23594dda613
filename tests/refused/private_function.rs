pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

mod rates {
    fn opening() -> f32 {
        0.5
    }
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = rates::opening(); //~ private
}
