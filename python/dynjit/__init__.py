"""Batched robot dynamics, compiled at run time for the GPU or the CPU's vector units.

model = dynjit.load("robot.urdf", floating_base=True)
a = model.forward_dynamics(q, v, tau)  # NumPy, PyTorch, JAX or CuPy arrays, with any leading batch axes
"""

from dynjit._joint import Joint
from dynjit._kernel import Kernel
from dynjit._model import Model, from_string, load
from dynjit._native import AlgorithmInfo, UnavailableError, algorithms
from dynjit._native import version as _version
from dynjit._options import KernelOptions, ModelOptions
from dynjit._shapes import ArrayInfo

__all__ = [
    "AlgorithmInfo",
    "ArrayInfo",
    "Joint",
    "Kernel",
    "KernelOptions",
    "Model",
    "ModelOptions",
    "UnavailableError",
    "algorithms",
    "from_string",
    "load",
]
__version__ = _version()
