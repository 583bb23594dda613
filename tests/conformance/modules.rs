//! Modules, `use`, aliases, privacy, shadowing, and items inside functions.
use manykind::prelude::{Place, Site as Around};

use self::life::{
    Creature::{self, *},
    energy::{self as fuel, Store},
};

const RATE: f32 = 0.5;

pub mod life {
    pub enum Creature {
        Plant(energy::Store),
        Grazer { store: energy::Store, r#type: u8 },
    }

    const RATE: f32 = 0.125;

    pub mod energy {
        pub struct Store {
            amount: f32,
            pub(crate) meals: u32,
        }

        impl Store {
            pub fn new(amount: f32) -> Self {
                Store { amount, meals: 0 }
            }

            pub(super) fn spend(&mut self) -> f32 {
                self.amount -= super::RATE * crate::scale(self.amount);
                self.amount
            }
        }

        pub fn feed(store: &mut Store, food: f32) {
            store.amount += food * crate::RATE;
            store.meals += 1;
        }
    }

    impl Creature {
        pub fn live(&mut self) -> f32 {
            let (Self::Plant(store) | Self::Grazer { store, .. }) = self;
            store.spend()
        }
    }
}

mod units {
    pub use super::life::energy::feed as eat;
    pub type Scent = f32;

    pub fn scale(x: Scent) -> Scent {
        x * 3.0
    }
}

use units::*;

pub struct Ground {
    scent: Scent,
}

type Kind = Creature;
type Here = Around<Kind, Ground, 2>;
type Start = (Kind, Ground);

/// Comes before the `scale` of the glob import.
fn scale(x: f32) -> f32 {
    x * 0.75
}

pub fn init(at: &Place<2>) -> Start {
    let store = Store::new(at.random(0));
    (
        if at.label() == 0 { Plant(store) } else { Kind::Grazer { store, r#type: at.index() as u8 } },
        Ground { scent: 0.0 },
    )
}

pub fn step(creature: &mut Kind, ground: &mut Ground, at: &Here) {
    const RATE: f32 = 2.0;
    struct Sniff(f32);
    impl Sniff {
        fn at(site: &Here, offset: [i32; 2]) -> Self {
            Self(site.near(offset).scent * RATE)
        }
    }

    match creature {
        Plant(store) => fuel::feed(store, weaker(self::RATE)),
        Grazer { store, r#type } => eat(store, Sniff::at(at, [0, *r#type as i32 % 3 - 1]).0),
    }
    let scale = scale(creature.live());
    ground.scent = {
        use units::scale as triple;
        let scale = triple(scale);
        scale + 1.0
    } - scale;

    fn weaker(x: f32) -> f32 {
        x / RATE
    }
}
