import copy
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROBOTS
from numpy.testing import assert_array_equal

torch = pytest.importorskip("torch")
from torch.testing import assert_close  # noqa: E402

import dynjit.torch  # noqa: E402

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, needs_gpu])])
def device(request):
    return request.param


def tensors(arrays, device="cpu"):
    return [torch.tensor(array, device=device, requires_grad=True) for array in arrays]


@pytest.fixture
def state(ball, device):
    return tensors(ball.kernel("forward_dynamics").random_inputs(4).values(), device)


def test_tensors_come_back(ball, state):
    for dtype in (torch.float32, torch.float64):
        inputs = [x.detach().to(dtype) for x in state]
        result = ball.step(*inputs, 0.01)
        expected = ball.step(*(x.cpu().numpy() for x in inputs), 0.01)
        assert_close(result.v_next, torch.tensor(expected.v_next, device=state[0].device), rtol=1e-4, atol=1e-4)
    assert_close(ball.gravity_torque(state[0].T.contiguous().T), ball.gravity_torque(state[0]))
    assert ball.gravity_torque(state[0][:0]).shape == (0, ball.nv)


def test_gradcheck(differentiable, device):
    kernel, arrays = differentiable
    batched = {"check_batched_grad": True, "check_batched_forward_grad": True}
    assert torch.autograd.gradcheck(kernel, tensors(arrays, device), check_forward_ad=True, **batched)


@pytest.mark.parametrize("strategy", ["reverse-mode", "forward-mode"])
def test_a_vectorized_jacobian(ball, state, strategy):
    q, v, tau = (x.detach()[0] for x in state)
    found = torch.autograd.functional.jacobian(lambda v: ball.aba(q, v, tau), v, vectorize=True, strategy=strategy)
    assert_close(found, ball.forward_dynamics_gradient(q, v, tau).da_dv)


def test_an_output_that_is_left_out_or_unused_cannot_spoil_the_gradient(arm, overflowing, device):
    q, v, expected = tensors(overflowing, device)
    for potential in (arm.kernel("energy", outputs=["potential"])(q, v), arm.energy(q, v).potential):
        assert_close(torch.autograd.grad(potential.sum(), q)[0], expected)


def test_an_exported_program_is_differentiable(ball, state):
    layer = dynjit.torch.Module(ball.kernel("forward_dynamics"))
    exported = torch.export.export(layer, tuple(x.detach() for x in state)).module()
    assert_close(*(torch.autograd.grad(f(*state).sum(), state) for f in (exported, layer)))


def test_ordinary_tensors_take_the_short_way(ball, state, monkeypatch):
    def results():
        q, v, tau = (x.detach().clone() for x in state)
        gradients = torch.autograd.grad(ball.step(*state, 0.01).v_next.square().sum(), state)
        return gradients, ball.step(torch.hstack([q, v])[:, : ball.nq], v, tau[:1], np.float32(0.01))

    expected = results()
    monkeypatch.setattr("dynjit._arrays.as_arrays", lambda *_: pytest.fail("the call took the general way"))
    assert_close(results(), expected, rtol=0, atol=0)


def test_a_lazily_negated_tensor_keeps_its_sign(ball, state):
    q, v, tau = (x.detach() for x in state)
    expected, negated = ball.aba(q, v, -tau), torch.complex(tau, tau).conj().imag
    assert negated.is_neg()
    assert_close(ball.aba(q, v, negated), expected)
    assert_close(ball.aba(q, v, negated, out=torch.empty_like(v)), expected)


def test_out_may_be_an_input_but_must_not_overlap_itself_or_another(arm, device):
    rows = torch.rand(4, 16, device=device)
    q, v = rows[:, :7], rows[:, 7:14]
    expected = arm.step(q, v, v, 0.01)
    assert_close(arm.step(q, v, v, 0.01, out=(q, v)), expected)
    for out in ((q, rows[:, 3:10]), (q, v[0].expand(4, 7))):
        with pytest.raises(ValueError, match="overlaps"):
            arm.step(q, v, v, 0.01, out=out)


def test_gradients_of_broadcast_inputs_are_summed(ball, state):
    q, v, tau = (x.detach() for x in state)
    inertia = torch.tensor(ball.parameter("inertia"), device=q.device)
    inputs = [x.clone().requires_grad_() for x in (q[:2, None], v[:3], tau[0], inertia)]
    assert torch.autograd.gradcheck(lambda q, v, tau, inertia: ball.aba(q, v, tau, inertia=inertia), inputs)


def test_vmap_and_functional_derivatives(ball, state):
    q, v, tau = (x.detach() for x in state)
    assert_close(torch.vmap(ball.forward_dynamics)(q, v, tau), ball.forward_dynamics(q, v, tau))
    crossed = torch.vmap(ball.forward_dynamics, (1, None, None))(q.T, v, tau[0])
    assert_close(crossed, ball.forward_dynamics(q[:, None], v, tau[0]))
    da_dv = ball.forward_dynamics_gradient(q, v, tau).da_dv
    for jacobian in (torch.func.jacrev, torch.func.jacfwd):
        assert_close(torch.vmap(jacobian(ball.forward_dynamics, argnums=1))(q, v, tau), da_dv)


