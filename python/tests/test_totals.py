"""Totals, parameters that change, and `Flow::Stop`."""

import numpy as np
import pytest

import manykind

MODEL = manykind.Model("""
use manykind::prelude::*;
pub enum Ray { Live, Lost }
pub struct Shared { pub light: f32 }
#[derive(Default)]
pub struct Params { pub calls: u32, pub limit: f32 }
#[derive(Default)]
pub struct Totals { pub light: Sum<f32>, pub lost: Sum<u64> }
pub fn shade(ray: &Ray, me: &mut Shared, at: &Site<Ray, Shared, 1>, t: &Totals) {
    me.light = 0.5 * at.near([1]).light;
    t.light.add(me.light);
    t.lost.add(matches!(ray, Ray::Lost) as u64);
}
pub fn decide(p: &mut Params, t: &mut Totals) -> Flow {
    p.calls += 1;
    let light = t.light.take();
    assert!(light >= 0.0);
    if light < p.limit { Flow::Stop } else { Flow::Continue }
}
pub fn brighten(_: &Ray, me: &mut Shared, at: &Site<Ray, Shared, 1>) {
    me.light = 1.5 * at.near([-1]).light;
}""")


@pytest.fixture(params=["cpu", "cuda"])
def device(request, need_gpu):
    if request.param == "cuda":
        need_gpu()
    return request.param


def test_steps_end_at_a_stop_and_go_on_after_a_change(device):
    assert MODEL.totals == {"light": "Sum<f32>", "lost": "Sum<u64>"}
    light = np.ones(8, np.float32)
    run = manykind.Simulation(MODEL, [0, 1] * 4, params={"limit": 2}, fields={"light": light}, device=device)
    run.step(10**12)
    assert (run.stopped, run.steps_done, run.parameter("calls"), run.total("lost")) == ("decide", 4, 4, 16)
    run.step(5)
    assert run.read("light").tolist() == [0.75**3 / 2] * 8
    run.write("light", light)
    assert run.stopped is None
    assert run.run(100, watch="lost")["lost"].tolist() == [16, 20, 24, 28, 32]


def test_one_shot_calls_keep_them_and_a_fault_does_not(device):
    shade = manykind.OneShot(MODEL, params={"limit": 2}, device=device)
    for count, expected, stopped in [(8, 0.75, None), (2, 0.5, "decide"), (100_000, 0.75, None)]:
        light = np.ones(count, np.float32)
        shade(np.ones(count, np.uint8), {"light": light})
        assert (set(light.tolist()), shade.stopped) == ({expected}, stopped)
        with pytest.raises(manykind.Fault):
            shade(np.ones(count, np.uint8), {"light": -light})
    assert (shade.parameter("calls"), shade.total("lost")) == (3, 100_010)
