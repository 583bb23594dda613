//! What to tell a user whose map has labels that the model does not know.

use std::collections::BTreeMap;

use crate::{Error, Model, parameters};

/// A map of heights or of noise has far more codes than are worth counting or showing.
const MOST_COUNTED: usize = 1000;
const MOST_SHOWN: usize = 16;

/// A note that lists the codes with their counts, and a help line that shows how to give them labels.
pub fn about_codes<T: Ord>(codes: impl Iterator<Item = T>, show: impl Fn(&T) -> String) -> [String; 2] {
    let help = |what: &str, rules: &str| {
        format!("\n  = help: give {what}, as in `--labels={rules}` (`legend` in Python and Rust)")
    };
    let mut counts = BTreeMap::new();
    for code in codes {
        *counts.entry(code).or_insert(0u64) += 1;
        if counts.len() > MOST_COUNTED {
            let (least, greatest) = (counts.keys().next().map(&show), counts.keys().next_back().map(&show));
            let [least, greatest] = [least, greatest].map(Option::unwrap_or_default);
            return [
                format!(
                    "\n  = note: the map has over {MOST_COUNTED} codes, {least} and {greatest} among them"
                ),
                help("them labels by range", "..0.5=0,rest=1"),
            ];
        }
    }
    let shown = || counts.iter().take(MOST_SHOWN);
    let listed = Vec::from_iter(shown().map(|(code, count)| format!("{} ({count})", show(code))));
    let mut rules =
        Vec::from_iter(shown().enumerate().map(|(label, (code, _))| format!("{}={label}", show(code))));
    let mut others = String::new();
    if counts.len() > MOST_SHOWN {
        others = format!(", and {} more", counts.len() - MOST_SHOWN);
        rules.push("rest=0".to_owned());
    }
    [
        format!("\n  = note: the map's codes, with their counts, are {}{others}", listed.join(", ")),
        help("each a label or a kind's name", &format!("'{}'", rules.join(","))),
    ]
}

/// Adds that to a fault of `init`, unless the fault is plainly about a parameter.
pub fn explain_fault(mut error: Error, model: &Model, labels: impl Iterator<Item = u32>) -> Error {
    if let Error::Fault(fault) = &mut error
        && fault.step.is_none()
        && model.reads_labels()
    {
        let words = Vec::from_iter(fault.message.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let is_named = |name: &str| name.split('.').next().is_some_and(|head| words.contains(&head));
        if words.contains(&"label") || !parameters::names(model.ir()).into_iter().any(is_named) {
            fault.rendered =
                fault.rendered.trim_end().to_owned() + &about_codes(labels, u32::to_string).concat();
        }
    }
    error
}
