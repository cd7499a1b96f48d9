"""Calling, deriving, saving and pickling a `dynjit.Function`. What may be written in a body is tested elsewhere."""

import collections
import concurrent.futures
import multiprocessing
import pickle
import time

import numpy as np
import pytest
from conftest import steered_inputs, steered_sum
from numpy.testing import assert_allclose, assert_array_equal

import dynjit
from dynjit import _dispatch

Pair = collections.namedtuple("Pair", ["low", "high"])


@dynjit.function(x=3, W=dynjit.Shared((2, 3)))
def energy(x, W):
    """Half a squared norm."""
    return 0.5 * np.sum((W @ x) ** 2)


@dynjit.function(x=2)
def nested(x):
    return {"sum": x.sum(), "parts": (2 * x, Pair(x.min(), x.max()))}


@pytest.fixture
def x_and_W():
    rng = np.random.default_rng(1)
    return rng.normal(size=(4, 5, 3)), rng.normal(size=(2, 3))


def both_ways(monkeypatch, f, *inputs):
    """The result of the general way, once the short way has given the same."""
    general = _dispatch.evaluate(f._kernel, inputs, None)
    with monkeypatch.context() as patch:
        patch.setattr(_dispatch, "evaluate", lambda *_: pytest.fail("the call took the general way"))
        short = f(*inputs)
    for a, b in zip(general, short if isinstance(short, tuple) else [short], strict=True):
        assert_array_equal(a, b, strict=True)
    return short


def test_a_function_describes_itself(steered):
    assert (energy.__name__, energy.__doc__) == ("energy", "Half a squared norm.")
    assert steered.body is steered.with_options(threads=1).body is steered_sum
    assert steered.inputs == (("x", (2,)), ("inputs", ("T", 2)), ("weights", ("N",)), ("W", (2, 2)))
    assert [info.shared for info in steered.inputs] == [False, False, False, True]
    assert [(info.shape, info.reduction) for info in steered.reduced("max").outputs] == [((), "max"), (("T", 2), "max")]
    assert "steered_sum(x, inputs, weights, W)" in repr(steered)
    assert energy.identity == energy.with_options(threads=1).identity != steered.identity


@pytest.mark.parametrize("executor", ["cpu", "reference"])
def test_batch_axes_broadcast_around_two_named_sizes(steered, monkeypatch, executor):
    x, inputs, weights, W = steered_inputs(5)
    f, x = steered.with_options(executor=executor), x[:2, None]
    total, path = both_ways(monkeypatch, f, x, inputs[:, ::-1], weights, W.T)
    for i, j in np.ndindex(2, 5):
        expected = steered_sum(x[i, 0], inputs[j, ::-1], weights, W.T)
        assert_allclose(total[i, j], expected[0], atol=1e-12)
        assert_allclose(path[i, j], expected[1], atol=1e-12)
    assert_array_equal(f(x, W=W.T, weights=weights, inputs=inputs[:, ::-1])[0], total)


@pytest.mark.parametrize("reduction", ["sum", "min", "max"])
@pytest.mark.parametrize("batch", [(), (1,), (19,), (3, 19), (3, 1)], ids=str)
def test_a_reduced_result_loses_the_last_batch_axis(steered, monkeypatch, reduction, batch):
    inputs = steered_inputs(*batch)
    for found, rows in zip(both_ways(monkeypatch, steered.reduced(reduction), *inputs), steered(*inputs), strict=True):
        assert_allclose(found, getattr(np, reduction)(rows, len(batch) - 1) if batch else rows, atol=1e-12, strict=True)


def test_a_gradient_by_a_shared_argument_loses_all_batch_axes(x_and_W, monkeypatch):
    x, W = x_and_W
    value, x_bar, W_bar = both_ways(monkeypatch, dynjit.value_and_grad(energy, ["x", "W"]), x, W)
    assert_allclose(value, energy(x, W))
    assert_allclose(x_bar, x @ W.T @ W)
    assert_array_equal(dynjit.grad(energy, ["W", "x"])(x, W)[1], x_bar)
    assert_allclose(W_bar, np.einsum("abi,abj->ij", x @ W.T, x), strict=True)
    assert_allclose(dynjit.grad(energy, "W").per_sample()(x, W), np.einsum("abi,abj->abij", x @ W.T, x), strict=True)


def test_no_samples_have_a_sum_but_no_least(x_and_W):
    x, W = x_and_W
    assert_array_equal(energy.reduced("sum")(x[:, :0], W), np.zeros(4), strict=True)
    assert_array_equal(dynjit.grad(energy, "W")(x[:0], W), np.zeros((2, 3)), strict=True)
    assert energy.reduced("min")(x[:0], W).shape == (0,)
    with pytest.raises(ValueError, match="no min"):
        energy.reduced("min")(x[:, :0], W)


def test_a_masked_sample_masks_what_it_is_reduced_to(x_and_W):
    x, W = np.ma.asarray(x_and_W[0]), x_and_W[1]
    x[2, 3, 0] = np.ma.masked
    assert energy.reduced("sum")(x, W).mask.tolist() == [False, False, True, False]
    assert dynjit.grad(energy, "W")(x, W).mask.all()


def test_results_and_out_are_nested_as_the_bodys():
    x = np.array([[1.0, 4.0], [3.0, 2.0]])
    out = {"parts": (np.zeros((2, 2)), (np.zeros(2), np.zeros(2))), "sum": np.zeros(2)}
    for found in (nested(x), nested(x, out=out)):
        assert (found["sum"].tolist(), found["parts"][1].high.tolist()) == ([5, 5], [4, 3])
    assert found["parts"][0] is out["parts"][0]
    assert_array_equal(dynjit.jacobian(nested, "x")(x[0])["parts"][0], 2 * np.eye(2))
    with pytest.raises(ValueError, match="out must be nested as the result"):
        nested(x, out=(x, x))


