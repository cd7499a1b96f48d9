"""Nested tuples, lists, named tuples and dicts of arrays, as a flat list and a description of the nesting."""

from __future__ import annotations

import collections
import functools
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

_ROOT = "result"
_STEP = re.compile(r"([.:])([^.:]*)")

_Path = list[tuple[str, str]]


@dataclass(frozen=True)
class Structure:
    """How the leaves of a value are nested. None holds no leaf, as in JAX."""

    kind: Literal["leaf", "none", "tuple", "list", "named", "dict"] = "leaf"
    keys: tuple[Any, ...] = ()
    parts: tuple[Structure, ...] = ()
    named_type: Any = field(default=None, compare=False)

    @staticmethod
    def of(value: Any) -> Structure:
        if value is None:
            return Structure("none")
        if isinstance(value, Mapping):
            return Structure("dict", tuple(value), tuple(map(Structure.of, value.values())))
        if not isinstance(value, tuple | list):
            return Structure()
        parts = tuple(map(Structure.of, value))
        if hasattr(value, "_fields"):
            return Structure("named", tuple(value._fields), parts, type(value))
        return Structure("tuple" if isinstance(value, tuple) else "list", tuple(range(len(parts))), parts)

    def leaves(self, value: Any) -> list[Any] | None:
        """Those of a value that is nested like this, or else None. Any kind of sequence stands for any other."""
        if self.kind == "none":
            return [] if value is None else None
        if self.kind == "leaf":
            return None if value is None or isinstance(value, tuple | list | Mapping) else [value]
        if self.kind == "dict" and isinstance(value, Mapping) and set(value) == set(self.keys):
            children = [value[key] for key in self.keys]
        elif self.kind != "dict" and isinstance(value, tuple | list) and len(value) == len(self.parts):
            children = list(value)
        else:
            return None
        found = []
        for part, child in zip(self.parts, children, strict=True):
            if (leaves := part.leaves(child)) is None:
                return None
            found += leaves
        return found

    def rebuild(self, leaves: Iterable[Any]) -> Any:
        return self._take(iter(leaves))

    def _take(self, leaves: Iterator[Any]) -> Any:
        if self.kind == "leaf":
            return next(leaves)
        parts = [part._take(leaves) for part in self.parts]
        if self.kind == "named":
            return (self.named_type or _named_tuple_type(self.keys))(*parts)
        if self.kind == "dict":
            return dict(zip(self.keys, parts, strict=True))
        return {"none": None, "list": parts, "tuple": tuple(parts)}[self.kind]

    def paths(self, root: str) -> list[str]:
        """A name for each leaf, in which '.' leads to a position or a field, and ':' to a key."""
        if self.kind == "leaf":
            return [root]
        mark = ":" if self.kind == "dict" else "."
        return [
            path for key, part in zip(self.keys, self.parts, strict=True) for path in part.paths(f"{root}{mark}{key}")
        ]

    def names(self) -> list[str]:
        """The names of a function's outputs. Those of a dict are its keys, unless they would be taken for another's."""
        self._check_keys()
        paths = self.paths(_ROOT)
        short = [path.removeprefix(f"{_ROOT}:") for path in paths]
        return short if self.kind == "dict" and _are_keys(short) else paths

    def _check_keys(self) -> None:
        for key, part in zip(self.keys, self.parts, strict=True):
            if self.kind == "dict" and not (isinstance(key, str) and re.fullmatch(r"[^.:]+", key)):
                raise TypeError(f"the key {key!r} cannot name a result; use a string with no '.' or ':' in it")
            part._check_keys()

    @staticmethod
    def from_names(names: Sequence[str]) -> Structure:
        """The inverse of `names`, but lists come back as tuples. Other names give one array, or a named tuple."""
        paths = [f"{_ROOT}:{name}" for name in names] if _are_keys(names) else list(names)
        try:
            nested = _nested([_STEP.findall(path) for path in paths])
            if nested.paths(_ROOT) == paths:
                return nested
        except ValueError:
            pass
        return Structure() if len(names) == 1 else Structure("named", tuple(names), (Structure(),) * len(names))

    def __str__(self) -> str:
        return repr(self.rebuild(_Shown() for _ in self.paths("")))

    def __reduce__(self) -> tuple[Any, ...]:
        named_type = self.named_type
        try:
            pickle.dumps(named_type)
        except (pickle.PicklingError, AttributeError):  # No module holds the class, so its fields must do.
            named_type = None
        return Structure, (self.kind, self.keys, self.parts, named_type)


def flatten(value: Any) -> tuple[list[Any], Structure]:
    structure = Structure.of(value)
    return structure.leaves(value) or [], structure


class _Shown:
    def __repr__(self) -> str:
        return "array"


def _are_keys(names: Sequence[str]) -> bool:
    """A single name is an array, whatever it is called. The others that `record` gives start with the root's."""
    heads = [re.split("[.:]", name)[0] for name in names]
    are_gradients = all(name.endswith("_bar") for name in names)  # `grad` gives a tuple of those.
    return _ROOT not in heads and not are_gradients and (len(names) > 1 or heads != list(names))


def _nested(paths: Sequence[_Path]) -> Structure:
    """Raises ValueError if no structure has these paths. They come from a file, so their depth and gaps are bounded."""
    if list(paths) == [[]]:
        return Structure()
    if not paths or not all(0 < len(path) <= 64 for path in paths):
        raise ValueError("no structure has these paths")
    groups: dict[str, list[_Path]] = {}
    for (_, key), *rest in paths:
        groups.setdefault(key, []).append(rest)
    parts = {key: _nested(group) for key, group in groups.items()}
    if paths[0][0][0] == ":":
        return Structure("dict", tuple(parts), tuple(parts.values()))
    if not all(key.isdecimal() for key in parts):
        return Structure("named", tuple(parts), tuple(parts.values()))
    length = max(map(int, parts)) + 1
    if length > len(parts) + 64:
        raise ValueError("no structure has these paths")
    return Structure("tuple", tuple(range(length)), tuple(parts.get(str(i), Structure("none")) for i in range(length)))


@functools.cache
def _named_tuple_type(fields: tuple[str, ...]) -> Any:
    """A named tuple that pickles, though no module holds its class."""
    named_tuple: Any = collections.namedtuple
    made = named_tuple("Outputs", fields, rename=True)
    made.__reduce__ = lambda self: (_named_tuple, (fields, tuple(self)))
    return made


def _named_tuple(fields: tuple[str, ...], parts: tuple[Any, ...]) -> Any:
    return _named_tuple_type(fields)(*parts)
