pub enum Cell {
    Only,
}

pub struct Shared {
    v: f32,
}

const fn checked(n: i32) -> i32 {
    assert_eq!(n, 1); //~ non-const
    n
}

pub fn step(_: &Cell, me: &mut Shared) {
    me.v = checked(1) as f32;
}
