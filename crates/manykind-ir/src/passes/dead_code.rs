//! Removes values and stores that nothing can observe, by a backward walk.

use std::ops::Range;
use std::ptr;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::{Function, Label, LocalId, Memory, Op, Stmt, Value};

pub fn remove(mut function: Function) -> Function {
    walk_back(&mut function, true);
    function
}

/// Which components of locals are live where control flow splits and joins.
#[derive(Default)]
pub struct Liveness {
    /// Only locals that are loaded get bits, which keeps the sets small.
    first_bits: FxHashMap<LocalId, usize>,
    /// The live sets, keyed by the address of each branch, block and loop.
    after: FxHashMap<*const Stmt, FixedBitSet>,
    before_otherwise: FxHashMap<*const Stmt, FixedBitSet>,
}

impl Liveness {
    /// The result is valid until `function` is changed.
    pub fn of(function: &mut Function) -> Self {
        walk_back(function, false)
    }

    pub fn after(&self, stmt: &Stmt) -> &FixedBitSet {
        &self.after[&ptr::from_ref(stmt)]
    }

    pub fn before_otherwise(&self, branch: &Stmt) -> &FixedBitSet {
        &self.before_otherwise[&ptr::from_ref(branch)]
    }

    /// The bits that an access may touch.
    pub fn bits(&self, function: &Function, local: LocalId, component: Value) -> Range<usize> {
        let Some(&first) = self.first_bits.get(&local) else { return 0..0 };
        let len = function.locals[local.index()].len as usize;
        match function.constant(component) {
            Some(component) if (component as usize) < len => {
                first + component as usize..first + component as usize + 1
            }
            Some(_) => 0..0,
            None => first..first + len,
        }
    }
}

/// With `sweep` it removes dead code. Without, it only records the live sets.
fn walk_back(function: &mut Function, sweep: bool) -> Liveness {
    let (mut liveness, mut bits) = (Liveness::default(), 0);
    for inst in function.computed() {
        if let Op::Load(Memory::Local(local)) = inst.op {
            liveness.first_bits.entry(local).or_insert_with(|| {
                bits += function.locals[local.index()].len as usize;
                bits - function.locals[local.index()].len as usize
            });
        }
    }
    let mut body = std::mem::take(&mut function.body);
    let mut walker = Walker {
        function,
        liveness: &mut liveness,
        records: !sweep,
        used: FixedBitSet::with_capacity(function.insts.len()),
        after: FxHashMap::default(),
        loop_heads: FxHashMap::default(),
    };
    walker.body(&mut body, &mut FixedBitSet::with_capacity(bits), sweep);
    function.body = body;
    liveness
}

struct Walker<'a> {
    function: &'a Function,
    liveness: &'a mut Liveness,
    records: bool,
    used: FixedBitSet,
    /// The components of locals that are live after each enclosing label.
    after: FxHashMap<Label, FixedBitSet>,
    /// Those live at the head of each loop. They are kept between visits, so nested loops converge quickly.
    loop_heads: FxHashMap<Label, FixedBitSet>,
}

impl Walker<'_> {
    /// Updates `live` from the end of `body` to its start. Returns whether any statement in it is needed.
    fn body(&mut self, body: &mut Vec<Stmt>, live: &mut FixedBitSet, sweep: bool) -> bool {
        let mut needed: Vec<bool> = body.iter_mut().rev().map(|stmt| self.stmt(stmt, live, sweep)).collect();
        let any = needed.contains(&true);
        if sweep {
            body.retain(|_| needed.pop() == Some(true));
        }
        any
    }

    fn stmt(&mut self, stmt: &mut Stmt, live: &mut FixedBitSet, sweep: bool) -> bool {
        let address = ptr::from_ref(stmt);
        if self.records && matches!(stmt, Stmt::If { .. } | Stmt::Block { .. } | Stmt::Loop { .. }) {
            self.liveness.after.insert(address, live.clone());
        }
        let needed = match stmt {
            Stmt::Let(value) => self.value(*value, live),
            Stmt::Store { local, component, .. } => {
                let bits = self.liveness.bits(self.function, *local, *component);
                let needed = live.contains_any_in_range(bits.clone());
                if bits.len() == 1 {
                    live.remove(bits.start);
                }
                needed
            }
            Stmt::If { then, otherwise, .. } => {
                let mut other = live.clone();
                let needed = self.body(then, live, sweep) | self.body(otherwise, &mut other, sweep);
                live.union_with(&other);
                if self.records {
                    self.liveness.before_otherwise.insert(address, other);
                }
                needed
            }
            Stmt::Block { label, body } => {
                drop_final_breaks(body, *label);
                self.after.insert(*label, live.clone());
                let needed = self.body(body, live, sweep);
                self.after.remove(label);
                needed
            }
            Stmt::Loop { label, body } => self.repeat(*label, body, live, sweep),
            Stmt::Break(label) => {
                live.clone_from(&self.after[label]);
                true
            }
            Stmt::Fault { .. } => {
                live.clear();
                true
            }
            Stmt::Report { .. } | Stmt::Write { .. } | Stmt::Put { .. } | Stmt::Update { .. } => true,
        };
        if needed {
            self.function.operands(stmt, |value| self.used.insert(value.index()));
        }
        needed
    }

    fn value(&self, value: Value, live: &mut FixedBitSet) -> bool {
        let (inst, used) = (self.function[value], self.used.contains(value.index()));
        if let (true, Op::Load(Memory::Local(local))) = (used, inst.op) {
            live.insert_range(self.liveness.bits(self.function, local, inst.args()[0]));
        }
        used
    }

    fn repeat(&mut self, label: Label, body: &mut Vec<Stmt>, live: &mut FixedBitSet, sweep: bool) -> bool {
        self.after.insert(label, live.clone());
        let mut head =
            self.loop_heads.remove(&label).unwrap_or_else(|| FixedBitSet::with_capacity(live.len()));
        loop {
            live.clone_from(&head);
            self.body(body, live, false);
            if live.is_subset(&head) {
                break;
            }
            head.union_with(live);
        }
        if sweep {
            live.clone_from(&head);
            self.body(body, live, true);
        }
        self.after.remove(&label);
        self.loop_heads.insert(label, head);
        true
    }
}

/// Removes breaks at the very end of the block that they leave, since they do nothing.
fn drop_final_breaks(body: &mut Vec<Stmt>, label: Label) {
    while let Some(last) = body.last_mut() {
        let is_idle = match last {
            Stmt::Break(target) => *target == label,
            // Nothing follows, so nothing uses it.
            Stmt::Let(_) => true,
            Stmt::If { .. } | Stmt::Block { .. } => {
                last.bodies_mut().for_each(|inner| drop_final_breaks(inner, label));
                last.bodies().iter().all(|inner| inner.is_empty())
            }
            _ => false,
        };
        if !is_idle {
            return;
        }
        body.pop();
    }
}
