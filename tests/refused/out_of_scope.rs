pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

pub fn step(_: &Cell, me: &mut Shared) {
    {
        let inner = me.v;
        me.v += inner;
    }
    me.v = inner; //~ cannot find
}
