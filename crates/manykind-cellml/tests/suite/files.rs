//! Writes CellML from a short notation, imports it, and runs it.

use std::fs;

use manykind::{Device, Model, Scalar, Setup, Simulation};
use manykind_cellml::{Error, Method, Options, Tissue, import};

pub const UNITS: &str = r#"<units name="ms"><unit units="second" prefix="milli"/></units>
<units name="mV"><unit units="volt" prefix="-3"/></units>
<units name="mM"><unit units="mole"/><unit units="metre" exponent="-3"/></units>
"#;

/// `(plus x 1)` is an `<apply>`, `[piece 1 true]` any other element, and `x'` a derivative by `t`.
/// A word that starts with `<` is kept, with `~` for a space.
pub fn mathml(text: &str) -> String {
    let spaced =
        ["(", ")", "[", "]"].iter().fold(text.to_owned(), |text, it| text.replace(it, &format!(" {it} ")));
    let (mut words, mut open, mut xml) = (spaced.split_whitespace(), Vec::new(), String::new());
    while let Some(word) = words.next() {
        xml += &match word {
            "(" => {
                open.push("apply");
                format!("<apply><{}/>", words.next().unwrap())
            }
            "[" => {
                open.extend(words.next());
                format!("<{}>", open.last().unwrap())
            }
            ")" | "]" => format!("</{}>", open.pop().unwrap()),
            _ if word.starts_with('<') => word.replace('~', " "),
            _ if word.parse::<f64>().is_ok() => format!("<cn>{word}</cn>"),
            _ if let Some(of) = word.strip_suffix('\'') => {
                format!("<apply><diff/><bvar><ci>t</ci></bvar><ci>{of}</ci></apply>")
            }
            _ => format!("<ci> {word} </ci>"),
        };
    }
    xml
}

/// Variables are `NAME[:UNITS][=INITIAL][#ID]`, and equations `LEFT = RIGHT`. Each gets a line.
pub fn component(name: &str, variables: &str, equations: &[&str]) -> String {
    let mut xml = format!("<component name=\"{name}\">\n");
    for mut variable in variables.split_whitespace() {
        let mut attributes = String::new();
        for (mark, attribute) in [('#', "cmeta:id"), ('=', "initial_value")] {
            if let Some((rest, value)) = variable.split_once(mark) {
                attributes += &format!(" {attribute}=\"{value}\"");
                variable = rest;
            }
        }
        let (name, units) = variable.split_once(':').unwrap_or((variable, "dimensionless"));
        xml += &format!("<variable name=\"{name}\" units=\"{units}\"{attributes}/>\n");
    }
    xml += "<math xmlns=\"http://www.w3.org/1998/Math/MathML\">\n";
    for equation in equations {
        xml += &(mathml(&format!("(eq {})", equation.replace(" = ", " "))) + "\n");
    }
    xml + "</math>\n</component>\n"
}

/// `pairs` is a list of `ONE/OTHER`, or of names that both components use.
pub fn connection(one: &str, other: &str, pairs: &str) -> String {
    let maps = pairs.split_whitespace().map(|pair| {
        let (one, other) = pair.split_once('/').unwrap_or((pair, pair));
        format!("<map_variables variable_1=\"{one}\" variable_2=\"{other}\"/>\n")
    });
    let maps: String = maps.collect();
    format!(
        "<connection><map_components component_1=\"{one}\" component_2=\"{other}\"/>\n{maps}</connection>\n"
    )
}

pub fn model(parts: &[&str]) -> String {
    format!(
        r#"<model name="test" xmlns="http://www.cellml.org/cellml/1.1#"
xmlns:cmeta="http://www.cellml.org/metadata/1.0#" xmlns:xlink="http://www.w3.org/1999/xlink">
{UNITS}{}</model>
"#,
        parts.concat()
    )
}

/// A model of one component, which also has `t`, and `V` from -80 mV.
pub fn cell(variables: &str, equations: &[&str]) -> String {
    model(&[&component("cell", &format!("t:ms V:mV=-80#membrane_voltage {variables}"), equations)])
}

/// For one dimension and forward Euler, with no trial run.
pub fn euler() -> Options {
    let mut options = Options::default();
    (options.dimensions, options.method, options.substeps) = (1, Method::Euler, vec![(None, 1)]);
    options
}

pub fn names(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

/// Imports the first `kinds` files, which may import the others.
pub fn import_files(files: &[(&str, &str)], kinds: usize, options: &Options) -> Result<Tissue, Error> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = files.iter().map(|(name, _)| folder.path().join(name)).collect();
    for (path, (_, text)) in paths.iter().zip(files) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    import(&paths[..kinds], options)
}

/// The kind is called `A`.
pub fn import_one(text: &str, options: &Options) -> Result<Tissue, Error> {
    import_files(&[("a.cellml", text)], 1, options)
}

/// Cells whose voltage only the tissue changes.
pub fn passive(dimensions: usize) -> Tissue {
    let mut options = euler();
    options.dimensions = dimensions;
    import_one(&cell("", &["V' = 0"]), &options).unwrap()
}

/// `settings` is a list of `NAME=VALUE`.
pub fn set_up(tissue: &Tissue, settings: &str) -> Setup {
    let model = Model::parse("tissue.rs", &tissue.source).unwrap_or_else(|error| panic!("{error}"));
    let settings = settings.split_whitespace().map(|setting| setting.split_once('=').unwrap());
    settings.fold(Setup::new(&model).device(Device::Reference), |setup, (name, value)| {
        setup.set_text(name, value).unwrap()
    })
}

pub fn run(setup: Setup, steps: u64) -> Simulation {
    let mut simulation = setup.start().unwrap();
    simulation.step(steps).unwrap();
    simulation
}

/// One cell of the first kind.
pub fn run_cell(tissue: &Tissue, settings: &str, steps: u64) -> Simulation {
    run(set_up(tissue, settings).shape(&[1]).allow_nan(&["v"]).unwrap(), steps)
}

pub fn field(simulation: &Simulation, name: &str) -> Vec<f64> {
    simulation.read(name).unwrap().convert(Scalar::F64).unwrap().to_vec().unwrap()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64]) {
    let close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= 1e-11 * b.abs().max(1.0);
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(close),
        "{found:?} is not {expected:?}"
    );
}
