//! Random light stencils: short phases without loops, which read their neighbours at fixed offsets.

use crate::Case;
use crate::dice::Dice;

const TYPES: [&str; 9] = ["f32", "f32", "f32", "f64", "i32", "u8", "i16", "u64", "bool"];

const TOTALS: &str = "pub struct Totals { pub sum: Sum<f32>, pub wide: [Sum<f64>; 2], pub most: Max<f32>, pub count: Sum<u32>, pub bins: Bins<1> }
impl Default for Totals {
    fn default() -> Self {
        let (sum, wide, most, count) = Default::default();
        Self { sum, wide, most, count, bins: Bins::new([5], 1e-6) }
    }
}
";
/// Only a pass of one step can have it.
const CONTROL: &str = "pub fn control(p: &mut Params, t: &mut Totals) -> Flow {
    p.rate = 0.3 / (1.0 + t.most.take().unwrap_or(0.0).abs());
    p.wide *= 0.9;
    if p.wide < 0.25 && t.count.take() % 2 == 0 { Flow::Stop } else { Flow::Continue }
}
";
const ADDITIONS: [&str; 6] = [
    "t.sum.add(x * #);",
    "t.wide[0].add(x as f64 * # as f64);",
    "t.wide[at.index() % 2].add(x as f64);",
    "t.most.add(x);",
    "if x > # { t.count.add(1); }",
    "t.bins.add([at.index() % 5], x.min(9.0).max(-9.0) as f64);",
];

struct Writer {
    dice: Dice,
    rank: usize,
    /// The type of each shared field, and of each kind's private ones.
    shared: Vec<&'static str>,
    private: Vec<Vec<&'static str>>,
    /// How far back and ahead a phase may look.
    reach: [i64; 2],
    may_fault: bool,
    changes_kinds: bool,
    has_totals: bool,
    steps: u64,
}

pub fn generate(seed: u64) -> Case {
    let dice = Dice::new(seed);
    let (rank, kinds) =
        (dice.pick(&[1, 2, 2, 2, 3, 3]), if dice.percent(5) { 35 } else { dice.within(1..=6) });
    let types = |count: usize| Vec::from_iter((0..count).map(|_| dice.pick(&TYPES)));
    let shared = [vec![dice.pick(&["f32", "f64"])], types(dice.below(3))].concat();
    let private = (0..kinds)
        .map(|kind| types(if kind < 6 && dice.percent(40) { dice.within(1..=3) } else { 0 }))
        .collect();
    let (shape, steps) = (shape(&dice, rank), dice.within(3..=24) as u64);
    let labels = labels(&dice, &shape, kinds);
    let (may_fault, changes_kinds) = (dice.percent(20), dice.percent(15));
    let has_totals = seed % 3 == 2;
    let mut writer =
        Writer { dice, rank, shared, private, reach: [1; 2], may_fault, changes_kinds, has_totals, steps };
    let phases: String = (0..writer.dice.pick(&[1, 1, 2, 2, 3])).map(|number| writer.phase(number)).collect();
    let parts = match seed % 12 {
        _ if !has_totals => [&phases, "", ""],
        2 => [TOTALS, CONTROL, &phases],
        5 => [TOTALS, &phases, CONTROL],
        _ => [TOTALS, &phases, ""],
    };
    Case { source: writer.declarations() + &parts.concat(), shape, labels, steps, seed }
}

/// Some axes are shorter than a halo, and others longer than a tile.
fn shape(dice: &Dice, rank: usize) -> Vec<usize> {
    let longest: &[usize] = match (rank, dice.percent(25)) {
        (1, _) => &[9000],
        (2, true) => &[20, 2600],
        (2, false) => &[150, 400],
        (_, true) => &[7, 36, 290],
        (_, false) => &[16, 75, 75],
    };
    let extent = |&most: &usize| match dice.below(10) {
        0 => dice.within(1..=3),
        1..=3 => dice.within(most / 2..=most).next_multiple_of(4),
        _ => dice.within(most / 2..=most),
    };
    longest.iter().map(extent).collect()
}

/// A background with boxes in it, so that some tiles lack some kinds. Half of the boxes are mixed at random.
fn labels(dice: &Dice, shape: &[usize], kinds: usize) -> Vec<u32> {
    let mut labels = vec![dice.below(kinds) as u32; shape.iter().product()];
    for _ in 0..dice.within(1..=6) {
        let (shrink, kind, is_mixed) = (dice.pick(&[1, 1, 2, 8]), dice.below(kinds), dice.percent(50));
        let side = |&extent: &usize| (dice.below(extent), 1 + dice.below(extent) / shrink);
        let sides = Vec::from_iter(shape.iter().map(side));
        for (element, label) in labels.iter_mut().enumerate() {
            let mut rest = element;
            let is_inside = shape.iter().zip(&sides).rev().all(|(&extent, &(first, length))| {
                let position = rest % extent;
                rest /= extent;
                (first..first + length).contains(&position)
            });
            if is_inside {
                *label = if is_mixed { dice.below(kinds) } else { kind } as u32;
            }
        }
    }
    labels
}

