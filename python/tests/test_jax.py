import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

jax = pytest.importorskip("jax")
import jax.numpy as jnp  # noqa: E402
from jax.test_util import check_grads  # noqa: E402

import dynjit.jax  # noqa: E402

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 2)
needs_gpu = pytest.mark.skipif(jax.default_backend() != "gpu", reason="JAX finds no CUDA device")


@pytest.fixture(autouse=True, params=["cpu", pytest.param("gpu", marks=[pytest.mark.gpu, needs_gpu])])
def device(request):
    chosen = jax.devices(request.param)[0]
    with jax.default_device(chosen):
        yield chosen


@pytest.fixture
def state(ball):
    return [jnp.asarray(x) for x in ball.kernel("forward_dynamics").random_inputs(4).values()]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_jax_arrays_come_back_with_and_without_jit(ball, state, device, dtype):
    inputs = [x.astype(dtype) for x in state]
    expected = ball.step(*map(np.asarray, inputs), 0.01).v_next
    for step in (ball.step, jax.jit(ball.step), jax.disable_jit()(ball.step)):
        v_next = step(*inputs, 0.01).v_next
        assert v_next.devices() == {device}
        assert_allclose(np.asarray(v_next), expected, rtol=1e-4, atol=1e-4, strict=True)
    assert ball.gravity_torque(inputs[0][:0]).shape == (0, ball.nv)


def test_it_is_an_ffi_call(ball, state, device):
    text = jax.jit(ball.forward_dynamics).lower(*state).as_text()
    target = "dynjit_evaluate" if device.platform == "cpu" else "dynjit_launch"
    assert f"custom_call @{target}" in text and "callback" not in text


@pytest.mark.parametrize("outputs", [None, ["v_next"], ["v_next", "q_next"]])
def test_an_exported_gradient_runs_once_its_kernel_is_registered(pendulum, device, monkeypatch, outputs):
    kernel = pendulum.kernel("step", outputs=outputs)
    gradient = jax.jit(jax.grad(lambda q: jnp.square(jax.tree.leaves(kernel(q, q, q, 0.1))[0]).sum()))
    q = jnp.asarray(kernel.random_inputs(5)["q"])
    with monkeypatch.context() as as_in_another_process:
        as_in_another_process.setattr("dynjit._native.add_xla_kernel", lambda *_: None)
        allowed = [jax.export.DisabledSafetyCheck.custom_call("dynjit_evaluate")]
        exported = jax.export.export(gradient, platforms=["cpu", "cuda"], disabled_checks=allowed)(q)
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"dynjit\.jax\.register"):
        exported.call(q).block_until_ready()
    dynjit.jax.register(kernel, "float64", derivatives=True)
    assert_allclose(exported.call(q), gradient(q))


def test_check_grads(differentiable):
    kernel, arrays = differentiable
    check_grads(jax.jit(kernel), [jnp.asarray(x) for x in arrays], order=1, modes=("fwd", "rev"), eps=1e-7)


def test_gradients_of_broadcast_inputs_are_summed(ball, state):
    q, v, tau = state
    inputs = (q[:2, None], v[:3], tau[0], ball.parameter("inertia"))
    check_grads(jax.jit(lambda q, v, tau, inertia: ball.aba(q, v, tau, inertia=inertia)), inputs, order=1, eps=1e-7)


def test_an_output_that_is_left_out_or_unused_cannot_spoil_the_gradient(arm, overflowing):
    q, v, expected = overflowing
    for potential in (arm.kernel("energy", outputs=["potential"]), lambda q, v: arm.energy(q, v).potential):
        assert_allclose(jax.grad(lambda q, f=potential: f(q, v).sum())(q), expected, atol=1e-11)


