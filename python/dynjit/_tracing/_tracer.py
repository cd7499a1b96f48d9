"""The array that a body computes with while it is recorded."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from dynjit import _native
from dynjit._tracing import _indexing
from dynjit._tracing._bits import Bits, holds_traced
from dynjit._tracing._errors import BUFFER_REMEDY, INDEXING_REMEDY, NamedSizeError, UnknownValueError, unsupported
from dynjit._tracing._scope import innermost

_F = TypeVar("_F", bound=Callable[..., Any])

# From a function or ufunc of NumPy, or a pair of a ufunc and one of its methods, to what stands in for it.
IMPLEMENTATIONS: dict[Any, Callable[..., Any]] = {}

# The methods of an ndarray that do what the function of the same name does.
_METHODS = frozenset(
    "all any argmax argmin clip copy cumprod cumsum diagonal dot max mean min prod ravel repeat round squeeze std sum "  # noqa: SIM905
    "swapaxes take trace var".split()
)


def implements(*functions: Any) -> Callable[[_F], _F]:
    """A name stands for a function that older releases of NumPy lack."""

    def register(implementation: _F) -> _F:
        for function in functions:
            with contextlib.suppress(AttributeError):
                IMPLEMENTATIONS[attrgetter(function)(np) if isinstance(function, str) else function] = implementation
        return implementation

    return register


class Tracer(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for an array of one sample while a function is traced. Its shape is known, and its values are not."""

    has_named_size = False
    # Set on the first entry of a shape, if that is a named size: its number in native shapes.
    named_size: int | None = None
    # Set on what a traced index read, which is a copy where NumPy would give a view.
    _origin: tuple[Tracer, Any] | None = None

    def __init__(self, bits: Bits, is_bool: bool = False) -> None:
        self._bits = bits
        self.is_bool = is_bool
        self._scope = innermost.scope

    @property
    def bits(self) -> Bits:
        return self._bits

    def native(self) -> Any:
        return self._bits

    def with_bits(self, bits: Any) -> Tracer:
        """Some of the same values. A view belongs to the scope of what it views."""
        moved = Tracer(np.asarray(bits), self.is_bool)
        if self._scope is not moved._scope and np.may_share_memory(bits, self._bits):
            moved._scope = self._scope
        return moved

    def on_broadcast_rows(self, function: Callable[..., Tracer], operands: Sequence[Tracer]) -> Tracer:
        """Applies an elementwise function to operands that this is one of."""
        return function(*operands)

    @property
    def shape(self) -> tuple[Any, ...]:
        return self._bits.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Bool or float64. Integers are floats, and a kernel's precision is chosen when it is called."""
        return np.dtype(bool if self.is_bool else np.float64)

    @property
    def T(self) -> Any:
        return np.transpose(self)

    @property
    def mT(self) -> Any:
        return np.swapaxes(self, -1, -2)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def flatten(self, order: Any = "C") -> Any:
        return np.copy(np.ravel(self, order))

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        kind = np.dtype(dtype).kind
        if kind not in "biuf":
            raise unsupported(f"astype({np.dtype(dtype)})")
        if kind == "b":
            return self != 0
        return np.trunc(self) if kind in "iu" and not self.is_bool else np.multiply(self, 1.0)

    def fill(self, value: Any) -> None:
        self[...] = value

    def item(self) -> Any:
        return self.reshape(())

    def tolist(self) -> Any:
        return [row.tolist() for row in self] if self.ndim else self

    def __getattr__(self, name: str) -> Any:
        # On an array of objects, a ufunc calls each object's method of its name.
        if name in _METHODS or isinstance(vars(np).get(name), np.ufunc):
            return functools.partial(getattr(np, name), self)
        if not name.startswith("_") and callable(getattr(np.ndarray, name, None)):
            return functools.partial(_refuse, f"the method {name}")
        raise AttributeError(f"a traced array has no attribute {name!r}")

    def __repr__(self) -> str:
        if self.named_size is not None:
            return self._scope.size_names[-1 - self.named_size]
        return f"Tracer(shape={self.shape}{', dtype=bool' if self.is_bool else ''})"

    def __format__(self, _: str) -> str:
        return repr(self)

    def __copy__(self) -> Any:
        return np.copy(self)

    def __deepcopy__(self, _: Any) -> Any:
        return np.copy(self)

    def __reduce__(self) -> Any:
        raise TypeError("a traced value means nothing outside its trace, so it cannot be pickled; return it instead")

    def __len__(self) -> int:
        return len(self._bits)

    def __iter__(self) -> Iterator[Tracer]:
        return map(self.__getitem__, range(len(self)))

    def _known(self, use: str, remedy: str) -> Any:
        """Its values, if they are all constants."""
        if holds_traced(self.bits):
            what = "a traced value" if self.named_size is None else f"the named size {self}"
            raise UnknownValueError(f"{use} needs {what} now, but that is only known when the kernel runs. {remedy}")
        return self._bits.astype(self.dtype)

    def __bool__(self) -> bool:
        remedy = (
            "Choose with np.where(test, a, b) or dynjit.cond, loop with dynjit.while_loop, combine tests with &, | and "
            "~, and use np.minimum and np.maximum for min and max. If NumPy is comparing the entries of a list "
            "or of np.array([...]), give it dynjit.asarray([...]) instead."
        )
        return bool(self._known("Python's `if`, `while`, `and`, `or` or `not`", remedy))

    def __float__(self) -> float:
        return float(self._known("float()", f"Use NumPy's functions in place of those of math. {BUFFER_REMEDY}"))

    def __int__(self) -> int:
        return int(self._known("int()", f"Use .astype(int). {BUFFER_REMEDY}"))

    def __index__(self) -> int:
        remedy = (
            "Shapes and slices are fixed: write x[i + np.arange(3)] for x[i : i + 3], np.zeros_like(x) for "
            f"np.zeros(x.shape), and dynjit.fori_loop for a loop over range(n). {INDEXING_REMEDY}"
        )
        value = self._known("a range, a shape, a slice or a list's index", remedy)
        if value.ndim or value != np.floor(value):
            raise TypeError(f"{value} is not a whole number")
        return int(value)

    def __round__(self, digits: int = 0) -> Any:
        return np.round(self, digits)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """np.array([x[0], x[1]]) makes an array of objects, which `traced` takes back."""
        if self.has_named_size:
            raise NamedSizeError("conversion to a NumPy array")
        if not holds_traced(self._bits) or not (dtype is None or np.dtype(dtype).kind == "O"):
            remedy = f"Write dynjit.asarray(x) for np.asarray(x, float). {BUFFER_REMEDY} {INDEXING_REMEDY}"
            return np.asarray(self._known("conversion to a NumPy array", remedy), dtype)
        objects = np.empty(self.shape, object)
        for index in np.ndindex(self.shape):
            objects[index] = self.with_bits(self._bits[index])
        return objects

    def __getitem__(self, index: Any) -> Tracer:
        entries = _traced_index(index)
        if entries is None:
            return self.with_bits(self._bits[index])
        if not any(isinstance(entry, _indexing.TracedIndex) for entry in entries):
            return self.with_bits(self._bits[entries])
        found = Tracer(_indexing.read(self._bits, entries), self.is_bool)
        if all(np.ndim(entry.bits if isinstance(entry, _indexing.TracedIndex) else entry) == 0 for entry in entries):
            found._bits.flags.writeable = False
            found._origin = (self, index)
        return found

    def __setitem__(self, index: Any, value: Any) -> None:
        self._check_writable()
        value = traced(value)
        if self.is_bool and not value.is_bool:
            value = value.astype(bool)
        if isinstance(index, Tracer) and index.is_bool and holds_traced(index.bits):
            return self._set_where(index, value)
        entries = _traced_index(index)
        if entries is not None and any(isinstance(entry, _indexing.TracedIndex) for entry in entries):
            _indexing.write(self._bits, entries, value.bits)
        else:
            self._bits[index if entries is None else entries] = value.bits

    def _set_where(self, mask: Tracer, value: Tracer) -> None:
        if mask.shape != self.shape[: mask.ndim] or value.ndim > self.ndim - mask.ndim:
            raise TypeError(
                f"a traced mask of shape {mask.shape} cannot put values of shape {value.shape} into an array of shape "
                f"{self.shape}; write x = np.where(mask, new, x)"
            )
        self[...] = np.where(mask.reshape(mask.shape + (1,) * (self.ndim - mask.ndim)), value, self)

    def _check_writable(self) -> None:
        if self._scope is not innermost.scope:
            raise TypeError(
                "this array was made outside the loop, branch or trace that assigns to it, and a body is traced only "
                "once. Carry the array in the loop's state or return it from the branch, or assign to its .copy()."
            )
        if not self.bits.flags.writeable:
            raise TypeError(
                "this array is read-only: it was broadcast, or read at a traced index. Index once, as in "
                "x[i, j] = value for x[i][j] = value, or assign to its .copy()."
            )

    def _update(self, result: Tracer) -> Tracer:
        """Ends an in-place operator. One value is replaced rather than changed, as a NumPy scalar is."""
        if self.ndim == 0:
            return result
        if result.shape != self.shape:
            raise ValueError(f"an array of shape {self.shape} cannot take a result of shape {result.shape} in place")
        if self.is_bool and not result.is_bool:
            raise TypeError("an array of bools cannot take numbers in place; convert it with .astype(float) first")
        if self._origin is None:
            self[...] = result
            return self
        parent, index = self._origin
        parent[index] = result
        self._bits = result.bits.copy()
        self._bits.flags.writeable = False
        return self

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        key = ufunc if method == "__call__" else (ufunc, method)
        out = options.pop("out", None)
        result = _dispatch(key, [traced(value) for value in inputs], options)
        if out is None:
            return result
        if not isinstance(out[0], Tracer):
            if out[0].dtype.kind != "O":
                raise UnknownValueError(
                    f"Write a = a + b for a += b, and likewise for other operators. {BUFFER_REMEDY}"
                )
            out[0][...] = np.asarray(result, object)
        else:
            out[0][...] = result
        return out[0]

    def __array_function__(self, function: Any, types: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
        return _dispatch(function, arguments, options)


def _in_place(operator: str) -> Callable[[Tracer, Any], Tracer]:
    return lambda self, other: self._update(getattr(self, f"__{operator}__")(other))


for _operator in ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"):
    setattr(Tracer, f"__i{_operator}__", _in_place(_operator))


def _refuse(what: str, *_: Any, **__: Any) -> None:
    raise unsupported(what)


def _name_of(key: Any) -> str:
    if isinstance(key, tuple):
        return f"{_name_of(key[0])}.{key[1]}"
    return f"{getattr(key, '__module__', None) or 'numpy'}.{key.__name__}"


def _dispatch(key: Any, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    implementation = IMPLEMENTATIONS.get(key)
    if implementation is None:
        raise unsupported(_name_of(key))
    try:
        return implementation(*arguments, **options)
    except NamedSizeError:
        raise NamedSizeError(_name_of(key)) from None
    except TypeError:
        try:
            inspect.signature(implementation).bind(*arguments, **options)
        except TypeError as mismatch:
            raise unsupported(f"this form of {_name_of(key)} ({mismatch})") from None
        raise


def _traced_index(index: Any) -> _indexing.Index | None:
    """The entries of an index that holds a Tracer, or else None."""
    if type(index) is int or type(index) is slice or not is_traced(index):
        return None
    return tuple(map(_index_entry, index if isinstance(index, tuple) else (index,)))


def _index_entry(entry: Any) -> Any:
    if not is_traced(entry):
        return entry
    value = traced(entry)
    if not holds_traced(value.bits):
        return value.bits.astype(bool if value.is_bool else np.intp)
    if value.is_bool:
        raise TypeError(
            "indexing by a traced mask would give a shape that depends on the values; keep the shape with "
            "np.where(mask, x, 0), or use mask.astype(int) as a position"
        )
    return _indexing.TracedIndex(value.bits)


def is_traced(value: Any) -> bool:
    """Whether it is a Tracer, or a list, a tuple or an array of objects that holds one."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind == "O" and any(map(is_traced, value.flat))
    if isinstance(value, list | tuple):
        # The types alone settle a long list of numbers.
        return not set(map(type, value)) <= {float, int} and any(map(is_traced, value))
    return isinstance(value, Tracer)


def traced(value: Any) -> Tracer:
    """Any array or number as a Tracer, which may share its memory."""
    if isinstance(value, Tracer):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind == "O" and value.size:
        return _joined(list(value.flat), value.shape)
    if is_traced(value):
        return _joined(value, (len(value),))
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        kind = f"an array of {array.dtype}" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
        raise TypeError(f"a traced function computes with real numbers and arrays of them, and cannot use {kind}")
    return Tracer(array.astype(np.float64, copy=False), array.dtype.kind == "b")


def _joined(values: Sequence[Any], shape: tuple[int, ...]) -> Tracer:
    parts = [traced(value) for value in values]
    bits = np.stack([part.bits for part in parts])
    return Tracer(bits.reshape(shape + bits.shape[1:]), all(part.is_bool for part in parts))


def apply(name: str, *operands: Tracer, is_bool: bool = False) -> Tracer:
    """An operation of include/dynjit/math/elementwise.hpp."""
    for operand in operands:
        if operand.has_named_size:
            return operand.on_broadcast_rows(functools.partial(apply, name, is_bool=is_bool), operands)
    return Tracer(_native.elementwise(name, [operand._bits for operand in operands]), is_bool)
