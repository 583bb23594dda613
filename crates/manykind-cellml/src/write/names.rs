//! Text from files, made safe as identifiers and comments. Nothing else of a file reaches the model.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use heck::{ToSnakeCase, ToUpperCamelCase};

/// Rust's keywords, and the names from its prelude that a binding or a module must not take.
const RUST: &str = "_ abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self Self static \
    struct super trait true try type typeof unsafe unsized use virtual where while yield \
    Some None Ok Err std core manykind bool f32 f64 i32 u32 u64 usize";

/// The fields that `Params` has besides the exposed constants.
pub const PARAMETERS: &str = "dt time_origin dx map_spacing spacing diffusion fibres along across conductivity coupling \
    relative_capacitance compiled stimulus stimulus2 stimulus3 stimulus4 own_stimulus threshold electrodes ecg";

/// Hands out identifiers that differ from each other.
pub struct Names {
    taken: HashSet<String>,
    /// The last suffix that each requested name was given.
    numbers: HashMap<String, usize>,
}

impl Names {
    /// `reserved` is a list with spaces between.
    pub fn new(reserved: &str) -> Self {
        let taken = RUST.split_whitespace().chain(reserved.split_whitespace()).map(str::to_owned).collect();
        Self { taken, numbers: HashMap::new() }
    }

    pub fn is_free(&self, wish: &str) -> bool {
        !self.taken.contains(&identifier(wish))
    }

    pub fn claim(&mut self, wish: &str) -> String {
        self.claim_numbered(wish, "_")
    }

    fn claim_numbered(&mut self, wish: &str, separator: &str) -> String {
        let stem = identifier(wish);
        let (mut name, number) = (stem.clone(), self.numbers.entry(stem.clone()).or_insert(1));
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{stem}{separator}{number}");
        }
        name
    }
}

fn identifier(text: &str) -> String {
    let name: String =
        text.chars().take(100).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("x{name}") }
}

/// Text for a line comment: it cannot end the line, change its direction, or be markup.
pub fn comment(text: &str) -> String {
    text.chars()
        .take(100)
        .map(|c| if c.is_alphanumeric() || " _.,+-()".contains(c) { c } else { '?' })
        .collect()
}

/// What a file is called in the model.
pub struct Title {
    pub kind: String,
    pub module: String,
    pub file_name: String,
    stem: String,
    path: String,
}

impl Title {
    pub fn answers_to(&self, name: &str) -> bool {
        [&self.kind, &self.module, &self.file_name, &self.stem, &self.path].iter().any(|own| *own == name)
    }
}

/// Kinds are named after files, since variants of one model often share the name inside.
pub fn titles(files: &[&Path]) -> Vec<Title> {
    let mut kinds = Names::new("Empty");
    let mut modules = Names::new(&format!("maths {PARAMETERS}"));
    let title = |path: &&Path| {
        let [file_name, stem] =
            [path.file_name(), path.file_stem()].map(|part| part.unwrap_or_default().display().to_string());
        let words = stem.replace(|c: char| !c.is_ascii_alphanumeric(), " ");
        let words = match words.trim_start_matches(|c: char| !c.is_ascii_alphabetic()) {
            "" => &format!("model {words}"),
            rest => rest,
        };
        let words = words[..words.len().min(80)].trim_end();
        Title {
            kind: kinds.claim_numbered(&words.to_upper_camel_case(), ""),
            module: modules.claim(&words.to_snake_case()),
            file_name,
            stem,
            path: path.display().to_string(),
        }
    };
    files.iter().map(title).collect()
}
