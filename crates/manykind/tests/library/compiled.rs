//! Parameters that are constants to a run's code.

use manykind::{Array, Device, Error, Model, Setup, Stage};

const SOURCE: &str = "pub enum Cell { One }
pub struct Shared { x: f32 }
#[derive(Default)]
pub struct Compiled { takes_root: bool }
#[derive(Default)]
pub struct Params { compiled: Compiled }
pub fn step(_: &Cell, me: &mut Shared, p: &Params) {
    me.x = if p.compiled.takes_root { me.x.sqrt() } else { me.x + 16.0 };
}";
const FLAG: &str = "compiled.takes_root";

fn setup() -> Result<Setup, Error> {
    Ok(Setup::new(&Model::parse("root.rs", SOURCE)?).shape(&[1]))
}

#[test]
fn a_run_has_only_the_code_for_its_value_and_changes_it_by_resuming() -> Result<(), Error> {
    let has_root =
        |value| Ok::<_, Error>(setup()?.set_text(FLAG, value)?.emit(Stage::Ir, "sm_90")?.contains("sqrt"));
    assert_eq!([has_root("false")?, has_root("true")?], [false, true]);

    let mut first = setup()?.device(Device::Cpu).start()?;
    first.set(FLAG, Array::new(&[], &[true])?)?;
    assert!(first.step(1).unwrap_err().to_string().contains("which is compiled into the run"));
    first.step(1)?;
    let resumed = Setup::new(first.model()).resume(first.checkpoint()?)?;
    let mut second = resumed.device(Device::Cpu).set_text(FLAG, "true")?.start()?;
    second.step(1)?;
    assert_eq!(second.read("x")?.to_vec::<f32>()?, [4.0]);
    Ok(())
}

#[test]
fn a_header_and_a_one_shot_call_take_any_value() -> Result<(), Error> {
    assert!(setup()?.header("root")?.contains("= sqrt_f32("));

    let (mut call, mut x) = (setup()?.device(Device::Cpu).one_shot()?, [0.0f32]);
    call.call(&mut [0]).field("x", &mut x).run()?;
    call.set(FLAG, Array::new(&[], &[true])?)?;
    call.call(&mut [0]).field("x", &mut x).run()?;
    assert_eq!(x, [4.0]);
    Ok(())
}
