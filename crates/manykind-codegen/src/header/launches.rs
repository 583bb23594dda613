//! The kernels of a header, and their launch plans as C++.

use std::fmt::Write;

use manykind_ir::Invalid;
use manykind_plan::{Buffer, Config, Expr, Operator, Schedule, Variable};

use crate::dialect::Dialect;
use crate::launch_plan::{Command, Launch, LaunchPlan};
use crate::unit::{Entry, generate};
use crate::writer::Writer;

/// The kernels of all of a header's launch plans.
#[derive(Default)]
pub struct Kernels {
    /// What follows the dialect's preamble.
    pub text: String,
    pub forces_tables: bool,
    /// Each with its namespace.
    pub entries: Vec<(&'static str, Entry)>,
}

impl Kernels {
    /// In the result, an entry is a position in [`Kernels::entries`].
    pub fn add(
        &mut self,
        namespace: &'static str,
        config: &Config,
        schedule: &Schedule,
    ) -> Result<LaunchPlan, Invalid> {
        let sources = generate(config, &schedule.jobs(), true)?;
        let (unit, mut plan) = (&sources.units[0], LaunchPlan::new(config, schedule, &sources.entries));
        // With C's linkage, the kernels of two headers would have the same names.
        let own =
            unit.source[Dialect::Cuda.preamble().len()..].replace("extern \"C\" __global__", "__global__");
        let _ = write!(self.text, "\nnamespace {namespace} {{\n{own}\n}}  // namespace {namespace}\n");
        self.forces_tables |= unit.forces_tables;
        plan.launches_mut().for_each(|launch| launch.entry += self.entries.len());
        self.entries.extend(sources.entries.into_iter().map(|entry| (namespace, entry)));
        Ok(plan)
    }

    pub fn write(
        &self,
        out: &mut Writer,
        plan: &LaunchPlan,
        classify: Option<&LaunchPlan>,
        prologue: Option<&LaunchPlan>,
    ) {
        out.lines("\nstatic inline Error load_plan(std::vector<Kernel> &loaded) {");
        for (namespace, Entry { name, block, shared_bytes, .. }) in &self.entries {
            out.line(format!("MK_TRY(load(loaded, kernels::{namespace}::{name}, {block}, {shared_bytes}));"));
        }
        out.lines("return {};\n}");
        write_table(out, "init", &plan.init_buffers);
        write_table(out, "step", &plan.step_buffers);

        let lists = [
            ("prologue", prologue.map_or(&[][..], |plan| &plan.init)),
            ("classify", classify.map_or(&[][..], |plan| &plan.init)),
            ("init", &plan.init),
            ("prepare", &plan.prepare),
            ("tabulate", &plan.tabulate),
            ("step", &plan.step),
        ];
        for (name, commands) in lists {
            out.lines(&format!("\ninline void add_{name}(Resources &r, Queue &queue) {{"));
            commands.iter().for_each(|command| self.write_command(out, command));
            out.line("}");
        }
    }

    fn write_command(&self, out: &mut Writer, command: &Command) {
        match command {
            Command::Launch(_, launches) => {
                out.line("queue.stage();");
                launches.iter().for_each(|launch| self.write_launch(out, launch));
            }
            Command::Swap(a, b) => out.line(format!("std::swap({}, {});", member(*a), member(*b))),
            Command::Fill { buffer, byte, bytes } => {
                out.line(format!("queue.fill({}, {byte}, {});", member(*buffer), print(bytes)));
            }
            Command::Copy { to, from, bytes } => {
                out.line(format!("queue.copy({}, {}, {});", member(*to), member(*from), print(bytes)));
            }
        }
    }

    fn write_launch(&self, out: &mut Writer, Launch { entry, arguments, threads }: &Launch) {
        let own = &self.entries[*entry].1;
        out.line(format!("queue.launch(r.kernels[{entry}] /* {} */, {}, {{", own.name, print(threads)));
        for (value, argument) in arguments.iter().zip(&own.arguments) {
            out.line(format!("{},  // {}", print(value), argument.name()));
        }
        out.line("});");
    }
}

fn write_table(out: &mut Writer, name: &str, buffers: &[(Buffer, Expr)]) {
    out.lines(&format!("\ninline Buffers {name}_buffers(Resources &r) {{\nreturn {{"));
    buffers
        .iter()
        .for_each(|(buffer, bytes)| out.line(format!("{{&{}, {}}},", member(*buffer), print(bytes))));
    out.lines("};\n}");
}

/// In the `Resources` of resources.cuh.
fn member(buffer: Buffer) -> String {
    match buffer {
        Buffer::Column(column) => format!("r.columns[{}]", column.index()),
        Buffer::Region(region) => format!("r.regions[{region}]"),
        Buffer::Second(region) => format!("r.seconds[{region}]"),
        Buffer::Entries(table) => format!("r.entries[{table}]"),
        Buffer::List(kind) => format!("r.lists[{kind}]"),
        Buffer::SortedList => "r.sorted_list".to_owned(),
        Buffer::SortedKinds => "r.sorted_kinds".to_owned(),
        _ => format!("r.{buffer:?}").to_lowercase(),
    }
}

pub fn print(expr: &Expr) -> String {
    match expr {
        Expr::Const(number) => number.to_string(),
        Expr::Variable(Variable::Elements) => "r.elements".to_owned(),
        Expr::Variable(Variable::Count(kind)) => format!("r.counts[{kind}]"),
        Expr::Variable(Variable::Extent(axis)) => format!("r.shape[{axis}]"),
        Expr::Variable(Variable::Rows(table)) => format!("r.rows[{}]", table.index()),
        Expr::Variable(Variable::StepOffset) => "queue.step_offset".to_owned(),
        Expr::Variable(Variable::Steps) => "queue.steps".to_owned(),
        Expr::Variable(Variable::Picks) => "0".to_owned(),
        Expr::Variable(Variable::Address(buffer)) => format!("{}.address()", member(*buffer)),
        Expr::Log2(number) => format!("log2_ceil({})", print(number)),
        Expr::PaddedCounts(kinds, multiple) => format!("r.padded_counts({}, {multiple})", braced(kinds)),
        Expr::Binary(operator, operands) => {
            let [a, b] = operands.each_ref().map(print);
            let a = if matches!(operands[0], Expr::Const(_)) { format!("u64({a})") } else { a };
            match operator {
                Operator::Add => format!("({a} + {b})"),
                Operator::Sub => format!("({a} - {b})"),
                Operator::Mul => format!("({a} * {b})"),
                Operator::Rem => format!("({a} % {b})"),
                Operator::Or => format!("({a} | {b})"),
                Operator::Shl => format!("({a} << {b})"),
                Operator::Min => format!("std::min<u64>({a}, {b})"),
                Operator::DivCeil => format!("div_ceil({a}, {b})"),
                Operator::RoundUp => format!("round_up({a}, {b})"),
            }
        }
    }
}

pub fn braced(items: impl IntoIterator<Item = impl ToString>) -> String {
    format!("{{{}}}", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}
