pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = unsafe { me.v.to_int_unchecked::<u8>() } as f32; //~ unsafe
}