def test_vmap_and_jacobians(ball, state):
    q, v, tau = state
    assert_allclose(jax.vmap(ball.forward_dynamics)(*state), ball.forward_dynamics(*state))
    crossed = jax.vmap(ball.forward_dynamics, (1, None, None))(q.T, v, tau[0])
    assert_allclose(crossed, ball.forward_dynamics(q[:, None], v, tau[0]), strict=True)
    da_dv = ball.forward_dynamics_gradient(*state).da_dv
    for jacobian in (jax.jacrev, jax.jacfwd):
        assert_allclose(jax.jit(jax.vmap(jacobian(ball.forward_dynamics, argnums=1)))(*state), da_dv, atol=1e-9)


def test_second_derivatives_in_any_order_are_those_of_the_hessian_algorithm(arm):
    q, v, a = map(jnp.asarray, arm.kernel("rnea").random_inputs(2).values())
    expected = arm.inverse_dynamics_hessian(q, v, a).d2tau_dqdq
    assert_allclose(jax.hessian(arm.inverse_dynamics)(q[0], v[0], a[0]), expected[0], atol=1e-10)
    for outer, inner in itertools.product((jax.jacfwd, jax.jacrev), repeat=2):
        assert_allclose(jax.jit(jax.vmap(outer(inner(arm.inverse_dynamics))))(q, v, a), expected, atol=1e-10)


def test_a_rollout_is_differentiated_three_times(pendulum):
    q, v, tau, _ = map(jnp.asarray, pendulum.kernel("rollout").random_inputs(2, steps=3).values())
    check_grads(jax.jit(lambda q, tau: pendulum.rollout(q, v, tau, 0.05).q_path), (q, tau[0]), order=3, eps=1e-6)


def test_a_vjp_can_be_transposed_back(ball, state):
    q, v, tau = state
    a, pull_back = jax.vjp(lambda v: ball.aba(q, v, tau), v)
    (a_dot,) = jax.linear_transpose(pull_back, a)((tau,))
    assert_allclose(a_dot, jax.jvp(lambda v: ball.aba(q, v, tau), [v], [tau])[1], atol=1e-9)


def test_the_gradient_of_a_scan_is_that_of_a_rollout(ball, state):
    q, v, tau = state

    def scanned(tau):
        last, _ = jax.lax.scan(lambda x, u: (tuple(ball.step(*x, u, 0.01)), None), (q[0], v[0]), tau)
        return last[0].sum()

    rolled_out = jax.grad(lambda tau: ball.rollout(q[0], v[0], tau, 0.01).q_path[-1].sum())
    assert_allclose(jax.grad(scanned)(tau), rolled_out(tau), atol=1e-12)


def test_shard_map_sums_the_gradient_of_a_shared_input(ball, state, device):
    q, v, tau = state
    mesh = jax.sharding.Mesh(np.array(jax.devices(device.platform)[:2]), ["batch"])
    rows, whole = jax.sharding.PartitionSpec("batch"), jax.sharding.PartitionSpec()
    sharded = jax.shard_map(ball.forward_dynamics, mesh=mesh, in_specs=(whole, rows, rows), out_specs=rows)
    found, expected = (
        jax.jit(jax.grad(lambda *x, f=f: f(*x).sum(), (0, 1)))(q[0], v, tau) for f in (sharded, ball.forward_dynamics)
    )
    assert_allclose(found[0], expected[0], atol=1e-9)
    assert_allclose(found[1], expected[1], atol=1e-9)


def test_errors_name_the_argument(arm):
    q = jnp.zeros((3, 7), "float32")
    for v, named, error, message in [
        (q.astype("bfloat16"), {}, TypeError, "v has dtype bfloat16"),
        (q.astype("float64"), {}, TypeError, "v is float64, but q is float32"),
        (np.ma.masked_all(7, "float32"), {}, TypeError, "v has masked values"),
        (q.T, {}, ValueError, r"v has shape \(7, 3\)"),
        (q, {"out": q}, TypeError, "out cannot be used"),
    ]:
        with pytest.raises(error, match=message):
            jax.jit(lambda q, v=v, named=named: arm.bias_torque(q, v, **named))(q)
