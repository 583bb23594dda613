//! The exposed constants: fields of `Params` if there is one kind, and else of a struct for each kind.

use std::collections::HashMap;

use super::code::{Code, lines, list};
use super::names::{Names, PARAMETERS, Title, comment};
use super::scope::distinct_names;
use crate::Precision;
use crate::cell::Cell;
use crate::read::VariableId;

#[derive(Default)]
pub struct Parameters {
    /// For each kind, the path of each of its constants within `Params`.
    pub paths: Vec<HashMap<VariableId, String>>,
    /// Lines for `Params`, for after it, for its default, and for `init`.
    pub fields: String,
    pub types: String,
    pub defaults: String,
    pub checks: String,
}

impl Parameters {
    pub fn new(titles: &[Title], cells: &[Cell], precision: Precision) -> Self {
        let mut parameters = Self::default();
        for (Title { kind, module, .. }, cell) in titles.iter().zip(cells) {
            let variables: Vec<_> = cell.equations.parameters.iter().map(|&(id, _)| id).collect();
            let mut names = distinct_names(cell, &variables, &mut Names::new(PARAMETERS));
            let fields = variables.iter().map(|id| {
                let about = [&cell.system.path(*id), &cell.system.declaration(*id).units_name]
                    .map(|text| comment(text));
                format!("    /// `{}`, in {}.\n    pub {}: Vec<Real>,\n", about[0], about[1], names[id])
            });
            let fields: String = fields.collect();
            let default = |&(id, value): &_| {
                Code::number(value, precision).between(format!("{}: vec![", names[&id]), "]")
            };
            let defaults = cell.equations.parameters.iter().map(default);

            if cells.len() == 1 {
                parameters.fields = fields;
                parameters.defaults = defaults.map(|default| lines(&default.append(","), 3)).collect();
            } else if !variables.is_empty() {
                parameters.fields += &format!("    pub {module}: {kind}Params,\n");
                parameters.types +=
                    &format!("\n#[allow(non_snake_case)]\npub struct {kind}Params {{\n{fields}}}\n");
                parameters.defaults +=
                    &lines(&list(&format!("{module}: {kind}Params {{"), defaults, "},"), 3);
                names.values_mut().for_each(|name| *name = format!("{module}.{name}"));
            }
            for path in variables.iter().map(|id| &names[id]) {
                parameters.checks += &format!(
                    "        assert!(fits(&p.{path}, at), \"{path} needs a value for each element, or one for all\");\n"
                );
            }
            parameters.paths.push(names);
        }
        parameters
    }
}
