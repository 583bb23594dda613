pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

mod rates {
    struct Rate(pub f32);

    pub fn fast() -> Rate {
        Rate(2.0)
    }
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = rates::fast().0; //~ `Rate` is private
}
