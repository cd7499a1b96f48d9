"""A `dynjit.Function` under JAX's transformations, beside the same computation written in JAX."""

import numpy as np
import pytest
from conftest import steered_inputs
from numpy.testing import assert_allclose

jax = pytest.importorskip("jax")
import jax.numpy as jnp  # noqa: E402

import dynjit.jax  # noqa: E402

jax.config.update("jax_enable_x64", True)
EVERY_INPUT = (0, 1, 2, 3)
UNOPTIMISED = {"xla_backend_optimization_level": 0}  # XLA's compiling takes most of these tests' time.


def in_jax(reduction=None):
    def batched(x, inputs, weights, W):
        path = []
        for u in jnp.unstack(inputs, axis=-2):
            x = jnp.tanh(x @ W.T + u)
            path.append(x)
        total, path = jnp.sin(weights * x[..., :1]).sum(-1), jnp.stack(path, -2)
        reduce = getattr(jnp, reduction) if reduction and total.ndim else lambda rows, _: rows
        return reduce(total, -1), reduce(path, -3)

    return batched


def loss_of(f):
    return lambda *arrays: sum(jnp.cos(y).sum() for y in f(*arrays))


def arrays(*batch):
    return list(map(jnp.asarray, steered_inputs(*batch)))


def assert_same(transform, ours, theirs, *inputs):
    found, expected = (jax.jit(transform(f), compiler_options=UNOPTIMISED)(*inputs) for f in (ours, theirs))
    jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-11, strict=True), found, expected)


@pytest.mark.parametrize("reduction", [None, "sum", "min"])
def test_values_and_derivatives(steered, reduction):
    def derivatives(f):
        loss = loss_of(f)
        return lambda *x: (f(*x), jax.jvp(f, x, x), jax.grad(loss, EVERY_INPUT)(*x), jax.hessian(loss, (0, 3))(*x))

    assert_same(derivatives, steered.reduced(reduction) if reduction else steered, in_jax(reduction), *arrays(2, 3))


@pytest.mark.parametrize("reduction", [None, "max"])
def test_vmap_takes_a_shared_argument_and_is_never_reduced_over(steered, reduction):
    def mapped(f):
        by_W = jax.grad(loss_of(f), 3)
        return lambda x, inputs, weights, W: (
            jax.vmap(f, (0, 0, None, None))(x, inputs, weights, W),
            jax.vmap(by_W, (0, 0, None, None))(x, inputs, weights, W),
            jax.grad(loss_of(jax.vmap(f, (None, None, None, 0))), 3)(x, inputs, weights, jnp.stack([W, W.T])),
            jax.jacrev(by_W, 3)(x, inputs, weights, W),
        )

    assert_same(mapped, steered.reduced(reduction) if reduction else steered, in_jax(reduction), *arrays(3))


def test_only_the_cotangents_that_are_needed_are_computed(steered):
    text = jax.jit(jax.grad(lambda *x: steered(*x)[0].sum(), 3)).lower(*arrays(5)).as_text()
    (call,) = (line for line in text.splitlines() if "custom_call" in line)
    assert call.rpartition("->")[2].strip() == "tensor<1x4xf64>"


def test_a_custom_rule_and_a_dict_pass_through_jax():
    rounded = dynjit.function(x=2)(lambda x: {"y": np.floor(x)})
    through = dynjit.custom_vjp(rounded, lambda x, result, bar: 3 * bar["y"])
    assert [jax.grad(lambda x, f=f: f(x)["y"][1])(jnp.ones(2)).tolist() for f in (rounded, through)] == [[0, 0], [0, 3]]


def test_python_numbers_are_differentiated_twice(pendulum):
    assert jax.hessian(dynjit.function(x=())(lambda x: x * x * x).reduced("sum"))(2.0) == 12
    q = jnp.ones(1)
    assert_allclose(jax.hessian(lambda dt: pendulum.step(q, q, q, dt).q_next)(0.1), 2 * pendulum.aba(q, q, q))


def test_no_samples_sum_to_zero(steered):
    assert steered.reduced("sum")(*arrays(2, 0))[0].tolist() == [0, 0]


def test_an_export_with_symbolic_sizes_runs_once_its_function_is_registered(steered, monkeypatch):
    f = steered.with_options(threads=7).reduced("sum")  # Kernels that no other test has given to XLA.
    both = jax.jit(jax.value_and_grad(lambda *x: f(*x)[0].sum(), 3))
    specs = jax.export.symbolic_args_specs(arrays(2, 3), ["a, b, 2", "a, b, t, 2", "n", "2, 2"])
    with monkeypatch.context() as as_in_another_process:
        as_in_another_process.setattr("dynjit._native.add_xla_kernel", lambda *_: None)
        allowed = [jax.export.DisabledSafetyCheck.custom_call("dynjit_evaluate")]
        exported = jax.export.export(both, disabled_checks=allowed)(*specs)
    dynjit.jax.register(f, "float64", derivatives=True)
    found = exported.call(*arrays(2, 3))
    jax.tree.map(assert_allclose, found, both(*arrays(2, 3)))
