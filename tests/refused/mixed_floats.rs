pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    let wide: f64 = 0.5;
    me.v = wide; //~ mismatched types
}
