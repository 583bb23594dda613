//! A new kind is built from the old payload, whose storage it may share, through whole values of the enum.
// conformance: steps=7
use manykind::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Token {
    Pair(i32, i32),
    Swapped(i32, i32),
    Wide(f64),
    Bytes([u8; 6]),
}

impl Token {
    fn next(self) -> Self {
        match self {
            Self::Pair(a, b) => Self::Swapped(b, a),
            Self::Swapped(a, b) => Self::Wide(a as f64 * 0.5 + b as f64),
            Self::Wide(x) => Self::Bytes([x as u8, 1, 2, 3, 4, (x / 3.0) as u8]),
            Self::Bytes([a, .., b]) => Self::Pair(a as i32 + 1, -(b as i32)),
        }
    }
}

pub fn step(token: &mut Token, at: &Site<Token, (), 1>) {
    let before = *token;
    for _ in 0..(at.random(0) * 4.0) as u32 {
        *token = token.next();
    }
    if *token == before {
        *token = Token::Pair(at.index() as i32, 9);
    } else if at.random(1) < 0.1 {
        *token = before;
    }
}
