pub enum Cell {
    Only,
}

#[derive(Default)]
pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    Shared {} = Shared { v: me.v }; //~ does not mention the field `v`
}
