//! Totals, the control functions that take them, and fresh random numbers.

use super::Generator;
use super::expression::Typing;
use super::features::{Feature, Features};
use super::scope::{Access, Exit, Holder, Variable};
use super::text::{commas, operand};
use super::types::{F32, F64, Scalar, Type, U64};
use super::universe::Universe;
use crate::dice::Dice;

/// Operations in a control function.
const BUDGET: usize = 60;

#[derive(Clone)]
pub struct Total {
    /// `Sum`, `Max`, `Min` or `Bins`.
    name: &'static str,
    number: Scalar,
    /// Of the array that holds it, if one does.
    length: Option<usize>,
    /// Of `Bins`.
    shape: Vec<usize>,
}

/// What the function being written may do with the totals.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reach {
    #[default]
    None,
    /// With the number of the phase. It adds to every second `Bins`, and gets from the others.
    Phase(usize),
    Control,
}

impl Total {
    pub fn choose(dice: &Dice, features: &Features, universe: &Universe) -> Vec<Self> {
        if !features.has(Feature::Totals) {
            return Vec::new();
        }
        let total = |_| {
            let name = match features.has(Feature::Bins) && dice.percent(40) {
                true => "Bins",
                false => dice.pick(&["Sum", "Sum", "Max", "Min"]),
            };
            let shapes: [&[usize]; 4] = [&[1], &[5], &[3, 4], &[19, 2, 9]];
            Self {
                name,
                number: dice.pick(&[F32, F64, universe.number(dice), universe.number(dice)]),
                length: dice
                    .percent(30)
                    .then(|| dice.pick(&[1, 2, 3, 40]))
                    .filter(|&own| own < 32 || name != "Bins"),
                shape: if name == "Bins" { dice.pick(&shapes).to_vec() } else { Vec::new() },
            }
        };
        (0..dice.within(1..=4)).map(total).collect()
    }

    fn is_bins(&self) -> bool {
        !self.shape.is_empty()
    }
}

impl Generator {
    pub(super) fn write_totals(&mut self) {
        let (mut fields, mut defaults) = (Vec::new(), Vec::new());
        for (n, total @ Total { name, number, length, shape }) in self.roles.totals.iter().enumerate() {
            let (ty, default) = match total.is_bins() {
                true => (
                    shape.len().to_string(),
                    format!("Bins::new({shape:?}, {:?})", self.dice.pick(&[1e-9, 0.125, 0.3])),
                ),
                false => (number.to_string(), "Default::default()".to_owned()),
            };
            fields.push(
                length.map_or(format!("pub t{n}: {name}<{ty}>"), |own| {
                    format!("pub t{n}: [{name}<{ty}>; {own}]")
                }),
            );
            defaults.push(
                length.map_or(format!("t{n}: {default}"), |_| {
                    format!("t{n}: std::array::from_fn(|_| {default})")
                }),
            );
        }
        if !fields.is_empty() {
            self.line(format!("pub struct Totals {{ {} }}", commas(fields)));
            self.line(format!(
                "impl Default for Totals {{ fn default() -> Self {{ Self {{ {} }} }} }}",
                commas(defaults)
            ));
        }
    }

    /// Binds an index below `length` first, since it may read what the statement borrows.
    fn index_below(&mut self, length: usize) -> String {
        if !self.sometimes(Feature::RunTimeIndices, 60) {
            return self.dice.below(length).to_string();
        }
        let (name, index) = (self.fresh("v"), self.expression(&Scalar::Usize.into(), Typing::Own, 0));
        self.line(format!("let {name} = {} % {length};", operand(&index)));
        name
    }

    /// Adds to a total, or reads one.
    pub(super) fn total_statement(&mut self) -> Option<()> {
        let reach = Some(self.frame.totals).filter(|&reach| reach != Reach::None)?;
        let (n, total) = self.dice.any(self.roles.totals.clone().into_iter().enumerate())?;
        let place =
            total.length.map_or(format!("t.t{n}"), |length| format!("t.t{n}[{}]", self.index_below(length)));
        let bin = format!(
            "[{}]",
            commas(total.shape.iter().map(|&extent| self.index_below(extent)).collect::<Vec<_>>())
        );
        let is_read = match reach {
            Reach::Phase(phase) => total.is_bins() && (phase + n) % 2 == 1,
            _ => self.dice.percent(80),
        };
        let number = Type::from(if total.is_bins() { F64 } else { total.number });
        self.spend(4);
        if !is_read {
            let value = self.value(&number, Typing::Context);
            let arguments =
                if total.is_bins() { format!("{bin}, {}", self.tamed(&value, F64)) } else { value };
            self.line(format!("{place}.add({arguments});"));
        } else if total.is_bins() && reach == Reach::Control && self.dice.percent(40) {
            self.line(format!("{place}.clear();"));
        } else {
            let is_extreme = matches!(total.name, "Max" | "Min");
            let name =
                self.bind(&if is_extreme { Type::Option(number.into()) } else { number }, Holder::Value);
            self.line(format!(
                "let {name} = {place}.{};",
                if total.is_bins() { format!("get({bin})") } else { "take()".into() }
            ));
        }
        Some(())
    }

    /// A draw changes the next one, so it is a statement.
    pub(super) fn draw_statement(&mut self) -> Option<()> {
        let float = Some(self.dice.pick(&[F32, F64])).filter(|_| self.frame.can_draw)?;
        let name = self.bind(&float.into(), Holder::Value);
        self.spend(12);
        self.line(match (self.dice.pick(&["uniform", "uniform", "normal"]), self.dice.percent(50)) {
            (method, true) => format!("let {name} = at.{method}::<{float}>();"),
            (method, false) => format!("let {name}: {float} = at.{method}();"),
        });
        Some(())
    }

    pub(super) fn write_control(&mut self) {
        let (name, stops) = (self.fresh("control"), self.sometimes(Feature::Stops, 70));
        let takes_totals = !self.roles.totals.is_empty() && self.dice.percent(85);
        self.begin_function(BUDGET, (!stops).then_some(Exit { label: None, value: None }));
        self.frame.totals = if takes_totals { Reach::Control } else { Reach::None };
        self.declare(Variable::given("p.sink", U64, Access::Sink, 8));
        for (n, ty) in self.roles.parameters.clone().into_iter().enumerate() {
            self.declare(Variable::given(format!("p.k{n}"), ty, Access::Write, 6));
        }
        let (totals, result) =
            (if takes_totals { ", t: &mut Totals" } else { "" }, if stops { " -> Flow" } else { "" });
        self.line("");
        self.line(format!("pub fn {name}(p: &mut Params{totals}){result} {{"));
        self.scope(|g| {
            (0..g.dice.within(1..=3)).for_each(|_| _ = g.total_statement());
            g.statements(g.dice.within(1..=3));
            if let Some(row) = g.roles.tables.first().cloned().filter(|_| g.dice.percent(50)) {
                let old = g.bind(&row, Holder::Value);
                g.line(format!("let row = p.sink as usize % p.table0.len(); let {old} = p.table0[row];"));
                let value = g.value(&row, Typing::Context);
                g.line(format!("p.table0[row] = {value};"));
            }
        });
        if stops {
            self.line("if p.sink % 5 == 2 { Flow::Stop } else { Flow::Continue }");
        }
        self.line("}");
    }
}
