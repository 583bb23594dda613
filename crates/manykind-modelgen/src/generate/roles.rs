//! The kinds, shared fields and parameters of a model, what they put in scope, and `init`.

use std::rc::Rc;

use super::Generator;
use super::expression::Typing;
use super::features::{Feature, Features};
use super::phase::Phase;
use super::scope::{Access, Variable};
use super::text::commas;
use super::totals::Total;
use super::types::{Enum, F32, I32, Record, Scalar, Type, U32, U64};
use super::universe::Universe;
use crate::dice::Dice;

/// Operations in `init`.
const BUDGET: usize = 70;

/// The first field of the shared struct, and of each kind that has fields, is a sink.
pub struct Roles {
    pub kinds: Rc<Enum>,
    /// A kind that no phase does anything for.
    pub idle: Option<usize>,
    pub shared: Option<Rc<Record>>,
    /// Empty if the model takes no parameters.
    pub parameters: Vec<Type>,
    /// The row type of each table. Only the first is sure to have rows.
    pub tables: Vec<Type>,
    pub phases: Vec<Phase>,
    pub totals: Vec<Total>,
    pub dimensions: usize,
    /// Every label in the map is below this.
    pub labels: usize,
}

impl Roles {
    pub fn choose(dice: &Dice, features: &Features, universe: &Universe, dimensions: usize) -> Self {
        let types = |count| (0..count).map(|_| universe.any(dice)).collect::<Vec<_>>();
        let fields = |sink: Scalar, others| [vec![sink.into()], types(others)].concat();
        let has_shared = features.has(Feature::Shared);
        let shared = has_shared.then(|| {
            let sink = dice.pick(&[U32, U32, U64, universe.number(dice)]);
            Rc::new(Record {
                name: "Shared".to_owned(),
                named: true,
                fields: fields(sink, dice.within(1..=3)),
            })
        });

        let count = dice
            .pick(&[1, 2, 2, 2, 3, 3, 3, 4, 4, 6])
            .max(1 + usize::from(features.has(Feature::KindChanges)));
        let idle = (count > 1 && features.has(Feature::IdleKinds)).then(|| dice.below(count));
        let kind = |n| {
            let is_bare = dice.percent(if idle == Some(n) { 60 } else { 15 * usize::from(has_shared) });
            let fields =
                if is_bare { Vec::new() } else { fields(universe.number(dice), dice.pick(&[0, 1, 1, 2])) };
            Record { name: format!("K{n}"), named: dice.percent(65), fields }
        };
        let kinds = Rc::new(Enum { name: "Cell".to_owned(), variants: (0..count).map(kind).collect() });

        let has_parameters = features.has(Feature::Parameters);
        let parameters = types(if has_parameters { dice.within(1..=3) } else { 0 });
        let tables =
            types(if has_parameters && features.has(Feature::Tables) { dice.within(1..=2) } else { 0 });
        let labels = count + if features.has(Feature::Init) { dice.below(3) } else { 0 };
        Self {
            kinds,
            idle,
            shared,
            parameters,
            tables,
            phases: Phase::choose(dice, features),
            totals: Total::choose(dice, features, universe),
            dimensions,
            labels,
        }
    }

    fn site_type(&self) -> String {
        format!("Site<Cell, {}, {}>", if self.shared.is_some() { "Shared" } else { "()" }, self.dimensions)
    }
}

impl Generator {
    pub(super) fn write_defaults(&mut self, shape: &[usize], steps: u64) {
        let rank = shape.len();
        if self.dice.percent(20) {
            self.line(format!("pub const SHAPE: [usize; {rank}] = {shape:?};"));
            self.line(format!("pub const STEPS: u64 = {steps};"));
        }
        if self.dice.percent(60) {
            let edges = commas(
                shape.iter().map(|_| self.dice.pick(&["Edge::Wrap", "Edge::Wrap", "Edge::Clamp"]).into()),
            );
            self.line(format!("pub const EDGES: [Edge; {rank}] = [{edges}];"));
        }
    }

    pub(super) fn write_role_types(&mut self) {
        self.line("#[derive(Clone, Copy, Debug)]");
        self.line(format!("pub enum Cell {{ {} }}", self.variant_list(&self.roles.kinds)));
        if let Some(shared) = self.roles.shared.clone() {
            let is_long = shared.fields.iter().any(Type::is_long_array);
            self.line(format!(
                "#[derive(Clone, Copy, Debug, {}PartialEq)]",
                if is_long { "" } else { "Default, " }
            ));
            self.line(self.struct_definition(&shared));
            if is_long {
                let value = self.constant(&Type::Struct(shared));
                self.line(format!("impl Default for Shared {{ fn default() -> Self {{ {value} }} }}"));
            }
        }
        if self.has(Feature::Aliases) {
            self.line(format!("pub type Here = {};", self.roles.site_type()));
        }
        if self.has(Feature::Parameters) {
            self.write_parameters();
        }
        self.write_totals();
        self.line("");
    }

