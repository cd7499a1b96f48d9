"""Running exported JAX functions. Kernels and functions need nothing from here to be called with JAX arrays."""

import numpy.typing as npt

from dynjit import _jax
from dynjit._function import Function, kernel_of
from dynjit._kernel import Kernel
from dynjit._runnable import Runnable, precision_name

__all__ = ["register"]


def register(kernel: Kernel | Function, dtype: npt.DTypeLike = "float32", *, derivatives: bool = False) -> None:
    """Lets this process run what another exported with an equal kernel or function, on its CPU and GPUs.

    With `derivatives`, that includes its first derivatives, in forward and reverse mode.
    """
    name, whole = precision_name(dtype), kernel_of(kernel)
    # Under vmap a function runs in one of these forms.
    forms = {whole, whole._unreduced, whole._per_sample}
    kernels: set[Runnable] = set(forms)
    if derivatives:
        every_input = range(len(whole.inputs))
        kernels |= {form._derivative(mode, every_input).kernel for form in forms for mode in ("jvp", "vjp")}
        if isinstance(kernel, Kernel):  # For what earlier releases exported.
            kernels.add(kernel._registry_derivative("vjp", None))
    for each in kernels:
        for platform in ("cpu", "cuda"):
            _jax.add_to_xla(each, name, platform, 0)
