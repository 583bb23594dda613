pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    match me.v as usize { //~ `usize::MAX..` not covered
        0..=usize::MAX => me.v = 1.0,
    }
}
