//! The parts of the language that a seed turns on or off (swarm testing, Groce and others, 2012).

use crate::dice::Dice;

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident $percent:literal,)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub enum Feature { $($(#[$doc])* $name,)* }

        /// How many models in a hundred have each feature.
        const CHANCES: &[(Feature, usize)] = &[$((Feature::$name, $percent),)*];
    };
}

features! {
    Core 100,

    Arrays 60,
    Tuples 35,
    Structs 45,
    Enums 35,
    Options 40,
    Aliases 20,

    /// The ends of each integer type, NaN, infinities, subnormals and -0.
    EdgeValues 60,
    /// Literals without a suffix, and `let` without a type.
    Inference 70,
    Division 55,
    Shifts 55,
    Methods 60,
    RareMethods 25,
    FloatBits 30,
    RunTimeIndices 70,
    /// Assignments inside expressions, which show the order of evaluation.
    SideEffects 20,

    Branches 75,
    Matches 55,
    Guards 55,
    LetElse 30,
    EarlyReturns 35,
    ForLoops 50,
    Adaptors 65,
    WhileLoops 35,
    Jumps 65,
    References 45,

    Constants 30,
    Functions 45,
    InherentImpls 35,
    Operators 35,
    Traits 15,
    Modules 30,

    Shared 85,
    Init 85,
    Parameters 45,
    Tables 55,
    Neighbours 75,
    NeighbourKinds 40,
    Elements 25,
    Random 40,
    IdleKinds 40,
    KindChanges 35,
    /// Faults that happen at run time.
    Faults 19,
    /// Code that would fault without the test in front of it.
    GuardedFaults 40,
    /// Only seeds from `FIRST_GENERIC` on have this one and those after it.
    Closures 70,
    Chains 80,
    Slices 55,
    Generics 60,
    FunctionPointers 25,
    Statics 30,
    /// `push`, `collect` and their like in `derive`.
    GrowingTables 80,
    ReadOnlyShared 50,
    /// The same for `FIRST_TOTALS`.
    Totals 90,
    Bins 50,
    Controls 85,
    Stops 40,
    Draws 60,
    /// The same for `FIRST_TABULATE`.
    Tabulate 100,
}

pub struct Features(Vec<Feature>);

impl Features {
    pub fn choose(dice: &Dice, seed: u64) -> Self {
        let offered = CHANCES.iter().take_while(|(feature, _)| match feature {
            Feature::Closures => seed >= crate::FIRST_GENERIC,
            Feature::Totals => seed >= crate::FIRST_TOTALS,
            Feature::Tabulate => seed >= crate::FIRST_TABULATE,
            _ => true,
        });
        let mut chosen = Vec::from_iter(offered.filter(|(_, chance)| dice.percent(*chance)).map(|own| own.0));
        chosen.extend(chosen.contains(&Feature::Controls).then_some(Feature::Parameters));
        Self(chosen)
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.0.contains(&feature)
    }
}
