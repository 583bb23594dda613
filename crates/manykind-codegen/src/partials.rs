//! The parts of totals that a thread keeps in its registers until it ends. Their code is in partials.h.

use std::collections::BTreeSet;

use manykind_ir::{Global, Scalar, Stmt, TotalId, TotalKind, walk};
use manykind_plan::{Config, Job, Work};

use crate::arguments::Argument;
use crate::dialect::literal;
use crate::kernel::{Kernel, NAME};
use crate::totals;

/// Each takes a few registers, and a sum of floats some of the stack too. Further values are added to in memory.
const MAX_PARTIALS: usize = 24;
const MAX_FLOAT_SUMS: usize = 12;

/// One value of a total.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Partial {
    pub id: TotalId,
    pub component: u64,
}

/// How partials.h keeps one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    FloatSum,
    Wrapping,
    /// A `Min` keeps the opposite of each value.
    Greatest(Scalar),
}

impl Partial {
    /// Those that `kinds` add to in `work`, by a constant index.
    fn added_by(config: &Config, work: Work, kinds: &[usize]) -> BTreeSet<Self> {
        let (mut found, phases) = (BTreeSet::new(), &config.program.phases[config.phases_of(work)]);
        for function in phases.iter().flat_map(|phase| kinds.iter().map(|&kind| &phase[kind])) {
            walk(&function.body, &mut |stmt| {
                if let Stmt::Update { target: Global::Total(id), component, .. } = *stmt
                    && !config.model.totals[id.index()].is_bins()
                    && config.totals.place(id).stripes == config.totals.most_stripes
                {
                    found.extend(function.constant(component).map(|component| Self { id, component }));
                }
            });
        }
        found
    }

    pub fn all_of(config: &Config, job: &Job) -> Vec<Self> {
        let (mut partials, mut sums) = (Self::added_by(config, job.work, &job.kinds), 0);
        partials.retain(|own| {
            sums += usize::from(own.form(config) == Form::FloatSum);
            own.form(config) != Form::FloatSum || sums <= MAX_FLOAT_SUMS
        });
        partials.into_iter().take(MAX_PARTIALS).collect()
    }

    /// Whether any launch of `work` may hand in a value of this total.
    pub fn has_any(config: &Config, work: Work, id: TotalId) -> bool {
        Self::added_by(config, work, &Vec::from_iter(0..config.model.kinds.len()))
            .iter()
            .any(|own| own.id == id)
    }

    fn form(self, config: &Config) -> Form {
        let total = &config.model.totals[self.id.index()];
        match (&total.kind, total.leaf.ty.is_float()) {
            (TotalKind::Sum, true) => Form::FloatSum,
            (TotalKind::Sum, false) => Form::Wrapping,
            (_, is_float) => Form::Greatest(if is_float { total.leaf.ty } else { Scalar::U64 }),
        }
    }
}

fn prefix(kernel: &Kernel) -> &'static str {
    if kernel.calls().is_vector() { "v" } else { "" }
}

/// Declares the struct that holds them, if there are any, and gives its name.
pub fn declare(kernel: &mut Kernel) -> Option<String> {
    let member = |(number, partial): (usize, &Partial)| {
        let ty = match partial.form(kernel.config) {
            Form::FloatSum => "FloatSum".to_owned(),
            Form::Wrapping => "u64".to_owned(),
            Form::Greatest(ty) => format!("Greatest_{ty}"),
        };
        format!("{}{ty} part{number};\n", prefix(kernel))
    };
    let members: String = kernel.partials.iter().enumerate().map(member).collect();
    (!members.is_empty()).then(|| {
        kernel.out.lines(&format!("\ntypedef struct {{\n{members}}} {NAME}_partials;"));
        format!("{NAME}_partials")
    })
}

/// The statement that adds `value` to the one with this number, in the lanes where `when` holds.
pub fn gather(kernel: &mut Kernel, number: usize, when: &str, value: &str) -> String {
    let (partial, calls) = (kernel.partials[number], kernel.calls());
    let (total, own) = (&kernel.config.model.totals[partial.id.index()], format!("&partials->part{number}"));
    let call = match partial.form(kernel.config) {
        Form::FloatSum => {
            let words = totals::own_words(kernel, partial.id, &partial.component.to_string());
            calls.call("gather_sum", total.leaf.ty, &[&own, when, value, &words])
        }
        Form::Wrapping => calls.call(
            "gather_wrapping",
            Scalar::U64,
            &[&own, when, &calls.cast(total.leaf.ty, Scalar::U64, value)],
        ),
        Form::Greatest(ty) => {
            calls.call("gather_greatest", ty, &[&own, when, &totals::rising(total, calls, value)])
        }
    };
    call + ";"
}

/// A pass for a few probes adds nothing, since the whole pass follows it.
pub fn unless_partial_pass(kernel: &mut Kernel) -> Option<String> {
    (kernel.job.work == Work::Pass).then(|| format!("{} == 0", kernel.argument(Argument::Picks)))
}

/// Defines `partials` for `body`, and then hands them in.
pub fn around(kernel: &mut Kernel, body: impl FnOnce(&mut Kernel)) {
    let (partials, calls, v) = (kernel.partials.clone(), kernel.calls(), prefix(kernel));
    if partials.is_empty() {
        return body(kernel);
    }
    kernel.out.line(format!("{NAME}_partials gathered = {{}}, *const partials = &gathered;"));
    for (number, partial) in partials.iter().enumerate() {
        match partial.form(kernel.config) {
            Form::FloatSum => kernel.out.lines(&format!(
                "Spilled spilled{number};\nstart_sum(&gathered.part{number}{}, &spilled{number});",
                if calls.is_vector() { ".rest" } else { "" }
            )),
            Form::Greatest(ty) if ty.is_float() => {
                let nan = calls.spread(ty, &literal(ty, ty.encode_float(f64::NAN)));
                kernel.out.line(format!("gathered.part{number}.best = {nan};"));
            }
            _ => {}
        }
    }
    // A `return` leaves only the lambda, since the whole warp must hand in together.
    let (start, end) = if kernel.is_gpu() { ("[&] {", "}();") } else { ("{", "}") };
    kernel.out.line(start);
    body(kernel);
    kernel.out.line(end);
    unless_partial_pass(kernel)
        .into_iter()
        .for_each(|test| kernel.out.line(format!("if (!({test})) return;")));
    for (number, partial) in partials.iter().enumerate() {
        let value = partial.component.to_string();
        let both = format!("&gathered.part{number}, {}", totals::stripe_words(kernel, partial.id, &value));
        let call = match partial.form(kernel.config) {
            Form::FloatSum => format!("sum({both}, {})", totals::own_words(kernel, partial.id, &value)),
            Form::Wrapping => format!("wrapping({both})"),
            Form::Greatest(ty) => format!("greatest_{ty}({both})"),
        };
        kernel.out.line(format!("{v}hand_in_{call};"));
    }
}
