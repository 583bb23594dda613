//! `manykind import` as a user meets it.

use std::fs;
use std::io::Cursor;

use crate::{Folder, assert_mentions};

const LEAK: &str = include_str!("../leak.cellml");

#[test]
fn an_imported_model_runs() {
    let folder = Folder::new();
    fs::write(folder.path("leak.cellml"), LEAK).unwrap();
    let flags =
        "--dims 3 --precision f32 --method euler --voltage V --expose g --initial V=-0.07 --substeps leak:3";
    let said = "label 0: Leak (1 state, 3 sub-steps, parameter g)\nlabel 1: Empty\nwrote tissue.rs\n";
    assert_eq!(folder.exits_with(0, &format!("import leak.cellml --out tissue.rs {flags}")).1, said);
    let source = fs::read_to_string(folder.path("tissue.rs")).unwrap();
    assert!(
        ["Real = f32;", "p.dt = 0.001;", "-0.07 * 1000.0"].iter().all(|part| source.contains(part)),
        "{source}"
    );
    folder.exits_with(0, "run tissue.rs --shape 2x2x2 --steps 2 --set g=-5 --device reference");
}

#[test]
fn a_refusal_leaves_every_file_as_it_was() {
    let folder = Folder::new();
    for name in ["leak", "leak.cellml", "tissue.rs"] {
        fs::write(folder.path(name), LEAK).unwrap();
    }
    let before = folder.contents();
    for (arguments, status, message) in [
        ("leak.cellml --out tissue.rs", 1, "error: leak.cellml:1: <model>: no variable is annotated"),
        ("missing.cellml --out tissue.rs", 1, "cannot read `missing.cellml`"),
        ("leak --voltage V --out leak.cellml", 1, "name it `leak.rs`"),
        ("leak --voltage V --out leak", 1, "--out would overwrite `leak`"),
        ("leak --out tissue.rs --dims 4", 2, "--dims"),
        ("leak --out tissue.rs --substeps 0", 2, "a count above zero"),
        ("leak --out tissue.rs --initial V", 2, "a name, `=` and a number"),
    ] {
        assert_mentions(&folder.exits_with(status, &format!("import {arguments}")).1, &[message]);
    }
    assert_eq!(folder.contents(), before);
}

#[test]
fn files_give_each_cell_its_own_values_and_pictures_are_grey_where_there_are_none() {
    let folder = Folder::new();
    fs::write(folder.path("leak.cellml"), LEAK).unwrap();
    let import = "import leak.cellml --out tissue.rs --method euler --substeps 1 --voltage V --expose g";
    assert_mentions(
        &folder.exits_with(0, &format!("{import} --measure apd90")).1,
        &["measures: apd90, beat\n"],
    );
    folder.save("map.npy", &[2, 2], &[0u8, 0, 0, 1]);
    folder.save("fibres.npy", &[2, 2, 2], &[1.0f32, 0.0, 0.0, 1.0, 0.5, 0.5, 0.0, 0.0]);
    fs::write(folder.path("g.csv"), "1,2\n3,4\n").unwrap();
    fs::write(folder.path("mask.csv"), "1,0\n0,0\n").unwrap();
    let run = "run tissue.rs --device reference --map map.npy --load fibres=fibres.npy --load g=g.csv \
               --load stimulus.mask=mask.csv --set stimulus.strength=1e4 --until 0.02 --out out.npz --image out.png";
    let greys = |shown: &str| {
        folder.exits_with(0, &format!("{run} --show {shown}"));
        let mut decoder = png::Decoder::new(Cursor::new(folder.bytes("out.png")));
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        let width = reader.next_frame(&mut pixels).unwrap().width as usize;
        [[200, 200], [200, 600], [600, 200], [600, 600]]
            .map(|[y, x]| pixels[3 * (y * width + x)..][..3] == [200, 204, 208])
    };
    assert_eq!(greys("v"), [false, false, false, true]);
    assert_eq!(greys("activation_time"), [false, true, true, true]);
    assert_eq!(greys("kind"), [false; 4]);
    assert_eq!(folder.result::<f64>("@param.g"), (vec![4], vec![1.0, 2.0, 3.0, 4.0]));
    assert_eq!(folder.result::<f64>("@param.fibres").0, [4, 2]);
}
