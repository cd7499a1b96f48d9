"""The DLPack path for CUDA arrays, on the emulated driver with two devices. It runs queued work as late as it may."""

import os
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dynjit

pytestmark = [
    pytest.mark.emulated,
    pytest.mark.skipif(os.environ.get("DYNJIT_EMULATOR_DEVICES") != "2", reason="tools/test-python.sh runs these"),
]
NON_BLOCKING = 1


@pytest.fixture(autouse=True)
def cupy(monkeypatch):
    import emulated_cupy

    monkeypatch.setitem(sys.modules, "cupy", emulated_cupy)
    with emulated_cupy.cuda.Device(0):
        monkeypatch.setattr(emulated_cupy.current, "stream", emulated_cupy.new_handle("cuStreamCreate", NON_BLOCKING))
        yield emulated_cupy


@pytest.fixture
def state(arm):
    return list(arm.kernel("inverse_dynamics").random_inputs(5).values())


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("float64", 1e-11)])
def test_device_arrays_come_back_without_a_copy(cupy, arm, state, dtype, tolerance):
    q, v, a = (x.astype(dtype) for x in state)
    both, one_row = cupy.asarray(np.hstack([q, v])), cupy.asarray(a[0])
    before = cupy.counts.transfers
    tau = arm.inverse_dynamics(both[:, :7], both[:, 7:], one_row)
    assert cupy.counts.transfers == before
    assert_allclose(tau.get(), arm.inverse_dynamics(q, v, a[0]), atol=tolerance, strict=True)


def test_the_launch_waits_in_the_current_stream(cupy, arm, state):
    inputs, out = list(map(cupy.asarray, state)), cupy.asarray(np.zeros((5, 7)))
    other = cupy.new_handle("cuStreamCreate", NON_BLOCKING)
    arm.inverse_dynamics(*inputs).get()
    assert arm.inverse_dynamics(*inputs, out=out) is out
    own, cupy.current.stream = cupy.current.stream, other
    assert_array_equal(out.get(), 0)
    cupy.current.stream = own
    assert_allclose(out.get(), arm.inverse_dynamics(*state), atol=1e-11)


def test_a_prepared_kernel_is_captured_on_a_fresh_stream(cupy, arm):
    """As torch.cuda.graph does it. The graph keeps its workspace when a larger batch needs another."""
    kernel = arm.kernel("forward_dynamics_gradient", tier="minimal", outputs=["da_dv"]).prepare("float32", "cuda")
    small, large = (list(kernel.random_inputs(batch, dtype="float32").values()) for batch in (3, 70))
    inputs, out = list(map(cupy.asarray, small)), cupy.empty((3, 7, 7), "float32")
    stream, graph = cupy.current.stream, cupy.c_void_p()
    cupy.call("cuStreamBeginCapture_v2", stream, 0)
    kernel(*inputs, out=out)
    cupy.call("cuStreamEndCapture", stream, cupy.byref(graph))
    assert_allclose(kernel(*map(cupy.asarray, large)).get(), kernel(*large), atol=1e-3)
    cupy.call("cuGraphLaunch", cupy.new_handle("cuGraphInstantiateWithFlags", graph, cupy.c_uint64(0)), stream)
    assert_allclose(out.get(), kernel(*small), atol=1e-3)


def test_broadcasting_numbers_steps_and_overwriting(cupy, arm, state):
    q, v, tau = state
    d_q, d_v, d_tau = map(cupy.asarray, state)
    path = arm.rollout(d_q[:2, None], d_v[::-2], d_tau, 0.01)
    assert_allclose(path.v_path.get(), arm.rollout(q[:2, None], v[::-2], tau, 0.01).v_path, atol=1e-9, strict=True)
    arm.inverse_dynamics(d_q, d_v, d_tau, out=d_v)
    assert_allclose(d_v.get(), arm.inverse_dynamics(q, v, tau), atol=1e-11)
    assert arm.inverse_dynamics(d_q[:0], d_v[:0], d_tau[:0]).shape == (0, 7)


def test_the_arrays_choose_the_device(cupy, arm, state):
    on_first = cupy.asarray(state[1])
    cupy.current.stream = None
    with cupy.cuda.Device(1):
        q, v, a = map(cupy.asarray, state)
    tau = arm.inverse_dynamics(q, v, a)
    with cupy.cuda.Device(1):
        assert_allclose(tau.get(), arm.inverse_dynamics(*state), atol=1e-11)
    with pytest.raises(ValueError, match="v is on cuda:0, but q is on cuda:1"):
        arm.inverse_dynamics(q, on_first, a)
    with pytest.raises(TypeError, match=r"a has type numpy\.ndarray, but this call takes CuPy"):
        arm.inverse_dynamics(q, v, state[2])


def test_numpy_arrays_go_to_the_gpu_when_asked(arm, state):
    assert_allclose(arm.inverse_dynamics(*state, executor="cuda"), arm.inverse_dynamics(*state), atol=1e-11)
    with pytest.raises(dynjit.UnavailableError, match="no CUDA device 2"):
        arm.inverse_dynamics(*state, executor="cuda", device=2)
