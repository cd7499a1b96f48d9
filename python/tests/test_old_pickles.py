"""Pickles that earlier releases wrote load, and compute what they did there. See pickles/make_pickles.py."""

import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose


@pytest.fixture(params=["48c4d96"])
def unpickled(request):
    return lambda name: pickle.loads(
        (Path(__file__).parent / "pickles" / request.param / f"{name}.pickle").read_bytes()
    )


def test_a_model_keeps_its_options(unpickled):
    model, state, a = unpickled("model")
    assert [joint.name for joint in model.joints] == ["to_lower", "to_upper"]
    assert_allclose(model.forward_dynamics(*state), a, rtol=1e-12)


def test_a_kernel_keeps_its_options_and_a_result_its_names(unpickled):
    kernel, inputs, expected = unpickled("kernel")
    found = kernel(**inputs)
    assert found._fields == expected._fields == ("q_next", "v_next")
    assert_allclose(found, expected, rtol=1e-12)


def test_a_module_keeps_its_parameter(unpickled):
    pytest.importorskip("torch")
    layer, q, expected = unpickled("module")
    torques = layer(q)
    assert_allclose(torques.detach(), expected, rtol=1e-12)
    torques.sum().backward()
    assert_allclose(layer.gravity.grad @ layer.gravity.detach(), sum(expected), rtol=1e-12)  # It is linear in gravity.