/// From an `f32`, or to one.
fn convert(value: &str, from: &str, to: &str) -> String {
    match (from, to) {
        (_, "bool") => format!("({value} > 0.3)"),
        ("bool", _) => format!("({value} as u8 as f32)"),
        ("f32" | "f64", "f32" | "f64") => format!("({value} as {to})"),
        ("f32", _) => format!("(({value} * 50.0) as {to})"),
        _ => format!("({value} as f32 * 0.02)"),
    }
}

impl Writer {
    fn each(count: usize, item: impl Fn(usize) -> String) -> String {
        Vec::from_iter((0..count).map(item)).join(", ")
    }

    fn declarations(&self) -> String {
        let (rank, kinds) = (self.rank, self.private.len());
        let fields = |prefix: &str, types: &[&str]| {
            Self::each(types.len(), |own| format!("{prefix}{own}: {}", types[own]))
        };
        let start = |own: usize| {
            format!("s{own}: {}", convert(&format!("at.random({own})"), "f32", self.shared[own]))
        };
        format!(
            "use manykind::prelude::*;
pub const EDGES: [Edge; {rank}] = [{}];
pub enum Cell {{ {} }}
pub struct Shared {{ {} }}
pub struct Params {{ pub rate: f32, pub wide: f64, pub by_kind: [f32; {kinds}], pub rows: Vec<f32> }}
impl Default for Params {{
    fn default() -> Self {{ Self {{ rate: 0.3, wide: 0.7, by_kind: [{}], rows: vec![0.1, 0.2, 0.4] }} }}
}}
const PAIRS: [[f32; 3]; 3] = [[0.0, 0.1, 0.2], [0.15, 0.25, 0.05], [0.3, 0.0, 0.12]];
fn number(cell: &Cell) -> usize {{ match cell {{ {} }} }}
pub fn init(at: &Place<{rank}>) -> (Cell, Shared) {{
    let x = at.random(9);
    (match at.label() {{ {}, _ => unreachable!() }}, Shared {{ {} }})
}}
",
            Self::each(rank, |_| self.dice.pick(&["Edge::Clamp", "Edge::Wrap"]).to_owned()),
            Self::each(kinds, |kind| format!("K{kind} {{ {} }}", fields("p", &self.private[kind]))),
            fields("pub s", &self.shared),
            Self::each(kinds, |_| self.constant()),
            Self::each(kinds, |kind| format!("Cell::K{kind} {{ .. }} => {kind}")),
            Self::each(kinds, |kind| format!("{kind} => {}", self.element(kind))),
            Self::each(self.shared.len(), start),
        )
    }

    /// It uses the variable `x`.
    fn element(&self, kind: usize) -> String {
        let types = &self.private[kind];
        format!(
            "Cell::K{kind} {{ {} }}",
            Self::each(types.len(), |own| format!("p{own}: {}", convert("x", "f32", types[own])))
        )
    }

    fn constant(&self) -> String {
        format!("0.{:02}f32", self.dice.within(1..=45))
    }

    fn offset(&self) -> String {
        let (moved, [back, ahead]) = (self.dice.below(self.rank), self.reach);
        let along = |axis| {
            if axis == moved || self.dice.percent(25) {
                self.dice.within(0..=(back + ahead) as usize) as i64 - back
            } else {
                0
            }
        };
        format!("[{}]", Self::each(self.rank, |axis| along(axis).to_string()))
    }

