"""The DLPack path for CUDA arrays, on the emulated driver with two devices. It runs queued work as late as it may."""

import os
from pathlib import Path

import numpy as np
import pytest
from conftest import ON_EMULATOR, compiled_layouts, interrupted, steered_inputs
from numpy.testing import assert_allclose, assert_array_equal

import dynjit

pytestmark = ON_EMULATOR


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


def test_an_interrupted_compile_leaves_no_entry_and_no_lock(cupy, pendulum, arm):
    pendulum.kernel("gravity_torque", autotune=False).prepare("float32", "cuda")  # NVRTC's first use is slow.
    with interrupted(0.1):
        arm.kernel("step_gradient", autotune=False).prepare("float32", "cuda")
    assert compiled_layouts() == ["large"]
    assert not list(Path(os.environ["DYNJIT_CACHE_DIR"]).rglob("*.lock"))


def test_overlapping_columns_of_out_are_refused(cupy, arm, state):
    rows = cupy.asarray(np.zeros((5, 16)))
    with pytest.raises(ValueError, match="overlaps"):
        arm.step(*map(cupy.asarray, state), 0.01, out=(rows[:, :7], rows[:, 3:10]))


def test_the_launch_waits_in_the_current_stream(cupy, arm, state):
    inputs, out = list(map(cupy.asarray, state)), cupy.asarray(np.zeros((5, 7)))
    other = cupy.new_stream()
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
    with cupy.captured() as replay:
        kernel(*inputs, out=out)
    assert_allclose(kernel(*map(cupy.asarray, large)).get(), kernel(*large), atol=1e-3)
    replay()
    assert_allclose(out.get(), kernel(*small), atol=1e-3)


def test_pending_launches_on_one_reused_stream_handle_do_not_share_scratch(cupy, taped):
    inputs = taped.random_inputs(5).values()
    on_device, expected = list(map(cupy.asarray, inputs)), taped(*inputs)
    outs = [[cupy.asarray(np.zeros_like(y)) for y in expected] for _ in range(2)]
    handle = cupy.current.stream.value
    for out in outs:
        assert cupy.current.stream.value == handle
        taped(*on_device, out=out)
        cupy.call("cuStreamDestroy_v2", cupy.current.stream)
        cupy.current.stream = cupy.new_stream()
    cupy.call("cuCtxSynchronize")
    assert [cupy.was_written(scratch) for scratch in cupy.made_empty] == [True, True]
    assert_allclose([out[0].get() for out in outs], [expected[0]] * 2, atol=1e-11)


def test_scratch_follows_each_call_and_not_the_largest_batch_and_steps(cupy, taped):
    taped.prepare("float64", "cuda")
    for batch, steps in ((300, 1), (1, 300)):
        inputs = taped.random_inputs(batch, steps=steps).values()
        on_device = list(map(cupy.asarray, inputs))
        free = cupy.free_bytes()
        found = taped(*on_device)
        assert free - cupy.free_bytes() < 200_000  # One block of 32 samples; 300 by 300 steps take 1.5 MB.
        assert_allclose(found.q_bar.get(), taped(*inputs).q_bar, rtol=1e-8)


@pytest.mark.parametrize("on_host", [False, True])
def test_a_call_compiles_the_layout_for_its_batch_until_the_kernel_is_prepared(cupy, pendulum, on_host):
    kernel = pendulum.kernel("gravity_torque", executor="cuda", autotune=False)

    def layouts_after(batch):
        q = kernel.random_inputs(batch)["q"]
        assert_allclose(kernel(q) if on_host else kernel(cupy.asarray(q)).get(), pendulum.gravity_torque(q), atol=1e-11)
        return compiled_layouts()

    assert layouts_after(3) == layouts_after(40) == ["small"]
    assert layouts_after(600) == ["medium", "small"]
    kernel.prepare("float64", "cpu" if on_host else "cuda", batches=[3, 600])
    assert layouts_after(100) == ["medium", "small"]


def test_a_capture_takes_the_layout_that_is_loaded_and_keeps_its_scratch(cupy, taped):
    for batch in (3, 600):  # With none loaded, the first has to compile.
        inputs = taped.random_inputs(batch, steps=2).values()
        on_device, expected = list(map(cupy.asarray, inputs)), taped(*inputs)
        out = [cupy.asarray(np.zeros_like(y)) for y in expected]
        with cupy.captured() as replay:
            taped(*on_device, out=out)
        taped.model.gravity_torque([0.0], executor="cuda", autotune=False)  # It frees what dynjit has dropped.
        replay()
        assert_allclose(out[0].get(), expected[0], atol=1e-11)
        assert compiled_layouts() == ["small", "small"]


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


def test_a_function_takes_device_arrays_and_reduces_them(cupy, steered):
    inputs = steered_inputs(2, 5)
    f = steered.with_options(autotune=False)
    total = dynjit.function(x=2, inputs=("T", 2), weights=("N",), W=dynjit.Shared((2, 2)))(lambda *x: f(*x)[0])
    for each in (f.reduced("min"), dynjit.value_and_grad(total.with_options(autotune=False), "W")):
        for _ in range(2):  # The second call tries the short way.
            for found, expected in zip(each(*map(cupy.asarray, inputs)), each(*inputs), strict=True):
                assert_allclose(found.get(), expected, atol=1e-12, strict=True)


def test_a_function_is_tuned(cupy):
    f = dynjit.function(x=("T",))(lambda x: x[0] + x[-1])
    result = f.tune(batches=16, steps=2, budget_seconds=1e-3)
    assert [winner.batch for winner in result.winners] == [16] and result.trials
    assert f(cupy.asarray([1, 2, 4], "float32")).get() == 5
