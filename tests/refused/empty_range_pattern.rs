pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    if let ..0 = me.v as u8 { //~ range bound
        me.v = 1.0;
    }
}
