//! Removes values and stores that nothing can observe, by a backward walk.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::{Function, Label, LocalId, Memory, Op, Stmt, Value};

pub fn remove(mut function: Function) -> Function {
    // Only locals that are loaded get bits, which keeps the sets small.
    let mut first_bits = FxHashMap::default();
    let mut bits = 0;
    for inst in function.computed() {
        if let Op::Load(Memory::Local(local)) = inst.op {
            first_bits.entry(local).or_insert_with(|| {
                bits += function.locals[local.index()].len as usize;
                bits - function.locals[local.index()].len as usize
            });
        }
    }
    let mut body = std::mem::take(&mut function.body);
    let mut walker = Walker {
        function: &function,
        first_bits,
        used: FixedBitSet::with_capacity(function.insts.len()),
        after: FxHashMap::default(),
        loop_heads: FxHashMap::default(),
    };
    walker.body(&mut body, &mut FixedBitSet::with_capacity(bits), true);
    function.body = body;
    function
}

struct Walker<'a> {
    function: &'a Function,
    first_bits: FxHashMap<LocalId, usize>,
    used: FixedBitSet,
    /// The components of locals that are live after each enclosing label.
    after: FxHashMap<Label, FixedBitSet>,
    /// Those live at the head of each loop, so far. Kept between visits, so nested loops settle quickly.
    loop_heads: FxHashMap<Label, FixedBitSet>,
}

impl Walker<'_> {
    /// Turns `live` from what is live after `body` to what is live before it. Says whether anything in it is needed.
    fn body(&mut self, body: &mut Vec<Stmt>, live: &mut FixedBitSet, sweep: bool) -> bool {
        let mut needed: Vec<bool> = body.iter_mut().rev().map(|stmt| self.stmt(stmt, live, sweep)).collect();
        let any = needed.contains(&true);
        if sweep {
            body.retain(|_| needed.pop() == Some(true));
        }
        any
    }

    fn stmt(&mut self, stmt: &mut Stmt, live: &mut FixedBitSet, sweep: bool) -> bool {
        let needed = match stmt {
            Stmt::Let(value) => self.value(*value, live),
            Stmt::Store { local, component, .. } => {
                let bits = self.bits(*local, *component);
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
            Stmt::Report { .. } | Stmt::Write { .. } => true,
        };
        if needed {
            self.function.operands(stmt, |value| self.used.insert(value.index()));
        }
        needed
    }

    fn value(&self, value: Value, live: &mut FixedBitSet) -> bool {
        let (inst, used) = (self.function[value], self.used.contains(value.index()));
        if let (true, Op::Load(Memory::Local(local))) = (used, inst.op) {
            live.insert_range(self.bits(local, inst.args()[0]));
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

    /// The bits that an access may touch.
    fn bits(&self, local: LocalId, component: Value) -> Range<usize> {
        let Some(&first) = self.first_bits.get(&local) else { return 0..0 };
        let len = self.function.locals[local.index()].len as usize;
        match self.function.constant(component) {
            Some(component) if (component as usize) < len => {
                first + component as usize..first + component as usize + 1
            }
            Some(_) => 0..0,
            None => first..first + len,
        }
    }
}

/// A break to the end of a block, made at its end, does nothing.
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
