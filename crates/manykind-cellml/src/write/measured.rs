//! The fields, parameters and statements of what is measured. With nothing measured, there are none.

use std::collections::HashMap;

use super::names::{Names, PARAMETERS, comment};
use super::parameters::Parameters;
use crate::cell::Cell;
use crate::measures::Measures;

const BEAT: &str = include_str!("../../templates/beat.rs.in");
const ECG: &str = include_str!("../../templates/ecg.rs.in");

#[derive(Default)]
pub struct Measured<'a> {
    /// What the user can probe or watch.
    pub names: Vec<String>,
    /// The field of each variable, by the name that it was asked for by.
    pub variables: HashMap<&'a str, String>,
    /// Lines for `Shared`, for `NO_DATA`, and for the first value of `Shared`.
    pub fields: String,
    pub no_data: String,
    pub starts: String,
    /// Lines for `Params`, and for its default.
    pub parameters: String,
    pub defaults: String,
    /// Statements for the ends of `init` and of `step`, and a further argument of `step`.
    pub init: String,
    pub step: String,
    pub totals: &'static str,
    pub items: String,
}

impl<'a> Measured<'a> {
    pub fn new(measures: &Measures, cells: &'a [Cell], parameters: &Parameters) -> Self {
        let mut measured = Self::default();
        if !measures.durations.is_empty() || measures.activations > 0 {
            measured.add_beats(measures);
        }
        if measures.electrodes > 0 {
            measured.add_ecg(measures.electrodes);
        }
        let taken =
            Vec::from_iter(parameters.paths.iter().flat_map(HashMap::values).chain(&measured.names).cloned());
        let mut names = Names::new(&format!("kind v activation_time beat {PARAMETERS} {}", taken.join(" ")));
        for (name, _) in cells.iter().flat_map(|cell| &cell.equations.measured) {
            if !measured.variables.contains_key(name.as_str()) {
                let short = name.rsplit('.').next().filter(|short| names.is_free(short));
                let field = names.claim(short.unwrap_or(name));
                let about = format!(
                    "`{}` as the last step began, in its file's units; 0 in a kind that lacks it",
                    comment(name)
                );
                measured.add_field(&field, &about, ["Real", "0.0", "Real::NAN"]);
                measured.variables.insert(name, field);
            }
        }
        measured
    }

    fn add_field(&mut self, name: &str, about: &str, [ty, start, no_data]: [&str; 3]) {
        self.names.push(name.to_owned());
        self.fields += &format!("    /// {about}.\n    pub {name}: {ty},\n");
        self.starts += &format!("        {name}: {start},\n");
        self.no_data += &format!("    {name}: {no_data},\n");
    }

    fn add_ecg(&mut self, count: usize) {
        self.names.push("ecg".to_owned());
        self.parameters += &format!(
            "    /// In mm from the first element: along the grid's axes, and then off it.
    pub electrodes: [[Real; 3]; {count}],
    /// The potential at each as the last step began, in mV mm²/ms.
    pub ecg: [f64; {count}],
"
        );
        self.defaults += &format!(
            "            electrodes: [[-20.0, 0.0, 0.0]; {count}],
            ecg: [0.0; {count}],
"
        );
        self.totals = ", totals: &Totals";
        self.step += "    totals.add_source(diffused, cell, at, p);\n";
        self.items += &ECG.replace("$ELECTRODES", &count.to_string());
    }

    fn add_beats(&mut self, measures: &Measures) {
        for percentage in &measures.durations {
            let name = format!("apd{percentage}");
            let about =
                format!("How long the last beat took to repolarise by {percentage}%; -1 until one has");
            self.add_field(&name, &about, ["Real", "-1.0", "-1.0"]);
            self.step += &format!(
                "    me.{name} = me.beat.duration({percentage}.0, [me.v, v], time, p).unwrap_or(me.{name});\n"
            );
        }
        let (follow, count) = ("me.beat.follow([me.v, v], time, p)", measures.activations);
        if count == 0 {
            self.step += &format!("    {follow};\n");
        } else {
            let (ty, none) = (format!("[Real; {count}]"), format!("[-1.0; {count}]"));
            self.add_field(
                "activations",
                "When each of the first beats began; -1 until then",
                [&ty, &none, &none],
            );
            self.step += &format!(
                "    if {follow} && me.beat.count <= {count} {{
        me.activations[me.beat.count as usize - 1] = me.beat.start;
    }}
"
            );
        }
        self.add_field("beat", "The latest beat", ["Beat", "Beat::none(0.0)", "Beat::NO_DATA"]);
        self.init += "    me.beat = Beat::none(me.v);\n";
        self.items += BEAT;
    }
}
