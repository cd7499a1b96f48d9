import inspect
import json
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import ROOT
from numpy.testing import assert_allclose, assert_array_equal

import dynjit


@pytest.fixture
def state(arm):
    kernel = arm.kernel("forward_dynamics").prepare("float64").prepare("float32")
    return tuple(kernel.random_inputs(6).values())


@pytest.mark.parametrize("robot", ["arm", "quadruped", "mujoco"])
def test_methods_give_the_values_of_pinocchio_and_mujoco(robot):
    fixture = json.loads((ROOT / f"tests/fixtures/{robot}.json").read_text())
    model = dynjit.load(
        ROOT / fixture["urdf"], floating_base=fixture["floating_base"], convention=fixture.get("convention")
    )
    for case in fixture["cases"]:
        result = getattr(model, case["algorithm"])(**case["inputs"], **case["options"])
        for name, expected in case["outputs"].items():
            found = getattr(result, name) if isinstance(result, tuple) else result
            tolerance = (1e-5 if case["by_differences"] else 1e-9) * max(1, np.abs(expected).max())
            assert_allclose(found, expected, rtol=0, atol=tolerance, strict=True, err_msg=f"{case['algorithm']} {name}")


@pytest.mark.parametrize("algorithm", dynjit.algorithms(), ids=lambda algorithm: algorithm.name)
def test_each_algorithm_is_a_documented_method(arm, algorithm):
    method = getattr(arm, algorithm.alias or algorithm.name)
    assert algorithm.summary.rstrip(".") in method.__doc__
    options = {"frames": ["tool"]} if algorithm.needs_frames else {}
    options |= {"constraints": [dynjit.Constraint("tool")]} if algorithm.needs_constraints else {}
    kernel = arm.kernel(algorithm.name, **options)
    inputs = kernel.random_inputs((2, 1), steps=3)
    assert list(inspect.signature(method).parameters) == [*inputs, "out", "options"]
    general, short = (method(*inputs.values(), **options) for _ in range(2))
    for info, a, b in zip(kernel.outputs, *(r if isinstance(r, tuple) else [r] for r in (general, short)), strict=True):
        assert a.shape == (2, 1, *(3 if extent is None else extent for extent in info.shape))
        assert_array_equal(a, b, strict=True)


@pytest.mark.parametrize(
    "axes",
    [
        ((), (), ()),
        ((0,), (), (0,)),
        ((), (3,), ()),
        ((1,), (3,), (3,)),
        ((2, 3), (2, 3), (2, 3)),
        ((2, 1), (3,), ()),
        ((2, 0, 3), (3,), (1, 1)),
    ],
)
def test_batch_axes_broadcast(arm, state, axes):
    inputs = [np.resize(x, (*shape, arm.nv)) for x, shape in zip(state, axes, strict=True)]
    a = arm.forward_dynamics(*inputs)
    assert a.shape == (*np.broadcast_shapes(*axes), arm.nv)
    for index in np.ndindex(a.shape[:-1]):
        assert_allclose(a[index], arm.forward_dynamics(*(np.broadcast_to(x, a.shape)[index] for x in inputs)), 1e-12)


def unaligned(x):
    moved = np.frombuffer(bytearray(x.nbytes + 1), x.dtype, offset=1).reshape(x.shape)
    moved[...] = x
    return moved


