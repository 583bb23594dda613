//! The module of one kind.

use std::collections::HashMap;

use super::body::Body;
use super::code::{Code, Doc, Precedence, lines, list, packed};
use super::names::{Title, comment};
use super::scope::Scope;
use crate::Precision;
use crate::cell::graph::{Id, Input, Node};
use crate::cell::{Cell, Stepping, Substeps};
use crate::read::VariableId;

/// The module's text, and the name of each state's field.
pub fn module(
    title: &Title,
    cell: &Cell,
    stepping: &Stepping,
    precision: Precision,
    parameters: &HashMap<VariableId, String>,
    measured: &HashMap<&str, String>,
) -> (String, HashMap<VariableId, String>) {
    let mut scope = Scope::new(cell, &stepping.scheme.changes, precision, parameters);
    let (initial, advance) = (initial(&mut scope), advance(&mut scope, &stepping.scheme.changes, measured));
    let helpers = match Vec::from_iter(scope.helpers.iter().copied())[..] {
        [] => String::new(),
        [one] => format!("    use super::maths::{one};\n"),
        ref several => format!("    use super::maths::{{{}}};\n", several.join(", ")),
    };
    let text = format!(
        "
/// The CellML model `{model}`, from `{file}`.
#[allow(non_snake_case, non_upper_case_globals)]
pub mod {module} {{
{helpers}    use super::{{Element, Membrane, Real}};
{constants}
    #[derive(Clone, Copy)]
{state}
{initial}
    impl Membrane for State {{
{substeps}
{implicit}{advance}    }}
}}
",
        model = comment(&cell.system.name),
        file = comment(&title.file_name),
        module = title.module,
        constants = constants(&scope),
        state = state(&scope),
        substeps = substeps(stepping.substeps),
        implicit = implicit(&scope, &stepping.scheme.blocks),
    );
    (text, scope.fields)
}

fn substeps(substeps: Substeps) -> String {
    let (dt, count) = match substeps {
        Substeps::Fixed(count) => ("_dt", count.to_string()),
        Substeps::Within(longest) => ("dt", format!("super::steps_within(dt, {longest:?})")),
    };
    format!("        fn substeps({dt}: Real) -> u32 {{\n            {count}\n        }}\n")
}

/// A comment on the states that are solved for together.
fn implicit(scope: &Scope, blocks: &[Vec<usize>]) -> String {
    let name = |&state: &usize| scope.state_name(scope.cell.equations.states[state].variable);
    let line = |block: &Vec<usize>| {
        let names = block.iter().map(name).collect::<Vec<_>>();
        let rows = names.chunks(8).map(|row| row.join(", ")).collect::<Vec<_>>();
        format!("        /// - {}\n", rows.join(",\n        ///   "))
    };
    let head = "        /// These are stiff, and each group takes an implicit step:\n";
    blocks
        .first()
        .map_or_else(String::new, |_| head.to_owned() + &blocks.iter().map(line).collect::<String>())
}

/// In the file's order, under the names of their components.
fn constants(scope: &Scope) -> String {
    let mut items: Vec<_> = scope.constants.values().collect();
    items.sort_by_key(|(variable, _)| *variable);
    let component = |variable| &scope.cell.system.instance(variable).name;
    let mut text = String::new();
    for group in items.chunk_by(|a, b| component(a.0) == component(b.0)) {
        text += &format!("\n    // {}\n", comment(component(group[0].0)));
        for (variable, item) in group {
            text += &format!("{} // {}\n", lines(item, 1).trim_end(), scope.units(*variable));
        }
    }
    text
}

fn state(scope: &Scope) -> String {
    let fields = scope.cell.equations.others().iter().map(|state| {
        let (name, units) = (&scope.fields[&state.variable], scope.units(state.variable));
        let component = comment(&scope.cell.system.instance(state.variable).name);
        format!("\n        pub {name}: Real, // {units}, in {component}")
    });
    let end = if scope.cell.equations.others().is_empty() { "" } else { "\n    " };
    format!("    pub struct State {{{}{end}}}\n", fields.collect::<String>())
}

