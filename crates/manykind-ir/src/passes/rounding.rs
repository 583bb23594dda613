//! The rewrites that can change a result's bits. They run once per kind, before planning, so all plans agree.

use super::fast::{use_estimates, use_products};
use super::fuse::fuse;
use super::powers::expand_powers;
use super::quotients::divide_by_constants;
use super::routines::inline_early_routines;
use super::{dead_code, optimise, rewrite};
use crate::{Array, Function};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rounding {
    /// Whether `a * b + c` rounds once, small powers are products, and `tabulate` makes tables.
    pub fuse: bool,
    /// Whether our own maths routines replace the device's library.
    pub own_routines: bool,
    /// Whether division may use a reciprocal. Without `own_routines`, the GPU's approximations are used too.
    pub is_fast: bool,
}

impl Rounding {
    fn estimates(self) -> bool {
        self.is_fast && !self.own_routines
    }

    /// The device-independent rewrites, which run before hoisting.
    pub(super) fn before_hoisting(self, mut function: Function) -> Function {
        if self.fuse {
            function = expand_powers(&function, self.is_fast);
        }
        if self.is_fast {
            function = dead_code::remove(use_products(&function, self.estimates()));
        }
        if self.fuse { dead_code::remove(fuse(&function)) } else { function }
    }

    /// The rewrites after hoisting. They follow fusing, so that it cannot change an expanded division or routine.
    pub(super) fn after_hoisting(self, function: &Function, lookups: &[Array]) -> Function {
        let mut function = divide_by_constants(function);
        if self.own_routines {
            function = inline_early_routines(&function);
        }
        // Constants are folded first, since nothing folds an estimate.
        function = optimise(&function, lookups);
        if self.own_routines {
            function
        } else {
            rewrite(&function, |builder, _, inst| use_estimates(builder, inst, self.is_fast))
        }
    }
}
