//! Fresh random numbers of both widths: in `init`, in two phases, and in branches and loops that lanes leave apart.
use manykind::prelude::*;

pub enum Walker {
    Steady,
    Rejecting,
    Idle,
}

#[derive(Default)]
pub struct Shared {
    pub first: [f32; 3],
    pub second: f32,
    pub wide: [f64; 3],
    pub tries: u32,
}

pub fn init(at: &Place<2>) -> (Walker, Shared) {
    let walker = match at.label() {
        0 => Walker::Steady,
        1 => Walker::Rejecting,
        _ => Walker::Idle,
    };
    (walker, Shared { second: at.normal(), wide: [at.uniform(), at.normal(), 0.0], ..Default::default() })
}

fn in_circle(mut draw: impl FnMut() -> f64, tries: &mut u32) -> f64 {
    loop {
        let (x, y) = (draw(), draw());
        *tries += 1;
        if x * x + y * y < 0.5 {
            return x;
        }
    }
}

pub fn draw(walker: &Walker, me: &mut Shared, at: &Site<Walker, Shared, 2>) {
    me.first[0] = at.uniform();
    match walker {
        Walker::Steady if me.first[0] < 0.5 => me.wide[0] += at.normal::<f64>(),
        Walker::Steady => me.first[1] += at.normal::<f32>(),
        Walker::Rejecting => me.wide[1] += in_circle(|| at.uniform(), &mut me.tries),
        Walker::Idle => return,
    }
    me.first[2] = at.uniform::<f32>() + at.random(0);
    me.wide[2] = at.uniform::<f64>();
}

pub fn draw_again(_: &Walker, me: &mut Shared, at: &Site<Walker, Shared, 2>) {
    let fresh = at.uniform::<f32>();
    assert!(fresh != me.first[0], "two phases drew the same number");
    me.second += fresh;
}
