"""A `dynjit.Function` under PyTorch's transformations."""

import collections
import copy

import numpy as np
import pytest
from conftest import steered_inputs

torch = pytest.importorskip("torch")
from torch.testing import assert_close  # noqa: E402

import dynjit.torch  # noqa: E402

Pair = collections.namedtuple("Pair", ["low", "high"])


def in_torch(reduction=None):
    def batched(x, inputs, weights, W):
        path = []
        for u in inputs.unbind(-2):
            x = torch.tanh(x @ W.T + u)
            path.append(x)
        total, path = torch.sin(weights * x[..., :1]).sum(-1), torch.stack(path, -2)
        reduce = {"sum": torch.sum, "max": torch.amax}[reduction] if reduction and total.ndim else lambda rows, _: rows
        return reduce(total, -1), reduce(path, -3)

    return batched


def loss_of(f):
    return lambda *arrays: sum(y.cos().sum() for y in f(*arrays))


def tensors(*batch, requires_grad=False):
    return [torch.tensor(x, requires_grad=requires_grad) for x in steered_inputs(*batch)]


@pytest.fixture(params=[None, "sum", "max"])
def ours_and_theirs(request, steered):
    return steered.reduced(request.param) if request.param else steered, in_torch(request.param)


def test_gradcheck_and_gradgradcheck(ours_and_theirs):
    f, inputs = ours_and_theirs[0], tensors(2, requires_grad=True)
    batched = {"check_batched_grad": True, "fast_mode": True}
    assert torch.autograd.gradcheck(f, inputs, check_forward_ad=True, check_batched_forward_grad=True, **batched)
    assert torch.autograd.gradgradcheck(f, inputs, check_fwd_over_rev=True, **batched)


def test_functional_derivatives_and_vmap(ours_and_theirs):
    x, inputs, weights, W = tensors(2, 3)
    fwd, rev = torch.func.jacfwd, torch.func.jacrev

    def results(f):
        loss = loss_of(f)
        return (
            f(x, inputs, weights, W),
            [outer(inner(loss, 3), (0, 3))(x, inputs, weights, W) for outer in (fwd, rev) for inner in (fwd, rev)],
            torch.vmap(f, (0, 0, None, None))(x[0], inputs[0], weights, W),
            torch.vmap(f, (None, None, None, 0))(x, inputs, weights, torch.stack([W, W.T])),
            torch.vmap(torch.func.grad(loss, 3), (0, 0, None, None))(x, inputs, weights, W),
        )

    assert_close(*map(results, ours_and_theirs))


def test_only_the_cotangents_that_are_needed_are_computed(steered):
    f = steered.with_options(threads=5)  # A kernel that no other test has differentiated.
    *others, W = tensors(5)
    f(*others, W.requires_grad_())[0].sum().backward()
    (vjp,) = f._kernel._derivatives.values()
    assert [(info.shape, info.shared) for info in vjp.kernel.outputs] == [((2, 2), True)]


def test_a_module_of_an_untraced_function_compiles_to_one_graph():
    f = dynjit.function(x=3, W=dynjit.Shared((2, 3)))(lambda x, W: {"y": np.tanh(W @ x)}).reduced("sum")
    layer = copy.deepcopy(dynjit.torch.Module(f, W=torch.nn.Parameter(torch.rand(2, 3))))
    x = torch.rand(4, 5, 3)
    found = torch.compile(layer, fullgraph=True, backend="aot_eager")(x)["y"]
    expected = torch.tanh(x @ layer.W.T).sum(1)
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(y.square().sum(), layer.W) for y in (found, expected)))


def test_a_compiled_call_keeps_its_nesting_and_fills_out():
    f = dynjit.function(x=2)(lambda x: ({"twice": 2 * x}, Pair(x.min(), x.max())))
    x, out = torch.rand(3, 2), ({"twice": torch.empty(3, 2)}, (torch.empty(3), torch.empty(3)))
    found = torch.compile(lambda x, out: f(x, out=out), fullgraph=True, backend="aot_eager")(x, out)
    assert_close((out[0]["twice"], found[1].high), (2 * x, x.amax(1)))
    both = dynjit.value_and_grad(dynjit.function(x=2)(lambda x: x @ x), "x")
    assert_close(torch.compile(both, fullgraph=True, backend="eager")(x).x_bar, 2 * x)
