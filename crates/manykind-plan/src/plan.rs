//! The plans there are, and which of them a model can use.

use std::fmt;
use std::str::FromStr;

use manykind_ir::{Model, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Cuda,
    Cpu,
}

/// Which thread takes which element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dispatch {
    /// One thread per element, with the compiler's `switch`.
    Switch,
    /// Every lane computes the arms of all kinds, and keeps its own.
    Select,
    /// One launch per kind.
    Kernels,
}

/// Where a field lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// One array per field, in grid order. Kinds overlay the same columns.
    Columns,
    /// Each kind's elements packed together, at their own size.
    Pools,
}

const DISPATCHES: [(Dispatch, &str); 3] =
    [(Dispatch::Switch, "switch"), (Dispatch::Select, "select"), (Dispatch::Kernels, "kernels")];
const LAYOUTS: [(Layout, &str); 2] = [(Layout::Columns, "columns"), (Layout::Pools, "pools")];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub dispatch: Dispatch,
    pub layout: Layout,
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("`{0}` is not a plan: write DISPATCH/LAYOUT, as in `kernels/pools`; `manykind plans` lists them")]
    Unknown(String),
    #[error("the plan `{plan}` cannot be used: {reason}")]
    Illegal { plan: Plan, reason: String },
}

impl Plan {
    /// Every plan that `target` can use for this model.
    pub fn legal(model: &Model, program: &Program, target: Target) -> Vec<Self> {
        let all =
            DISPATCHES.iter().flat_map(|&(dispatch, _)| LAYOUTS.map(|(layout, _)| Self { dispatch, layout }));
        all.filter(|plan| plan.check(model, program, target).is_ok()).collect()
    }

    /// Pools where they are legal.
    pub fn choose(program: &Program, target: Target) -> Self {
        match program.kind_changer() {
            None => Self { dispatch: Dispatch::Kernels, layout: Layout::Pools },
            Some(_) if target == Target::Cpu => Self { dispatch: Dispatch::Select, layout: Layout::Columns },
            Some(_) => Self { dispatch: Dispatch::Switch, layout: Layout::Columns },
        }
    }

    pub fn check(self, model: &Model, program: &Program, target: Target) -> Result<(), PlanError> {
        let reason = match (self.dispatch, self.layout, program.kind_changer()) {
            (_, Layout::Pools, Some(phase)) => {
                format!(
                    "phase `{}` can change an element's kind, and a pool holds one kind",
                    model.phases[phase].name
                )
            }
            (Dispatch::Select, ..) if target == Target::Cuda => "`select` runs on the CPU".to_owned(),
            (Dispatch::Switch | Dispatch::Select, Layout::Pools, _) => {
                "it goes through the grid in order, and pools are not in that order".to_owned()
            }
            (Dispatch::Kernels, Layout::Columns, _) => "`kernels` runs over pools".to_owned(),
            _ => return Ok(()),
        };
        Err(PlanError::Illegal { plan: self, reason })
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", DISPATCHES[self.dispatch as usize].1, LAYOUTS[self.layout as usize].1)
    }
}

impl FromStr for Plan {
    type Err = PlanError;

    fn from_str(text: &str) -> Result<Self, PlanError> {
        let (dispatch, layout) = text.split_once('/').unwrap_or_default();
        let dispatch = DISPATCHES.iter().find(|row| row.1 == dispatch);
        let layout = LAYOUTS.iter().find(|row| row.1 == layout);
        let plan =
            dispatch.zip(layout).map(|(dispatch, layout)| Self { dispatch: dispatch.0, layout: layout.0 });
        plan.ok_or_else(|| PlanError::Unknown(text.to_owned()))
    }
}
