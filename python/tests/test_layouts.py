"""Arrays of any layout: as inputs, as `out`, and overlapping each other."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

from dynjit import _dispatch


@pytest.fixture
def step(arm):
    return arm.kernel("step").prepare("float32").prepare("float64")


def generally(kernel, *values, out=None):
    return _dispatch.evaluate(kernel, values, out)


def forbid_the_general_way(monkeypatch):
    monkeypatch.setattr(_dispatch, "evaluate", lambda *_: pytest.fail("the call took the general way"))


def in_random_layout(x, rng):
    """The same values, with the axes in any order in memory, and any gaps and directions."""
    steps = rng.choice([1, 1, 1, 2, -1], x.ndim)
    order = rng.permutation(x.ndim) if rng.random() < 0.3 else np.arange(x.ndim)
    memory = np.zeros((np.abs(steps) * x.shape + rng.integers(0, 2, x.ndim)).astype(int)[order], x.dtype)
    view = memory.transpose(np.argsort(order))[(..., *(slice(None, None, step) for step in steps))]
    view = view[(..., *map(slice, x.shape))]
    view[...] = x
    return view


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("algorithm", ["step", "rollout"])
def test_every_layout_and_broadcast_takes_the_short_way_to_the_same_bits(arm, monkeypatch, algorithm, dtype):
    kernel, rng = arm.kernel(algorithm).prepare(dtype), np.random.default_rng(0)
    axes = [(), (1,), (19,), (1, 19), (2, 1), (2, 19), (2, 19), (2, 19)]
    cases = []
    for seed in range(100):
        inputs = [
            kernel.random_inputs(axes[rng.integers(len(axes))], steps=2, seed=seed, dtype=dtype)[info.name]
            for info in kernel.inputs
        ]
        cases.append((inputs, generally(kernel, *inputs)))
    forbid_the_general_way(monkeypatch)
    for inputs, expected in cases:
        inputs = [in_random_layout(x, rng) for x in inputs]
        out = [in_random_layout(np.zeros_like(y), rng) for y in expected]
        for found in (kernel(*inputs), kernel(*inputs, out=out)):
            for y, wanted in zip(found, expected, strict=True):
                assert_array_equal(y, wanted, strict=True)


def test_numbers_lists_keywords_and_steps_in_place_take_the_short_way(arm, step, monkeypatch):
    q, v, _, _ = step.random_inputs(5, dtype="float32").values()
    tau = np.arange(7, dtype=np.float32)
    expected = np.hstack(generally(step, q, v, tau, np.array(1, np.float32)))
    forbid_the_general_way(monkeypatch)
    for dt in (1, 1.0, np.float32(1), np.float16(1), np.int8(1), [1] * 5):
        assert_array_equal(np.hstack(step(q, v, list(range(7)), dt)), expected, strict=True)
    assert_array_equal(np.hstack(arm.step(q, v, dt=1, tau=tau)), expected)
    assert step([0] * 7, v, tau, 1).v_next.dtype == np.float32
    both = np.hstack([q, v])
    for state in ((q, v), (both[:, :7], both[:, 7:])):
        step(*state, tau, 1, out=state)
        assert_array_equal(np.hstack(state), expected)


def test_an_output_may_lie_a_row_ahead_of_its_input(arm):
    path = arm.kernel("gravity_torque").random_inputs(100)["q"]
    expected = arm.gravity_torque(path[:-1])
    assert_array_equal(arm.gravity_torque(path[:-1], out=path[1:]), expected)


@pytest.mark.parametrize("call", [generally, lambda kernel, *x, out: kernel(*x, out=out)], ids=["general", "short"])
def test_outputs_are_refused_exactly_if_they_share_memory(step, call):
    inputs, rng = step.random_inputs(3).values(), np.random.default_rng(0)
    expected, refused = step(*inputs), 0
    strides = [(16, 1), (16, 1), (16, 1), (7, 1), (32, 2), (1, 3), (2, 3), (-16, 1), (0, 1), (6, 1)]
    for _ in range(400):
        memory, indices = np.zeros(200), np.arange(200)
        places = [(rng.integers(32, 80), 8 * np.array(strides[rng.integers(len(strides))])) for _ in range(2)]
        out, used = ([as_strided(x[start:], (3, 7), by) for start, by in places] for x in (memory, indices))
        if np.unique(used).size == np.size(used):
            call(step, *inputs, out=out)
            assert_array_equal(out, expected)
        else:
            refused += 1
            with pytest.raises(ValueError, match=r"overlaps (itself|out \(q_next\))"):
                call(step, *inputs, out=out)
            assert not memory.any()
    assert 50 < refused < 350


def test_a_sample_with_a_masked_input_has_masked_outputs(arm, step):
    q, v, tau, dt = step.random_inputs(4).values()
    expected = step(q, v, tau, dt).v_next
    v, dt = np.ma.array(v), np.ma.array(dt)
    assert not step(q, v, tau, dt).v_next.mask.any()
    v[1, 2] = dt[3] = np.ma.masked
    out = tuple(np.ma.masked_all((4, 7)) for _ in range(2))
    for found in (step(q, v, tau, dt), step(q, v, tau, dt, out=out)):
        assert_array_equal(found.v_next.mask, np.repeat([[False], [True], [False], [True]], 7, axis=1))
        assert_array_equal(found.v_next.data[::2], expected[::2])
    assert found.v_next is out[1]
    assert not step(q, q, tau, 0.01, out=out).v_next.mask.any()
    assert arm.energy(q[:, None], v).kinetic.mask.tolist() == [[False, True, False, False]] * 4
    assert step(q, q, tau, np.ma.masked).q_next.mask.all()


def test_a_mask_that_would_be_lost_is_refused(arm):
    q = np.ma.array(np.zeros((2, 7)), mask=np.eye(2, 7))
    with pytest.raises(TypeError, match="q has masked values, but out cannot hold a mask"):
        arm.gravity_torque(q, out=np.zeros((2, 7)))
    for listed in (list(q), list(q[0])):
        with pytest.raises(TypeError, match="q has masked values"):
            arm.gravity_torque(listed)