def test_a_body_is_traced_once_and_not_before_it_is_needed():
    traces = []

    @dynjit.function(x=())
    def slow(x):
        traces.append(time.sleep(0.05))
        return 2 * x

    variants = [slow, slow.with_options(threads=1), dynjit.grad(slow, "x"), slow.reduced("sum")]
    assert "not yet traced" in repr(slow) and not traces
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda f: f(3.0), variants)) == [6, 6, 2, 6]
    assert len(traces) == 1


def test_any_traced_value_makes_a_call_part_of_the_trace(arm):
    q, v, tau = arm.kernel("aba").random_inputs().values()
    wrench = np.arange(6.0)[None]

    def body(scale):
        plain = arm.gravity_torque(q)
        assert type(plain) is np.ndarray
        return (
            arm.aba(q, v, tau, f_ext=scale * wrench, frames=["tool"]),
            arm.kernel("gravity_torque")([scale, *q[1:]]) + plain,
            arm.step(q, v, tau, scale).v_next,
            energy([[scale, 1, 2]][0], np.ones((2, 3))),
        )

    for found, expected in zip(dynjit.function(scale=())(body)(0.3), body(0.3), strict=True):
        assert_allclose(found, expected, atol=1e-9)


def test_a_custom_rule_replaces_the_derivative():
    rounded = dynjit.function(x=2, gain=(), steps=("T",))(lambda x, gain, steps: {"y": gain * np.floor(x)})
    through = dynjit.custom_vjp(rounded, lambda x, gain, steps, result, bar: {"x": gain * bar["y"] + result["y"]})
    inputs = np.array([1.5, 2.5]), 3.0, np.ones(4)
    for f, expected in [(rounded, [0, 0]), (through, [6, 9])]:
        loss = dynjit.function(x=2, gain=(), steps=("T",))(lambda x, gain, steps, f=f: f(x, gain, steps)["y"].sum())
        value, x_bar = dynjit.value_and_grad(loss, "x")(*inputs)
        assert (value, x_bar.tolist()) == (9, expected)
    with pytest.raises(ValueError, match="a cotangent for each of x, gain, steps"):
        dynjit.custom_vjp(rounded, lambda *_: (1.0,))(*inputs)


def test_a_file_and_a_pickle_give_the_same_kind_of_result(tmp_path):
    x = np.array([1.0, 4.0])
    nested.save(tmp_path / "nested.dynjit")
    loaded, pickled = dynjit.load_function(tmp_path / "nested.dynjit"), pickle.dumps(nested.with_options(threads=1))
    for again in (loaded, pickle.loads(pickled)):
        assert (again.identity, again.__name__, again(x)["parts"][1].high) == (nested.identity, "nested", 4)
    assert pickle.loads(pickled)._options == {"threads": 1}
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(dynjit.function(x=2)(lambda x: x[1] - x[0]), [x]) == 3


def test_cuda_source_needs_no_gpu_and_holds_no_name_of_the_users():
    for text in (energy.emit(architecture="sm_90"), energy.emit("float64", header=True)):
        assert "__device__" in text and "energy" not in text
    assert [energy.precompile(architecture="sm_90").cache_hit for _ in range(2)] == [False, True]


def test_mistakes_are_named(steered, x_and_W):
    x, W = x_and_W
    energy(x, W)  # From now on the short way sees each call first.
    itself = dynjit.function(x=())(lambda x: itself(x))
    paired = dynjit.function(a=("T",), b=("T",))(lambda a, b: a[0] * b[0])
    for call, error, message in [
        (lambda: energy(x, np.stack([W] * 5)), ValueError, r"W has shape \(5, 2, 3\), but is Shared.*without Shared"),
        (lambda: energy(x, W[None]), ValueError, "is Shared"),
        (lambda: energy(x, W.T), ValueError, r"W has shape \(3, 2\), but needs \(2, 3\)"),
        (lambda: energy(x), TypeError, "energy takes x, W; W is missing"),
        (lambda: paired([1, 2], [1, 2, 3]), ValueError, r"b has shape \(3,\), but needs \(..., 2\)"),
        (lambda: steered(x[..., :2], [1, 2], [1], np.eye(2)), ValueError, r"needs \(..., T, 2\)"),
        (lambda: energy.with_options(frames=["tip"]), TypeError, "no option 'frames'"),
        (lambda: energy.with_options(executor="gpu"), ValueError, "cuda"),
        (lambda: energy.reduced("mean"), ValueError, "'sum', 'min' and 'max'"),
        (lambda: dynjit.grad(energy, "w")(x, W), ValueError, "W"),
        (lambda: dynjit.grad(energy, 0), TypeError, "the name of an argument"),
        (lambda: dynjit.grad(energy.body, "x"), TypeError, "dynjit.function"),
        (lambda: dynjit.hessian(energy, ["x", "W"]), TypeError, "one argument"),
        (lambda: dynjit.function(out=3), TypeError, "another name"),
        (lambda: dynjit.function(), TypeError, "the shape of each argument"),
        (lambda: itself(1.0), RecursionError, "cannot call itself"),
        (lambda: dynjit.function(x=3)(lambda x: energy(x, W, out=W))(x), TypeError, "out cannot be used"),
    ]:
        with pytest.raises(error, match=message):
            call()