    fn write_parameters(&mut self) {
        let (mut fields, mut defaults) = (Vec::new(), Vec::new());
        for (n, ty) in self.roles.parameters.iter().enumerate() {
            fields.push(format!("pub k{n}: {}", self.spell(ty)));
            defaults.push(format!("k{n}: {}", self.constant(ty)));
        }
        for (n, row) in self.roles.tables.iter().enumerate() {
            fields.push(format!("pub table{n}: Vec<{}>", self.spell(row)));
            let rows = match self.dice.below(6) {
                0..3 if n > 0 => "Vec::new()".to_owned(),
                3 => format!("vec![{}; 3]", self.constant(row)),
                _ => format!("vec![{}]", commas((0..self.dice.within(1..=5)).map(|_| self.constant(row)))),
            };
            defaults.push(format!("table{n}: {rows}"));
        }
        if self.has(Feature::Controls) {
            fields.push("pub sink: u64".to_owned());
            defaults.push("sink: 1".to_owned());
        }
        self.line(format!("pub struct Params {{ {} }}", commas(fields)));
        self.line("impl Default for Params {");
        self.line(format!("fn default() -> Self {{ Self {{ {} }} }}", commas(defaults)));
        self.line("}");
    }

    /// Puts the parameters in scope, and returns the text of the function's argument for them.
    pub(super) fn parameters_parameter(&mut self) -> String {
        self.frame.has_parameters = true;
        if self.has(Feature::Controls) {
            self.declare(Variable::given("p.sink", U64, Access::Read, 4));
        }
        for (n, ty) in self.roles.parameters.clone().into_iter().enumerate() {
            self.declare(Variable::given(format!("p.k{n}"), ty, Access::Read, 3));
        }
        for (n, row) in self.roles.tables.clone().into_iter().enumerate() {
            let table = format!("p.table{n}");
            let variable = if n == 0 {
                Variable::given(format!("{table}[$same % {table}.len()]"), row, Access::Read, 5)
            } else {
                let fallback = self.constant(&row);
                let text =
                    format!("(if $same % 4 < {table}.len() {{ {table}[$same % 4] }} else {{ {fallback} }})");
                Variable::given(text, row, Access::Temporary, 2)
            };
            self.declare(variable);
        }
        "p: &Params".to_owned()
    }

    /// Puts in scope what `Place` and `Site` both offer.
    fn declare_position(&mut self) {
        self.frame.can_draw = true;
        let axes = Type::Array(Type::from(I32).into(), self.roles.dimensions);
        self.declare(Variable::given("at.index()", Scalar::Usize, Access::Temporary, 2));
        self.declare(Variable::given("at.pos()", axes.clone(), Access::Temporary, 2));
        if self.dice.percent(30) {
            self.declare(Variable::given("at.shape()", axes, Access::Temporary, 1));
        }
        if self.has(Feature::Random) {
            let stream = self.dice.pick(&["$small", "$small", "$u32"]);
            self.declare(Variable::given(format!("at.random({stream})"), F32, Access::Temporary, 2));
        }
    }

    /// Puts the site in scope, and returns the text of the function's argument for it.
    pub(super) fn site_parameter(&mut self) -> String {
        self.frame.has_site = true;
        self.declare_position();
        self.declare(Variable::given("at.step()", U64, Access::Temporary, 1));
        let count = (0..self.roles.dimensions).map(|axis| format!("at.shape()[{axis}]")).collect::<Vec<_>>();
        let others = [
            (Feature::Neighbours, "at.near($offset)".to_owned()),
            (Feature::Elements, format!("at.element($same % ({}) as usize)", count.join(" * "))),
        ];
        for (feature, text) in others {
            if let Some(shared) = self.roles.shared.clone().filter(|_| self.has(feature)) {
                // Field by field, so that some fields are read from others and some are not.
                for (n, ty) in shared.fields.iter().enumerate() {
                    if self.dice.percent(70) {
                        self.declare(Variable::given(
                            format!("{text}.{}", shared.field_name(n)),
                            ty.clone(),
                            Access::Read,
                            5,
                        ));
                    }
                }
            }
        }
        format!(
            "at: &{}",
            if self.has(Feature::Aliases) { "Here".to_owned() } else { self.roles.site_type() }
        )
    }