def test_compile_makes_one_graph_for_any_batch(ball, state):
    kinetic = ball.kernel("energy", outputs=["kinetic"])

    def loss(q, v, tau, inertia):
        after = ball.step(q, 2 * v, tau, 0.01, inertia=inertia, integrator="euler")
        return kinetic(after.q_next, v=after.v_next).sum()

    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, dynamic=True)
    (inertia,) = tensors([ball.parameter("inertia")], state[0].device)
    for batch in (37, 41):  # Sizes of no other axis, which the compiler would take for the same symbol.
        inputs = [*tensors(ball.kernel("aba").random_inputs(batch).values(), inertia.device), inertia]
        with torch.compiler.set_stance("default" if batch == 37 else "fail_on_recompile"):
            value = compiled(*inputs)
        assert_close(value, loss(*inputs))
        assert_close(torch.autograd.grad(value, inputs), torch.autograd.grad(loss(*inputs), inputs))


@pytest.mark.gpu
@needs_gpu
def test_a_cuda_graph_keeps_its_scratch(ball):
    kernel = ball.kernel("forward_dynamics", tier="minimal").prepare("float64", "cuda", batches=100)
    inputs = [x.detach() for x in tensors(kernel.random_inputs(100).values(), "cuda")]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        a = kernel(*inputs)
    expected = kernel(*inputs)
    graph.replay()
    assert_close(a, expected)


def test_compile_over_vmap_and_out(ball, state):
    q, v, tau = (x.detach() for x in state)
    expected = ball.forward_dynamics(q, v, tau)
    mapped = torch.compile(torch.vmap(lambda *x: ball.forward_dynamics(*x)), fullgraph=True, backend="aot_eager")
    assert_close(mapped(q, v, tau), expected)
    out = torch.empty_like(v)
    torch.compile(lambda out: ball.forward_dynamics(q, v, tau, out=out), fullgraph=True, backend="aot_eager")(out)
    assert_close(out, expected)


def test_compile_may_be_the_first_use():
    code = f"""
import dynjit, torch
model, q = dynjit.load({str(ROBOTS / "arm.urdf")!r}), torch.ones(7)
assert torch.compile(model.gravity_torque, fullgraph=True, backend="eager")(q).equal(model.gravity_torque(q))"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_out_is_filled_and_autograd_knows(ball, state):
    q, v, tau = (x.detach() for x in state)
    out = torch.zeros_like(v)
    product = (state[1] * out).sum()
    assert ball.forward_dynamics(q, v, tau, out=out) is out
    assert_close(out, ball.forward_dynamics(q, v, tau))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    with pytest.raises(ValueError, match="out cannot record gradients"):
        ball.forward_dynamics(*state, out=out)


def test_a_module_learns_its_parameter(ball):
    kernel = ball.kernel("gravity_torque", parameters=["gravity"])
    layer = copy.deepcopy(dynjit.torch.Module(kernel, gravity=torch.nn.Parameter(torch.zeros(3)))).double()
    q = torch.tensor(kernel.random_inputs(16)["q"])
    optimizer = torch.optim.LBFGS(layer.parameters(), line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        value = (layer(q) - ball.gravity_torque(q)).square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    assert_close(layer.state_dict()["gravity"], torch.tensor([0, 0, -9.81]).double(), rtol=0, atol=1e-3)


@pytest.mark.parametrize("algorithm", ["step", "rollout"])
def test_gradgradcheck(pendulum, device, algorithm):
    kernel = pendulum.kernel(algorithm)
    inputs = tensors(kernel.random_inputs(2, steps=2).values(), device)
    assert torch.autograd.gradgradcheck(kernel, inputs, check_fwd_over_rev=True, check_batched_grad=True)


def test_second_derivatives_in_any_order_are_those_of_the_hessian_algorithm(arm, device):
    q, v, a = (x.detach() for x in tensors(arm.kernel("rnea").random_inputs(2).values(), device))
    expected = arm.inverse_dynamics_hessian(q, v, a).d2tau_dqdq
    fwd, rev = torch.func.jacfwd, torch.func.jacrev
    for outer, inner in [(fwd, rev), (rev, rev), (rev, fwd), (fwd, fwd)]:
        assert_close(torch.vmap(outer(inner(arm.inverse_dynamics)))(q, v, a), expected)
    hessian = torch.func.hessian(lambda q: arm.inverse_dynamics(q, v[0], a[0]))
    assert_close(torch.compile(hessian, fullgraph=True, backend="aot_eager")(q[0]), expected[0])


def test_errors_name_the_argument(arm):
    q = torch.zeros(3, 7)
    arm.bias_torque(q, q)
    for v, error, message in [
        (q.half(), TypeError, "v has dtype float16"),
        (q.double(), TypeError, "v is float64, but q is float32"),
        (np.zeros(7, np.float32), TypeError, "v has type numpy.ndarray"),
        (q.to("meta"), ValueError, "v is on meta, but q is on cpu"),
        (q.to_sparse(), TypeError, "v has type torch.Tensor"),
        (q.T, ValueError, r"v has shape \(7, 3\)"),
    ]:
        with pytest.raises(error, match=message):
            arm.bias_torque(q, v)


@pytest.mark.gpu
@needs_gpu
def test_work_follows_the_current_stream_and_is_captured(quadruped):
    arrays = quadruped.kernel("forward_dynamics").random_inputs(1000, dtype="float32").values()
    q, v, tau = (torch.tensor(array, device="cuda") for array in arrays)
    expected = quadruped.forward_dynamics(q, v, tau).cpu()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)  # On any other stream, the kernel would run before its input is written.
        assert_array_equal(quadruped.forward_dynamics(q.clone(), v, tau).cpu(), expected)

    graph, later_tau = torch.cuda.CUDAGraph(), torch.zeros_like(tau)
    with torch.cuda.graph(graph):
        a = quadruped.forward_dynamics(q, v, later_tau)
    later_tau.copy_(tau)
    graph.replay()
    assert_array_equal(a.cpu(), expected)
