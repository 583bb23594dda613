//! Which parameters `init` and the phases read.

use std::collections::BTreeSet;

use manykind_ir::{
    Function, HostOp, Input, Memory, Model, Op, Stmt, classify, optimise, specialise, walk_mut,
};

use super::Setting;

pub struct Reads {
    /// Or by control functions.
    pub by_phases: BTreeSet<Setting>,
    /// Those that control functions change.
    pub changing: BTreeSet<Setting>,
    pub by_init: BTreeSet<Setting>,
    /// By the part of `init` that can fault.
    pub by_checks: BTreeSet<Setting>,
    pub checks_see_map: bool,
}

impl Reads {
    pub fn of(model: &Model) -> Self {
        let init = specialise(model, &model.init, None);
        let mut checks = classify(model, &init);
        let is_kept = |stmt: &Stmt| !matches!(stmt, Stmt::Write { .. });
        checks.body.retain(is_kept);
        walk_mut(&mut checks.body, &mut |stmt| stmt.bodies_mut().for_each(|inner| inner.retain(is_kept)));
        let checks = optimise(&checks, &model.lookups);
        let phases = model.phases.iter().flat_map(|phase| &phase.by_kind);
        let functions = phases.chain(model.controls.iter().map(|control| &control.optimised));
        let changing = BTreeSet::from_iter(model.changing().into_iter().map(Setting));
        Self {
            by_phases: functions
                .flat_map(|function| read_by(model, function))
                .chain(changing.clone())
                .collect(),
            changing,
            by_init: read_by(model, &init),
            by_checks: read_by(model, &checks),
            checks_see_map: (checks.computed().iter()).any(|inst| {
                matches!(inst.op, Op::Input(Input::Label | Input::HasMap) | Op::Load(Memory::Labels))
            }),
        }
    }

    pub fn is_only_for_init(&self, setting: Setting) -> bool {
        self.by_init.contains(&setting) && !self.by_phases.contains(&setting)
    }
}

impl Setting {
    pub fn may_be_read_by_derive(self, model: &Model) -> bool {
        let column = self.table(model).map_or(self.0, |table| model.params.len() + table.index());
        let mut insts = model.derive.iter().flat_map(|derive| derive.function.computed());
        insts.any(|inst| inst.op == Op::Host(HostOp::Load(column)))
    }
}

fn read_by(model: &Model, function: &Function) -> BTreeSet<Setting> {
    let mut read = BTreeSet::new();
    for inst in function.computed() {
        match inst.op {
            Op::Load(Memory::Param(param)) => read.extend([Setting(param.index())]),
            Op::Load(Memory::Setting(number)) => read.extend([Setting(number)]),
            Op::Load(Memory::Column(column)) => read.extend([Setting(model.params.len() + column.index())]),
            Op::Input(Input::Rows(table)) => {
                read.extend(Setting::all(model).filter(|setting| setting.table(model) == Some(table)));
            }
            _ => {}
        }
    }
    read
}
