//! Specialises a model's functions, and refuses code that is too large to compile.

use std::collections::BTreeSet;

use manykind_ir::{Function, Model, Stmt, optimise, specialise, walk};

use crate::diagnostic::{Result, Span, bail};
use crate::limits;

#[derive(Default)]
pub struct Growth {
    so_far: usize,
}

impl Growth {
    /// For `init`, `kinds` is just `None`. `span` is the function's name.
    pub fn specialise(
        &mut self,
        model: &Model,
        function: &Function,
        kinds: impl IntoIterator<Item = Option<usize>>,
        span: Span,
    ) -> Result<Vec<Function>> {
        admit_exits(function, span)?;
        kinds
            .into_iter()
            .map(|kind| self.admit(model, specialise(model, function, kind), kind, span))
            .collect()
    }

    /// For a control function, which has no kinds.
    pub fn optimise(&mut self, model: &Model, function: &Function, span: Span) -> Result<Function> {
        admit_exits(function, span)?;
        self.admit(model, optimise(function, &model.lookups), None, span)
    }

    fn admit(
        &mut self,
        model: &Model,
        specialised: Function,
        kind: Option<usize>,
        span: Span,
    ) -> Result<Function> {
        let size = specialised.size().max(specialised.code_size() as usize).max(stack(&specialised));
        if size > limits::KIND_CODE {
            let whose = kind.map(|kind| format!(" for `{}`", model.kinds[kind])).unwrap_or_default();
            let message = format!("the code of this{whose} grows past {} operations", limits::KIND_CODE);
            bail!(span, message, "use loops for repeated calls, or split it into several phases");
        }
        // Even an idle kind has its state set up.
        self.so_far += size.max(kind.map_or(0, |kind| model.short_slots_of(kind).count()));
        if self.so_far > limits::ALL_CODE {
            let message =
                format!("written out for each kind, the phases grow past {} operations", limits::ALL_CODE);
            bail!(span, message, "kinds that differ only in constants can be one kind with a field");
        }
        Ok(specialised)
    }
}

/// The total length of the locals that are still stored to.
fn stack(function: &Function) -> usize {
    let mut locals = BTreeSet::new();
    walk(&function.body, &mut |stmt| {
        if let Stmt::Store { local, .. } = stmt {
            locals.insert(local.index());
        }
    });
    locals.into_iter().map(|local| function.locals[local].len as usize).sum()
}

fn admit_exits(function: &Function, span: Span) -> Result<()> {
    let mut exits = vec![0; function.labels];
    walk(&function.body, &mut |stmt| {
        if let Stmt::Break(label) = stmt {
            exits[label.index()] += 1;
        }
    });
    if exits.into_iter().any(|count| count > limits::EXITS) {
        let message = format!(
            "a `match` in this has more than {} arms, or a loop or function that many ways out",
            limits::EXITS
        );
        bail!(span, message, "look the value up in a constant array");
    }
    Ok(())
}
