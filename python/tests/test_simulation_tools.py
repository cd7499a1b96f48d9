"""The benchmark's part and the GPU bundle's stage for simulation, which need the package. No time is asserted."""

import importlib.util
import json
import os
import subprocess
import sys

import pytest
from conftest import ROOT

BUILD = ROOT / "build"
# A ball that is pushed up and down above a floor. It is the least that has contact, so it compiles quickly.
BALL = """
<mujoco>
  <worldbody>
    <geom type="plane" size="1 1 1" condim="1"/>
    <body pos="0 0 0.11"><joint name="z" type="slide"/><geom size="0.1" mass="1" condim="1"/></body>
  </worldbody>
  <actuator><motor joint="z" ctrlrange="-40 40"/></actuator>
</mujoco>"""


def execute(*words, code=0, **env):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=os.environ | env, check=False)
    assert done.returncode == code, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def ball(tmp_path_factory):
    file = tmp_path_factory.mktemp("scene") / "ball.xml"
    file.write_text(BALL)
    return file


def test_the_benchmark_times_the_scenes_of_a_table_that_have_a_target(ball, tmp_path):
    table = ball.with_name("scenes.tsv")
    table.write_text("file\tspeed\nball.xml\t7\nabsent.xml\t-\n")
    words = ["--parts", "simulation", "--scenes", table, "--rounds", 1, "--units", "avx2", "--out", tmp_path]
    text = execute(sys.executable, "-B", ROOT / "tools/benchmark", *words).stdout
    (record,) = json.loads((tmp_path / "results.json").read_text())["parts"]["simulation"]["records"]
    assert set(record["us"]) == {"mujoco", "avx2", "f64", "single"}
    assert set(record["gradient_us"]) == {"mujoco", "f32", "f64"}
    assert record["errors"]["f64"] < 1e-8 < record["errors"]["avx2"] < 1e-4
    assert "| ball | 7 | not run |" in text


def test_the_benchmark_puts_a_urdf_on_the_ground(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools/benchmark/timers")
    import mujoco_motion

    m = mujoco_motion.load(mujoco_motion.as_mjcf(ROOT / "examples/robots/quadruped.urdf", tmp_path))
    q, _, _ = mujoco_motion.under_way(m, seed=1, runs=4, steps=1)
    assert (m.nv, m.nu) == (18, 12)
    assert (q[:, 2] > 0.2).all() and (q[:, 2] < 0.5).all()


def test_the_bundle_holds_the_emulated_gpu_to_mujoco(ball, tmp_path):
    bundle, output, stage = tmp_path / "bundle", tmp_path / "results.json", ["simulation", "--batches", 65536]
    pack = ROOT / "tools/gpu_bundle/pack.sh"
    execute(pack, BUILD, bundle, *stage, "--no-grid", SCENES=str(ball), DYNJIT_CACHE_DIR=str(tmp_path / "cache"))

    def outcomes(*words, code=0):
        driver = {"DYNJIT_DRIVER_LIBRARY": str(BUILD / "emulator/libcuda.so.1"), "CUDA_VISIBLE_DEVICES": "0"}
        execute(sys.executable, bundle / "run.py", *stage, "--output", output, *words, code=code, **driver)
        return json.loads(output.read_text())["simulation"]

    ours, theirs = outcomes()
    (record,) = ours["result"]
    assert record["report"]["cache_hit"] and 0 < record["error"] < 1e-4
    assert theirs["status"] == "passed" if importlib.util.find_spec("mujoco.mjx") else "lacks MJX" in theirs["result"]
    assert "_us" not in output.read_text()

    stored = json.loads((bundle / "scenes/ball.json").read_text())
    stored["v_path"][5][1][0] += 0.1
    (bundle / "scenes/ball.json").write_text(json.dumps(stored))
    assert "row 5 of 35 is" in outcomes("--only", "simulate", code=1)[0]["result"]