fn field_names(scope: &Scope) -> Vec<String> {
    scope.cell.equations.others().iter().map(|state| scope.fields[&state.variable].clone()).collect()
}

fn initial(scope: &mut Scope) -> String {
    let (cell, names) = (scope.cell, field_names(scope));
    let roots: Vec<_> = cell.equations.states.iter().map(|state| state.initial).collect();
    let mut body = Body::new(scope, &roots);
    let fields =
        names.iter().zip(&roots).map(|(name, &id)| body.expression(id).between(format!("{name}: "), ""));
    let state = list("(State {", fields, "}, ");
    let result = state.append(body.expression(roots[names.len()]).between(String::new(), ")"));
    let statements: String =
        body.take_statements().iter().chain([&result]).map(|line| lines(line, 2)).collect();
    let element = body.argument("element");
    format!(
        "    /// The first state, and the first voltage in mV.
    pub fn initial({element}: &Element) -> (State, Real) {{
{statements}    }}
"
    )
}

fn advance(scope: &mut Scope, roots: &[Id], fields: &HashMap<&str, String>) -> String {
    let (cell, names) = (scope.cell, field_names(scope));
    let measured = &cell.equations.measured;
    let mut body =
        Body::new(scope, &Vec::from_iter(roots.iter().copied().chain(measured.iter().map(|own| own.1))));
    let mut paragraphs = Vec::new();
    let read = names.iter().zip(cell.equations.others()).filter(|(_, state)| body.needs(state.input));
    let mut read: Vec<_> = read.map(|(name, _)| Doc::text(name.clone())).collect();
    if !read.is_empty() {
        let is_whole = read.len() == names.len();
        read.extend((!is_whole).then(|| Doc::text("..")));
        paragraphs.push(vec![packed("let State {", read, "} = *self;")]);
    }
    // Updated earlier, a gate would hold a second register for as long as the currents need its old value.
    let graph = &cell.equations.graph;
    let is_gate = |&state: &usize| {
        let is_state = |id: &Id| matches!(graph.node(*id), Node::Input(Input::State(_)));
        graph
            .cone([roots[state]])
            .into_iter()
            .filter(is_state)
            .all(|id| id == cell.equations.states[state].input)
    };
    let (gates, others): (Vec<usize>, Vec<usize>) = (0..names.len()).partition(is_gate);
    let update = |body: &mut Body, state: usize| {
        let update = body.expression(roots[state]).between(format!("self.{} += ", names[state]), ";");
        [body.take_statements(), vec![update]].concat()
    };
    paragraphs.extend(others.into_iter().map(|state| update(&mut body, state)));
    for (name, id) in measured {
        let assignment = body.measure(&fields[name.as_str()], *id);
        paragraphs.push([body.take_statements(), vec![assignment]].concat());
    }
    let voltage = Code::infix(Code::name("v_mv"), "+", Precedence::Sum, body.expression(roots[names.len()]));
    let (statements, result) = match gates.is_empty() {
        true => (body.take_statements(), voltage.between(String::new(), "")),
        false => {
            paragraphs.push(
                [body.take_statements(), vec![voltage.between("let next_mv = ".to_owned(), ";")]].concat(),
            );
            (Vec::new(), Doc::text("next_mv"))
        }
    };
    paragraphs.extend(gates.into_iter().map(|state| update(&mut body, state)));
    paragraphs.push([statements, vec![result]].concat());

    let paragraphs: Vec<String> =
        paragraphs.iter().map(|paragraph| paragraph.iter().map(|line| lines(line, 3)).collect()).collect();
    let [time, element] = ["time_ms", "element"].map(|name| body.argument(name));
    format!(
        "        fn advance(&mut self, v_mv: Real, inflow: Real, {time}: Real, dt_ms: Real, {element}: &mut Element) -> Real {{
{}        }}
",
        paragraphs.join("\n")
    )
}