    /// A test of whether a neighbour exists, or is of some kind. It never reads the payload.
    pub(super) fn neighbour_test(&mut self) -> String {
        let kinds = &self.roles.kinds;
        let tag = |_| kinds.tag_pattern(&kinds.variants[self.dice.below(kinds.variants.len())]);
        let tags = (0..self.dice.within(1..=2)).map(tag).collect::<Vec<_>>().join(" | ");
        let template = match self.dice.below(6) {
            0 | 1 => "at.inside($offset)".to_owned(),
            2 => format!("(match *at.near_kind($offset) {{ {tags} => false, _ => true }})"),
            _ => format!("matches!(at.near_kind($offset), {tags})"),
        };
        self.expand(&template, I32, 0)
    }

    /// Writes `derive`, which changes the parameters as a phase changes fields, and fills the tables.
    fn write_derive(&mut self) {
        self.begin_function(BUDGET, None);
        self.line("pub fn derive(p: &mut Params) {");
        let parameters = self.roles.parameters.clone();
        for (n, ty) in parameters.iter().enumerate() {
            self.declare(Variable::given(format!("p.k{n}"), ty.clone(), Access::Read, 8));
        }
        for (n, ty) in parameters.iter().enumerate() {
            if self.dice.percent(60) {
                let value = self.expression(ty, Typing::Context, 2);
                self.line(format!("p.k{n} = {value};"));
            }
        }
        for (n, row) in self.roles.tables.clone().iter().enumerate() {
            if self.has(Feature::GrowingTables) {
                self.grow_table(&format!("p.table{n}"), row);
            }
            let (value, rows) = (self.expression(row, Typing::Context, 1), self.dice.within(1..=4));
            self.line(match self.dice.below(4) {
                0 => format!("p.table{n} = vec![{value}; p.table0.len() + {rows}];"),
                1 => format!("let row = {value}; for own in p.table{n}.iter_mut().skip(1) {{ *own = row; }}"),
                2 => format!("let mut copy = p.table{n}.clone(); if copy.len() > 1 {{ copy[0] = {value}; p.table{n}[1] = p.table{n}[0]; }}"),
                _ => format!("let row = {value}; if p.table{n}.len() >= {rows} {{ p.table{n}[{rows} - 1] = row; }}"),
            });
        }
        self.line("}");
    }

    pub(super) fn write_init(&mut self) {
        let grows_a_table = self.has(Feature::GrowingTables) && !self.roles.tables.is_empty();
        if grows_a_table || self.sometimes(Feature::Parameters, 40) {
            self.write_derive();
        }
        if !self.has(Feature::Init) {
            return;
        }
        self.begin_function(BUDGET, None);
        self.declare_position();
        self.declare(Variable::given("at.label()", U32, Access::Temporary, 1));
        self.declare(Variable::given("at.label_at($same % (at.index() + 1))", U32, Access::Temporary, 1));
        let mut parameters = vec![format!("at: &Place<{}>", self.roles.dimensions)];
        if self.sometimes(Feature::Parameters, 50) {
            parameters.push(self.parameters_parameter());
        }
        let result = if self.roles.shared.is_some() { "(Cell, Shared)" } else { "Cell" };
        self.line(format!("pub fn init({}) -> {result} {{", commas(parameters)));
        self.line("let mut noise = (at.index() as u64 + 1) * 0x9e37_79b9_7f4a_7c15;");
        self.line("noise ^= noise >> 29;");
        self.declare(Variable::given("noise", U64, Access::Sink, 20));
        self.declare(Variable::given("(noise >> 8 * $small)", U64, Access::Temporary, 20));
        if self.dice.percent(20) {
            self.frame.depth = 1;
            self.statements(1);
        }
        self.write_first_kind();
        let shared =
            self.roles.shared.clone().map(|shared| self.record("Shared", &shared, self.dice.below(2)));
        self.line(shared.map_or("cell".to_owned(), |shared| format!("(cell, {shared})")));
        self.line("}");
    }

    fn write_first_kind(&mut self) {
        let kinds = self.roles.kinds.clone();
        self.line("let cell = match at.label() {");
        for (label, kind) in kinds.variants.iter().enumerate() {
            let value = self.record(&kinds.path(kind), kind, usize::from(self.dice.percent(25)));
            let pattern = if label + 1 < kinds.variants.len() { label.to_string() } else { "_".to_owned() };
            self.line(format!("{pattern} => {value},"));
        }
        self.line("};");
    }
}