    /// An `f32` of about 1 at most. `#` stands for a number of the kind's own.
    fn value(&self, depth: usize) -> String {
        let (dice, field) = (&self.dice, self.dice.below(self.shared.len()));
        let (inner, axis) = (|| self.value(depth.saturating_sub(1)), dice.below(self.rank));
        let read = |from: String| convert(&format!("{from}.s{field}"), self.shared[field], "f32");
        match dice.below(if depth == 0 { 15 } else { 36 }) {
            0..=6 => read(format!("at.near({})", self.offset())),
            7..=9 => read("me".to_owned()),
            10 if self.private.len() <= 6 => {
                format!("PAIRS[kind % 3][number(at.near_kind({})) % 3]", self.offset())
            }
            11 => dice
                .pick(&["p.by_kind[kind]", "p.rate", "(p.wide * # as f64) as f32", "(p.rate / (1.0 + #))"])
                .to_owned(),
            12 => format!("(if at.inside({}) {{ # }} else {{ 0.5 }})", self.offset()),
            13 => format!("((at.pos()[{axis}] as u64 + at.step()) % 7) as f32 * 0.1"),
            10 | 14 => dice.pick(&["at.random(3)", "(at.index() % 5) as f32 * 0.2", "#", "#"]).to_owned(),
            15..=24 => format!("(# * {} + # * {})", inner(), inner()),
            25..=27 => format!("({} - {}) * #", inner(), inner()),
            28 => format!("{} / (1.0 + # + ({}).abs())", inner(), inner()),
            29 => format!("({}).abs().sqrt()", inner()),
            30 => format!("({}).min({})", inner(), inner()),
            31 => format!("(({}) as f64 * # as f64 + p.wide) as f32", inner()),
            32 => format!("(if ({}) > # {{ {} }} else {{ {} }})", inner(), inner(), inner()),
            33 => read(format!(
                "at.near(if ({}) > # {{ {} }} else {{ {} }})",
                inner(),
                self.offset(),
                self.offset()
            )),
            34 => format!("(7 / ((({}) * 9.0) as i32 | 1)) as f32 * 0.1", inner()),
            _ => format!("p.rows[(({}) * 9.0) as usize % 3]", inner()),
        }
    }

    fn statement(&self, kind: Option<usize>) -> String {
        let (dice, field) = (&self.dice, self.dice.below(self.shared.len()));
        let private = kind.map_or(&[][..], |kind| &self.private[kind]);
        match dice.below(12) {
            _ if self.has_totals && dice.percent(40) => dice.pick(&ADDITIONS).to_owned(),
            0..=5 if !private.is_empty() => {
                let own = dice.below(private.len());
                let mixed = format!("(0.5 * {} + # * x)", convert(&format!("*p{own}"), private[own], "f32"));
                format!("x = {mixed}; *p{own} = {};", convert("x", "f32", private[own]))
            }
            6 => format!(
                "if x > 0.4 + # {{ me.s0 = {}; return; }}",
                convert("(x * 0.5)", "f32", self.shared[0])
            ),
            7 | 8 if self.may_fault => {
                let (step, period) = (dice.below(self.steps as usize + 3), dice.within(50..=900));
                format!(
                    "assert!(at.step() < {step} || at.index() % {period} != 7 || x > #, \"x is {{}}\", x);"
                )
            }
            9 => format!("me.s{field} = {};", convert("(x * #)", "f32", self.shared[field])),
            _ => format!("x = 0.5 * x + # * {};", self.value(1)),
        }
    }

    fn with_numbers(&self, text: &str) -> String {
        let mut pieces = text.split('#');
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| text + &self.constant() + piece)
    }

    fn phase(&mut self, number: usize) -> String {
        let far = if self.rank < 3 && self.dice.percent(20) { 3 } else { 1 };
        self.reach = self.dice.pick(&[[far, far], [far, 1], [0, far], [1, 0]]);
        let (dice, kinds, rank) = (&self.dice, self.private.len(), self.rank);
        // Kinds that share it differ only in their numbers.
        let common = self.statement(None);
        let arm = |kind: usize| {
            let body = match dice.below(6) {
                _ if kind == 0 && kinds > 1 && self.steps.is_multiple_of(2) => "return;".to_owned(),
                0..=2 if kind < 6 => (0..dice.within(1..=2)).map(|_| self.statement(Some(kind))).collect(),
                _ => common.clone(),
            };
            format!(
                "        Cell::K{kind} {{ {} }} => {{ {body} }}\n",
                Self::each(self.private[kind].len(), |own| format!("p{own}"))
            )
        };
        let change = format!("if x > # && kind < 6 {{ *cell = {}; }}", self.element(dice.below(kinds)));
        let (totals, addition) =
            if self.has_totals { (", t: &Totals", dice.pick(&ADDITIONS)) } else { ("", "") };
        let (field, first) = (
            number % self.shared.len(),
            Self::each(rank, |axis| i32::from(axis == number % rank).to_string()),
        );
        self.with_numbers(&format!(
            "pub fn phase{number}(cell: &mut Cell, me: &mut Shared, at: &Site<Cell, Shared, {rank}>, p: &Params{totals}) {{
    let kind = number(cell);
    let mut x: f32 = 0.3 * at.near([{first}]).s0 as f32 + 0.6 * {};
    match cell {{
{}    }}
    me.s{field} = {};
    {addition}{}
}}
",
            self.value(2),
            (0..kinds).map(arm).collect::<String>(),
            convert("x", "f32", self.shared[field]),
            if self.changes_kinds { &change } else { "" },
        ))
    }
}
