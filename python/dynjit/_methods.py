"""One method for each algorithm of the registry. The build writes their types to _methods.pyi."""

import inspect
from collections.abc import Callable
from typing import Any

from numpy import ndarray

from dynjit import _dispatch, _native
from dynjit._docstrings import docstring
from dynjit._options import PARAMETERS, MethodOptions, check_names


class Methods:
    pass


def _method(algorithm: _native.AlgorithmInfo) -> Callable[..., Any]:
    name = algorithm.name
    inputs = [argument.name for argument in algorithm.inputs if not argument.needs_f_ext]

    def method(self: Any, *arrays: Any, out: Any = None, **named: Any) -> Any:
        if _dispatch.in_torch_compile():
            return _dispatch.add_to_torch_graph(self._token, name, arrays, {**named, "out": out})
        if not named:
            kernel = self._plain_kernels.get(name) or self._plain_kernels.setdefault(name, self.kernel(name))
            # As in Kernel.__call__, which would add a fifth to the time of one sample.
            if arrays and type(arrays[0]) is ndarray and (short_way := kernel._numpy_calls.get(arrays[0].dtype)):
                result = short_way(arrays, out)
                if result is not None:
                    return result
            return kernel(*arrays, out=out)

        optional = {key: value for key in ("f_ext", *PARAMETERS) if (value := named.pop(key, None)) is not None}
        required = {key: named.pop(key) for key in inputs if key in named}
        check_names(named, MethodOptions, name)
        parameters = [key for key in PARAMETERS if key in optional]
        kernel = self.kernel(name, f_ext="f_ext" in optional or None, parameters=parameters or None, **named)
        return kernel(*arrays, out=out, **required, **optional)

    parameter = inspect.Parameter
    method.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            *(parameter(key, parameter.POSITIONAL_OR_KEYWORD) for key in ("self", *inputs)),
            parameter("out", parameter.KEYWORD_ONLY, default=None),
            parameter("options", parameter.VAR_KEYWORD),
        ]
    )
    method.__name__, method.__qualname__, method.__doc__ = name, f"Model.{name}", docstring(algorithm)
    return method


for _algorithm in _native.algorithms():
    setattr(Methods, _algorithm.name, _method(_algorithm))
    if _algorithm.alias:
        setattr(Methods, _algorithm.alias, getattr(Methods, _algorithm.name))
