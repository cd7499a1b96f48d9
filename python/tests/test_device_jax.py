"""Lowering for CUDA and the FFI handlers, on the emulated driver and a stand-in for XLA's GPU runtime."""

import pytest
from conftest import ON_EMULATOR, compiled_layouts, steered_inputs
from numpy.testing import assert_allclose

jax = pytest.importorskip("jax")
import dynjit.jax  # noqa: E402

pytestmark = ON_EMULATOR
BATCH = 20


@pytest.fixture
def inputs(taped):
    return list(taped.random_inputs(BATCH, steps=3, dtype="float32").values())


def give_jax_a_gpu(monkeypatch):
    monkeypatch.setattr("dynjit._jax._gpu_ordinals", lambda: [0])


def export(kernel, arguments, platforms):
    allowed = [jax.export.DisabledSafetyCheck.custom_call("dynjit_evaluate")]
    return jax.export.export(jax.jit(kernel), platforms=platforms, disabled_checks=allowed)(*arguments)


def test_a_lowered_call_has_its_scratch_and_is_replayed_from_a_graph(cupy, taped, inputs, monkeypatch):
    import emulated_xla

    give_jax_a_gpu(monkeypatch)
    call = emulated_xla.Call(jax.jit(taped).trace(*inputs).lower(lowering_platforms=("cuda",)).as_text())
    assert call.traits() == emulated_xla.COMMAND_BUFFER_COMPATIBLE
    assert compiled_layouts() == ["small"]

    on_device, results = list(map(cupy.asarray, inputs)), call.new_results()
    with cupy.captured() as replay:
        call.run(on_device, results)
    replay()
    assert_allclose(results[0].get(), taped(*inputs)[0], atol=1e-4)
    assert cupy.was_written(results[-1]) and not call.borrowed


@pytest.mark.parametrize("rows", [str(BATCH), "batch"])
def test_an_export_needs_no_gpu_and_runs_where_its_kernel_is_registered(cupy, taped, inputs, monkeypatch, rows):
    import emulated_xla

    exported = export(taped, jax.export.symbolic_args_specs(inputs, f"{rows}, ..."), ["cuda"])
    assert compiled_layouts() == []
    call = emulated_xla.Call(exported.mlir_module())
    assert call.traits() == 0

    on_device, results = list(map(cupy.asarray, inputs)), call.new_results(BATCH)
    with pytest.raises(RuntimeError, match=r"rollout_vjp \(float32\).*dynjit\.jax\.register"):
        call.run(on_device, results)
    give_jax_a_gpu(monkeypatch)
    dynjit.jax.register(taped)
    call.run(on_device, results)
    assert_allclose(results[0].get(), taped(*inputs)[0], atol=1e-4)
    assert compiled_layouts() == ["large", "small"]
    assert len(call.borrowed) == 1 and call.returned == call.borrowed


def test_an_export_beside_a_gpu_does_not_depend_on_that_gpu(taped, inputs, monkeypatch):
    give_jax_a_gpu(monkeypatch)
    exported = export(taped, inputs, ["cpu", "cuda"])
    assert "dynjit_launch" not in exported.mlir_module()
    assert_allclose(exported.call(*inputs)[0], taped(*inputs)[0])


def test_a_lowered_function_finds_its_sizes_and_groups(cupy, steered, monkeypatch):
    import emulated_xla

    give_jax_a_gpu(monkeypatch)
    f, inputs = steered.with_options(autotune=False).reduced("sum"), [x.astype("float32") for x in steered_inputs(2, 5)]
    call = emulated_xla.Call(jax.jit(f).trace(*inputs).lower(lowering_platforms=("cuda",)).as_text())
    shapes = [(10, 2), (10, 3, 2), (1, 4, 1), (1, 4)]
    results = call.new_results()
    call.run([cupy.asarray(x.reshape(shape)) for x, shape in zip(inputs, shapes, strict=True)], results)
    assert_allclose(results[1].get(), f(*inputs)[1], atol=1e-5)