LAYOUTS = {
    "fortran": np.asfortranarray,
    "columns of a wider array": lambda x: np.hstack([x, x])[:, : x.shape[1]],
    "every other column": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "unaligned": unaligned,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_gives_the_same_bits(arm, state, layout):
    expected = arm.forward_dynamics(*state)
    assert_array_equal(arm.forward_dynamics(*map(layout, state)), expected)
    out = layout(np.zeros_like(expected))
    assert arm.forward_dynamics(*state, out=out) is out
    assert_array_equal(out, expected)


def test_read_only_and_overlapping_rows_are_inputs_too(arm, state):
    windows = np.lib.stride_tricks.sliding_window_view(state[0].ravel()[:12], arm.nq)
    repeated = np.broadcast_to(state[1][0], (6, arm.nv))
    assert_array_equal(arm.bias_torque(windows, repeated), arm.bias_torque(windows.copy(), repeated.copy()))


def test_the_arrays_choose_the_precision_and_numbers_follow(arm, state):
    q, v, tau = (x.astype(np.float32) for x in state)
    expected = arm.step(q, v, tau, np.array(0.01, np.float32))
    for dt in (0.01, np.float64(0.01), np.float32(0.01), [0.01] * 6):
        assert_array_equal(arm.step(q, v, tau.tolist(), dt).v_next, expected.v_next, strict=True)
        assert_array_equal(arm.step(q, v, tau, dt).v_next, expected.v_next, strict=True)
    assert expected.v_next.dtype == np.float32
    assert arm.gravity_torque([0] * arm.nq).dtype == np.float64


def test_a_step_may_overwrite_its_inputs(quadruped):
    q, v, tau, dt = quadruped.kernel("step").random_inputs(40).values()
    expected = quadruped.step(q, v, tau, dt)
    both = np.hstack([q, v])
    for out in ((np.empty_like(q), np.empty_like(v)), (both[:, : q.shape[1]], both[:, q.shape[1] :])):
        out[0][...], out[1][...] = q, v
        result = quadruped.step(*out, tau, dt, out=out)
        assert result.q_next is out[0]
        assert_array_equal(np.hstack(out), np.hstack(expected))


def test_parameters_are_inputs_by_keyword(arm, state):
    inertia = arm.parameter("inertia")
    tau = arm.inverse_dynamics(*state)
    scales = np.arange(1.0, 7.0)
    assert_allclose(
        arm.inverse_dynamics(*state, inertia=scales[:, None, None] * inertia), scales[:, None] * tau, atol=1e-10
    )
    assert_array_equal(arm.gravity_torque(state[0], gravity=[0, 0, 0]), 0)


def test_a_rollout_takes_its_steps_from_tau(arm, state):
    q, v, tau = state
    path = arm.rollout(q[0], v[0], tau, 0.01)
    assert_allclose(path.v_path[1], arm.step(path.q_path[0], path.v_path[0], tau[1], 0.01).v_next, 1e-10)
    assert arm.rollout(q, v, tau[:0], 0.01).q_path.shape == (6, 0, arm.nq)


Z = np.zeros((6, 7))
READ_ONLY = np.broadcast_to(Z, Z.shape)


@pytest.mark.parametrize(
    ("arrays", "named", "error", "message"),
    [
        ((Z, Z[:, :6], Z), {}, ValueError, r"v has shape \(6, 6\), but needs \(\.\.\., 7\)"),
        ((Z, Z, 0.0), {}, ValueError, r"tau has shape \(\)"),
        ((Z, Z, Z[:5]), {}, ValueError, r"tau has the batch axes \(5,\)"),
        ((Z, Z.astype(np.float32), Z), {}, TypeError, "v is float32, but q is float64"),
        ((Z.astype(int), Z, Z), {}, TypeError, "q has dtype int64"),
        ((Z, Z, Z.astype(">f8")), {}, TypeError, "tau has dtype >f8"),
        ((Z, Z.astype("datetime64[s]"), Z), {}, TypeError, "v has dtype datetime64"),
        ((Z, None, Z), {}, TypeError, "v has type NoneType"),
        ((Z, [None] * 7, Z), {}, TypeError, "v is not an array of numbers"),
        ((Z, Z, [[0], [0, 0]]), {}, TypeError, "tau is not an array of numbers"),
        ((Z, Z), {}, TypeError, "tau is missing"),
        ((), {}, TypeError, "q is missing"),
        ((Z, Z, Z, Z), {}, TypeError, "4 were given"),
        ((Z, Z, Z), {"v": Z}, TypeError, "v is given twice"),
        ((Z, Z, Z), {"frame": "tool"}, TypeError, "no option 'frame'"),
        ((Z, Z, Z), {"frames": "hand", "f_ext": Z}, ValueError, "hand"),
        ((Z, Z, Z), {"executor": "gpu"}, ValueError, "cuda"),
        ((Z, Z, Z), {"threads": "two"}, TypeError, "threads must be int"),
        ((Z, Z, Z), {"out": Z[0].copy()}, ValueError, r"out \(a\) has shape \(7,\)"),
        ((Z, Z, Z), {"out": Z.astype(np.float32)}, TypeError, r"out \(a\) is float32"),
        ((Z, Z, Z), {"out": READ_ONLY}, ValueError, "read-only"),
        ((Z, Z, Z), {"out": (Z, Z)}, ValueError, "out needs one array for each of a"),
    ],
)
def test_errors_name_the_argument(arm, state, arrays, named, error, message):
    with pytest.raises(error, match=message):
        arm.forward_dynamics(*arrays, **named)


def test_prepare_takes_batches_and_refuses_what_is_not_one(arm):
    kernel = arm.kernel("gravity_torque")
    assert kernel.prepare(batches=np.int64(16)) is kernel.prepare(batches=np.array([1, 4096])) is kernel
    with pytest.raises(ValueError, match="sizes from 1 up"):
        kernel.prepare(batches=[0])
    with pytest.raises(TypeError, match="batches must be a whole number"):
        kernel.prepare(batches=1.5)


def test_outputs_must_not_overlap(arm, state):
    arm.step(*state, 0.01)
    with pytest.raises(ValueError, match="overlaps"):
        arm.step(*state, 0.01, out=(Z, Z))


def test_results_pickle(arm, state):
    result = arm.energy(*state[:2])
    assert_array_equal(pickle.loads(pickle.dumps(result)).kinetic, result.kinetic)


def test_threads_may_share_a_model(state):
    model = dynjit.load(ROOT / "examples/robots/arm.urdf", gravity=[1, 2, 3])
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda i: model.forward_dynamics(*(x[i % 6] for x in state)), range(60)))
    assert_allclose(results, np.tile(model.forward_dynamics(*state), (10, 1)), 1e-12)


@pytest.mark.parametrize("as_list", [False, True], ids=["short way", "general way"])
def test_the_gil_is_released(arm, state, as_list):
    """With switching all but off, the watcher can see a half-written output only if the kernel lets it run."""
    kernel = arm.kernel("gravity_torque", executor="reference", threads=1).prepare("float64")
    q = np.tile(state[0][0], (20_000, 1))
    out = np.empty_like(q)
    seen, finished = threading.Event(), threading.Event()

    def watch():
        while not finished.wait(1e-4):
            if out[0, 1] != 1e9 and out[-1, 1] == 1e9:
                seen.set()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        for _ in range(100):
            out[0, 1] = out[-1, 1] = 1e9
            kernel(q, out=[out] if as_list else out)
            if seen.is_set():
                break
    finally:
        finished.set()
        sys.setswitchinterval(interval)
        watcher.join()
    assert seen.is_set()
