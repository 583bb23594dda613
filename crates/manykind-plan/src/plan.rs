//! The plans there are, and which of them a model can use.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use manykind_ir::{Model, Program};

use crate::method::METHODS;
use crate::{Branching, Config, Dispatch, Grouping, Limits, Method, Work, march};

/// With fewer cases than this, NVRTC makes no jump table.
const FEWEST_TABLE_CASES: usize = 5;

/// About what it costs an element to be found through a list, and to have its fields gathered.
const GROUPING_OPERATIONS: f64 = 100.0;

const MARCHES: [usize; 4] = [1, 2, 4, 8];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Cuda,
    Cpu,
}

/// Where a field lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// An array of tagged unions.
    Union,
    /// One array per field, in grid order. Kinds overlay the same columns.
    Columns,
    /// As columns, in aligned groups of 16 bytes.
    Packets,
    /// Each kind's elements packed together, at their own size.
    Pools,
    /// An array of objects, each led by the pointer to its vtable.
    Objects,
    /// As a one-shot call's caller has them: one array per field, with an element's components side by side.
    Arrays,
}

const LAYOUTS: [(Layout, &str); 6] = [
    (Layout::Union, "union"),
    (Layout::Columns, "columns"),
    (Layout::Packets, "packets"),
    (Layout::Pools, "pools"),
    (Layout::Objects, "objects"),
    (Layout::Arrays, "arrays"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub dispatch: Dispatch,
    pub layout: Layout,
    /// The steps that one pass takes, with all their phases. Without it, each phase has a pass of its own.
    pub march: Option<usize>,
    pub in_order: Option<InOrder>,
}

/// The phases that go through the grid in order, in a plan whose other phases group kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InOrder {
    dispatch: Dispatch,
    /// A bit for each of the model's `count` phases.
    phases: u64,
    count: u8,
}

impl InOrder {
    /// `None` if there are too many phases, or if they all agree.
    fn new(dispatch: Dispatch, phases: &[bool]) -> Option<Self> {
        let bits = || phases.iter().rev().fold(0, |bits, &own| 2 * bits + u64::from(own));
        let is_mixed = phases.len() <= 64 && phases.contains(&true) && phases.contains(&false);
        is_mixed.then(|| Self { dispatch, phases: bits(), count: phases.len() as u8 })
    }

    pub fn has(self, phase: usize) -> bool {
        self.phases >> phase.min(63) & 1 == 1
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("`{0}` is not a plan: write DISPATCH/LAYOUT, as in `kernels/pools`; `manykind plans` lists them")]
    Unknown(String),
    #[error("the plan `{plan}` cannot be used: {reason}")]
    Illegal { plan: Plan, reason: String },
}

/// What is to be planned for.
#[derive(Clone)]
pub struct Problem {
    pub model: Arc<Model>,
    pub program: Arc<Program>,
    pub target: Target,
    pub limits: Limits,
    /// Whether the caller supplies kinds and fields afresh for each step.
    pub is_one_shot: bool,
    /// The number of elements, or of values in a table's column if that is more.
    pub largest: usize,
    /// For a slab: the steps between exchanges of its halo.
    pub exchange_steps: Option<u64>,
}

impl Problem {
    pub fn kinds_change(&self) -> bool {
        self.is_one_shot || self.program.kind_changer().is_some()
    }

    /// Whether no phase does anything to an element of this kind.
    pub fn is_idle(&self, kind: usize) -> bool {
        self.program.effects.iter().all(|phase| phase[kind].is_idle())
    }

    pub fn legal_plans(&self) -> Vec<Plan> {
        let layout = match (self.is_one_shot, self.kinds_change()) {
            (true, _) => Layout::Arrays,
            (_, true) => Layout::Columns,
            _ => Layout::Pools,
        };
        // Any choice of phases can be forced, but only the likeliest is listed.
        let dispatch = if self.target == Target::Cpu { Dispatch::Select } else { Dispatch::Switch };
        let suits =
            |phase| self.kinds_share_code(phase) && !(layout == Layout::Pools && self.uses_payload(phase));
        let in_order = InOrder::new(dispatch, &Vec::from_iter((0..self.model.phases.len()).map(suits)));
        let mixed = Plan::all().filter(|plan| plan.layout == layout && in_order.is_some());
        let plans = Plan::all().chain(mixed.map(|plan| Plan { in_order, ..plan }));
        let fits =
            |plan: &Plan| self.exchange_steps.is_none_or(|steps| plan.steps_per_pass() as u64 <= steps);
        plans.filter(|&plan| fits(&plan) && self.obstacle(plan).is_none()).collect()
    }

    /// Whether a warp that holds every kind would do little more work than a warp of one.
    fn kinds_share_code(&self, phase: usize) -> bool {
        let firsts = BTreeSet::from_iter(self.program.families(phase));
        let costs = firsts.iter().map(|&&kind| self.program.costs[phase][kind]);
        costs.clone().sum::<f64>() <= (2.0 * costs.fold(0.0, f64::max)).max(GROUPING_OPERATIONS)
    }

    fn uses_payload(&self, phase: usize) -> bool {
        self.program.fields_used(phase).any(|field| self.model.field(field).owner.is_some())
    }

    pub fn check(&self, plan: Plan) -> Result<(), PlanError> {
        self.obstacle(plan).map_or(Ok(()), |reason| Err(PlanError::Illegal { plan, reason }))
    }

