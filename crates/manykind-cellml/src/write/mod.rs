//! Writes the model: the fixed text of `templates/`, filled in, and a module for each kind.

mod body;
mod code;
mod measured;
mod module;
mod names;
mod parameters;
mod scope;

use measured::Measured;
use names::comment;
pub use names::{Title, titles};
use parameters::Parameters;

use crate::cell::{Cell, Equations, Stepping};
use crate::measures::Measures;
use crate::{Kind, Options, Precision, Tissue, limits};

const TISSUE: &str = include_str!("../../templates/tissue.rs.in");
const DIFFUSION: &str = include_str!("../../templates/diffusion.rs.in");
const STIMULUS: &str = include_str!("../../templates/stimulus.rs.in");
const MATHS: &str = include_str!("../../templates/maths.rs.in");
/// The default run, in ms.
const DURATION: f64 = 100.0;
/// The ends of the voltage tables and their spacing, in mV, or for a voltage that runs from 0 to about 1.
const TABLES: [f64; 3] = [-120.0, 100.0, 0.05];
const UNITLESS_TABLES: [f64; 3] = [-0.5, 2.0, 0.0005];

pub fn tissue(
    titles: &[Title],
    cells: &[Cell],
    steppings: &[Stepping],
    measures: &Measures,
    options: &Options,
) -> Tissue {
    let parameters = Parameters::new(titles, cells, options.precision);
    let measured = Measured::new(measures, cells, &parameters);
    let mut tissue = Tissue {
        source: frame(titles, &parameters, &measured, steppings, options)
            + DIFFUSION
            + STIMULUS
            + &measured.items,
        measures: measured.names.clone(),
        kinds: Vec::new(),
        notes: Vec::new(),
        files: Vec::new(),
    };
    for (((title, cell), stepping), paths) in titles.iter().zip(cells).zip(steppings).zip(&parameters.paths) {
        let (text, fields) =
            module::module(title, cell, stepping, options.precision, paths, &measured.variables);
        tissue.source += &text;
        let name = |state: usize| {
            fields.get(&cell.equations.states[state].variable).map_or("v", String::as_str).to_owned()
        };
        let others = 0..cell.equations.others().len();
        tissue.kinds.push(Kind {
            name: title.kind.clone(),
            states: others.clone().map(name).collect(),
            gates: others
                .filter(|state| cell.equations.structure.gates.contains_key(state))
                .map(name)
                .collect(),
            implicit: stepping.scheme.blocks.concat().into_iter().map(name).collect(),
            parameters: cell.equations.parameters.iter().map(|(id, _)| paths[id].clone()).collect(),
            substeps: stepping.substeps.at(options.method.step()),
        });
        let notes = cell.notes.iter().cloned().chain(range_note(cell, options.precision));
        tissue
            .notes
            .extend(notes.map(|note| format!("{}: {}", title.kind, note.replace(char::is_control, " "))));
    }
    tissue.source += MATHS;
    tissue
}

fn frame(
    titles: &[Title],
    parameters: &Parameters,
    measured: &Measured,
    steppings: &[Stepping],
    options: &Options,
) -> String {
    let each = |line: &dyn Fn(usize, &Title) -> String| -> String {
        titles.iter().enumerate().map(|(label, title)| line(label, title) + "\n").collect()
    };
    let (step, threshold) = (options.method.step(), threshold(steppings));
    let is_unitless = |own: &Stepping| own.range.is_some_and(crate::trial::is_unitless);
    let [low, high, spacing] = if steppings.iter().all(is_unitless) { UNITLESS_TABLES } else { TABLES };
    let blanks = [
        ("$LABELS\n", each(&|label, title| format!("//! - {label}: `{}`", comment(&title.file_name)))),
        ("$KINDS\n", each(&|_, Title { kind, module, .. }| format!("    {kind}({module}::State),"))),
        ("$KIND_LABELS\n", each(&|label, title| format!("            Cell::{}(_) => {label},", title.kind))),
        (
            "$STARTS\n",
            each(&|label, Title { kind, module, .. }| {
                format!(
                    "        {label} => Cell::{kind}(Membrane::start({module}::initial(element), element)),"
                )
            }),
        ),
        (
            "$ARMS\n",
            each(&|_, title| {
                format!("        Cell::{}(state) => state.step(inflow, time, element),", title.kind)
            }),
        ),
        ("$MEASURED_FIELDS\n", measured.fields.clone()),
        ("$MEASURED_NO_DATA\n", measured.no_data.clone()),
        ("$MEASURED_STARTS\n", measured.starts.clone()),
        ("$MEASURED_PARAMETERS\n", measured.parameters.clone()),
        ("$MEASURED_DEFAULTS\n", measured.defaults.clone()),
        ("$MEASURED_INIT\n", measured.init.clone()),
        ("$MEASURED_STEP\n", measured.step.clone()),
        ("$TOTALS", measured.totals.to_owned()),
        ("$EXPOSED_CHECKS\n", parameters.checks.clone()),
        ("$EXPOSED_FIELDS\n", parameters.fields.clone()),
        ("$EXPOSED_TYPES\n", parameters.types.clone()),
        ("$EXPOSED_DEFAULTS\n", parameters.defaults.clone()),
        ("$EMPTY", titles.len().to_string()),
        ("$REAL", if options.precision == Precision::F32 { "f32" } else { "f64" }.to_owned()),
        ("$DIMENSIONS", options.dimensions.to_string()),
        ("$SIDE", [200, 100, 30][options.dimensions - 1].to_string()),
        ("$STEPS", (DURATION / step).round().to_string()),
        ("$THRESHOLD", format!("{threshold:?}")),
        ("$VOLTAGES", format!("{:?}", low..high)),
        ("$VOLTAGE_SPACING", format!("{spacing:?}")),
        ("$MOST_SUBSTEPS", limits::SUBSTEPS.to_string()),
        (
            "$SUBSTEP_CHECKS\n",
            each(&|_, Title { module, .. }| format!("    most = most.max({module}::State::substeps(p.dt));")),
        ),
        ("$DT", format!("{step:?}")),
    ];
    blanks.iter().fold(TISSUE.to_owned(), |text, (blank, filling)| text.replace(blank, filling))
}

/// 0 mV, as is usual, if every kind's beat passes well through it. Otherwise, the middle of what all pass through.
fn threshold(steppings: &[Stepping]) -> f64 {
    let ranges = steppings.iter().filter_map(|stepping| stepping.range);
    let inner = ranges.map(|[low, high]| [low + 0.2 * (high - low), low + 0.9 * (high - low)]);
    let [low, high] = inner.fold([f64::MIN, f64::MAX], |all, own| [all[0].max(own[0]), all[1].min(own[1])]);
    let middle = format!("{:.1e}", low.midpoint(high)).parse().ok();
    middle.filter(|_| low < high && !(low..high).contains(&0.0)).unwrap_or(0.0)
}

fn range_note(cell: &Cell, precision: Precision) -> Option<String> {
    let Equations { graph, states, .. } = &cell.equations;
    let live = graph.cone(states.iter().flat_map(|state| [state.initial, state.rate]));
    let mut constants = live.into_iter().filter_map(|id| graph.constant(id));
    let lost = constants.find(|&value| !code::fits(value, precision))?;
    Some(format!("the constant {lost:e} is beyond the range of f32"))
}
