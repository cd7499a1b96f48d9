"""Ctrl-C in a long call. Each test sees from the work left undone that the call stopped, and not from a clock."""

import subprocess
import sys

import numpy as np
import pytest
from conftest import ROBOTS, interrupted, signalled
from numpy.testing import assert_array_equal

UNWRITTEN = 0.0


def repeated(row, *axes):
    return np.broadcast_to(row, (*axes, len(row)))


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 2}, {"executor": "reference"}], ids=str)
def test_a_huge_batch_stops(quadruped, options):
    kernel = quadruped.kernel("energy", outputs=["potential"], **options)
    q, v = kernel.random_inputs().values()
    expected, out = kernel(q, v), np.zeros(100_000_000)  # Only the pages that are written take memory.
    with interrupted():
        kernel(repeated(q, len(out)), v, out=out)
    assert (out[0], out[-1]) == (expected, UNWRITTEN)
    assert kernel(q, v) == expected


@pytest.mark.parametrize(("batch", "executor"), [(1, "cpu"), (9, "cpu"), (1, "reference")])
def test_a_long_rollout_stops(arm, batch, executor):
    kernel = arm.kernel("rollout", outputs=["q_path"], integrator="rk4", executor=executor, threads=2)
    steps = 2_000_000
    q, out = np.ones((batch, 7)), np.zeros((batch, steps, 7))
    kernel.prepare("float64")
    with interrupted():
        kernel(q, q, np.zeros((steps, 7)), 1e-4, out=out)
    assert_array_equal(out[:, -1], UNWRITTEN)


def test_a_handler_that_returns_may_use_kernels_and_lets_the_call_finish(quadruped):
    kernel = quadruped.kernel("rollout", outputs=["v_path"], integrator="rk4", threads=1)
    q, v, tau, _ = kernel.random_inputs(steps=1).values()
    torques = np.zeros((60_000, quadruped.nv))
    expected = kernel(q, v, torques, 1e-6)
    out, was_under_way = np.zeros_like(expected), []

    def handler(*_):
        was_under_way.append(out[0].any() and not out[-1].any())
        kernel(q, -v, tau, 0.1)

    with signalled(handler):
        kernel(q, v, torques, 1e-6, out=out)
    assert was_under_way == [True]
    assert_array_equal(out, expected)


def test_compiling_for_the_cpu_stops(quadruped):
    kernel = quadruped.kernel("forward_dynamics_hessian_vjp")
    with interrupted():
        kernel.prepare("float32")
    assert not kernel._compiled


def test_python_may_exit_while_another_thread_is_in_a_long_call():
    """That thread must not ask for the GIL while the interpreter is taken down, which `lingering` makes slow."""
    code = f"""
import threading, time, numpy as np, dynjit
class Lingering:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
time.lingering = Lingering()
kernel = dynjit.load({str(ROBOTS / "arm.urdf")!r}).kernel("energy", outputs="kinetic", executor="reference")
q, out = np.broadcast_to(np.ones(7), (10_000_000, 7)), np.zeros(10_000_000)
threading.Thread(target=kernel, args=(q, q), kwargs=dict(out=out), daemon=True).start()
while not out[0]:
    time.sleep(0.01)"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