    fn obstacle(&self, plan: Plan) -> Option<String> {
        use Branching::{JumpTable, Vtable};
        use Layout::*;
        let (is_cpu, kinds, method) = (self.target == Target::Cpu, self.model.kinds.len(), plan.method());
        let reason = match (method.branching, plan.layout) {
            _ if is_cpu && let Err(reason) = method.cpu_cost => reason,
            (_, Packets) if is_cpu => {
                "packets are for the GPU's 16-byte loads, and the CPU's vectors load columns"
            }
            (_, Arrays) if !self.is_one_shot => "`arrays` is the layout of the library's one-shot call",
            (_, layout) if self.is_one_shot && layout != Arrays => {
                "a one-shot call works on the caller's `arrays`"
            }
            (Vtable, layout) if layout != Objects => "`virtual` needs the vtable pointers of `objects`",
            (branching, Objects) if branching != Vtable => {
                "only `virtual` has a use for the vtable pointers of `objects`"
            }
            (_, Objects) if self.exchange_steps.is_some() && self.kinds_change() => {
                "kinds change, and a vtable pointer cannot follow one from another process"
            }
            (_, Union) if is_cpu && method.has_vectors() => {
                "the CPU's vectors would have to gather every field of a union"
            }
            (_, Pools) if let Some(phase) = self.program.kind_changer() => {
                let phase = &self.model.phases[phase].name;
                return Some(format!(
                    "phase `{phase}` can change an element's kind, and a pool holds one kind"
                ));
            }
            (_, Pools) if method.grouping != Grouping::Grid => {
                "it goes through the grid in order, and pools are not in that order"
            }
            (JumpTable, _) if !self.limits.has_jump_tables => {
                "forcing a jump table needs NVRTC 12.3 or later"
            }
            (JumpTable, _) if kinds < FEWEST_TABLE_CASES => {
                return Some(format!(
                    "a jump table needs at least {FEWEST_TABLE_CASES} kinds, and the model has {kinds}"
                ));
            }
            _ if let Some(in_order) = plan.in_order => return self.obstacle_to_mixing(plan, in_order),
            _ if plan.march.is_some() => {
                let why_not = self.program.stencils(&self.model).as_ref().err().cloned();
                return why_not.or_else(|| march::obstacle(&Config::new(self, plan)));
            }
            _ => return None,
        };
        Some(reason.to_owned())
    }

    fn obstacle_to_mixing(&self, plan: Plan, in_order: InOrder) -> Option<String> {
        let (phases, own) = (&self.model.phases, Plan::new(in_order.dispatch, plan.layout).method());
        let needs_pool =
            |&phase: &usize| plan.layout == Layout::Pools && in_order.has(phase) && self.uses_payload(phase);
        Some(match own.cpu_cost {
            _ if own.grouping != Grouping::None
                || own.is_indirect()
                || plan.method().grouping == Grouping::None =>
            {
                "of two methods, one must be `ifs`, `switch` or `select`, and the other must group kinds"
                    .to_owned()
            }
            _ if usize::from(in_order.count) != phases.len() => {
                format!(
                    "it names a method for each of {} phases, and the model has {}",
                    in_order.count,
                    phases.len()
                )
            }
            Err(reason) if self.target == Target::Cpu => reason.to_owned(),
            _ => {
                let phase = &phases[(0..phases.len()).find(needs_pool)?].name;
                format!("phase `{phase}` uses a kind's own fields, and pools are not in grid order")
            }
        })
    }
}

impl Plan {
    /// It is legal for every model, and needs to know nothing of the map.
    pub const PLAIN: Self = Self::new(Dispatch::Switch, Layout::Columns);

    pub const fn new(dispatch: Dispatch, layout: Layout) -> Self {
        Self { dispatch, layout, march: None, in_order: None }
    }

    /// Those with one method, legal or not.
    pub fn all() -> impl Iterator<Item = Self> {
        let pairs =
            METHODS.iter().flat_map(|method| LAYOUTS.map(|(layout, _)| Self::new(method.dispatch, layout)));
        // A pass runs the code of all kinds at once, on whole columns.
        pairs.chain(
            MARCHES.map(|steps| Self { march: Some(steps), ..Self::new(Dispatch::Select, Layout::Columns) }),
        )
    }

    pub fn steps_per_pass(self) -> usize {
        self.march.unwrap_or(1)
    }

    pub fn method(self) -> &'static Method {
        &METHODS[self.dispatch as usize]
    }

    pub fn method_of(self, work: Work) -> &'static Method {
        match (work, self.in_order) {
            (Work::Phase(phase), Some(in_order)) if in_order.has(phase) => {
                &METHODS[in_order.dispatch as usize]
            }
            _ => self.method(),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phases = 0..self.in_order.map_or(1, |in_order| in_order.count.into());
        let names = Vec::from_iter(phases.map(|phase| self.method_of(Work::Phase(phase)).name));
        write!(f, "{}/{}", names.join("+"), LAYOUTS[self.layout as usize].1)?;
        self.march.map_or(Ok(()), |steps| write!(f, "/march{steps}"))
    }
}

impl FromStr for Plan {
    type Err = PlanError;

    fn from_str(text: &str) -> Result<Self, PlanError> {
        let (names, rest) = text.split_once('/').unwrap_or_default();
        let find = |name| Self::all().find(|plan| plan.to_string() == format!("{name}/{rest}"));
        let join = |phases: Vec<Self>| {
            let groups = |plan: &&Self| plan.method().grouping != Grouping::None;
            let (main, other) = (*phases.iter().max_by_key(groups)?, phases.iter().min_by_key(groups)?);
            let in_order =
                InOrder::new(other.dispatch, &Vec::from_iter(phases.iter().map(|&own| own != main)));
            // A third method would be lost.
            Some(Self { in_order, ..main }).filter(|plan| plan.to_string() == text)
        };
        names
            .split('+')
            .map(find)
            .collect::<Option<_>>()
            .and_then(join)
            .ok_or_else(|| PlanError::Unknown(text.to_owned()))
    }
}
