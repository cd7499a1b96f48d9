"""Loops and branches that stay in the kernel. Outside a trace they are plain loops, with the same checks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dynjit import _native
from dynjit._tracing._bits import Bits, holds_traced
from dynjit._tracing._rows import all_from_native, extent_of, scan_rows
from dynjit._tracing._scope import is_running, new_scope
from dynjit._tracing._structure import Structure, flatten
from dynjit._tracing._tracer import Tracer, traced


def _plain_leaf(leaf: Any) -> Any:
    """As in a trace, a body may assign to its state, and `~` on a bool is a logical not."""
    if isinstance(leaf, np.ndarray):
        return leaf.copy()
    return np.bool_(leaf) if isinstance(leaf, bool) else leaf


class _Layout:
    """The nesting and the shapes of a value, which the values that take its place must have too."""

    def __init__(self, caller: str, name: str, value: Any) -> None:
        self._caller, self._name = caller, name
        leaves, self._structure = flatten(value)
        self.leaves = self._converted(leaves)

    def _converted(self, leaves: Sequence[Any]) -> list[Any]:
        if not is_running():
            return list(map(_plain_leaf, leaves))
        converted = list(map(traced, leaves))
        for path, leaf in zip(self._structure.paths(self._name), converted, strict=True):
            if leaf.has_named_size:
                raise TypeError(
                    f"{self._caller}: {path} has the shape {leaf.shape}, but needs fixed sizes. Let the body read such "
                    "an array from outside, and reduce or index one that it makes."
                )
        return converted

    def rebuild(self, leaves: Sequence[Any]) -> Any:
        return self._structure.rebuild(leaves)

    def from_native(self, tensors: Sequence[Bits]) -> Any:
        return self.rebuild(all_from_native(tensors, self.leaves))

    def matching(self, value: Any, first: str, second: str) -> list[Any]:
        """The leaves of a value that is laid out alike. `first` and `second` say where each came from."""
        found = self._structure.leaves(value)
        if found is None:
            raise TypeError(
                f"{self._caller}: the structure of {self._name} is {self._structure} {first}, but "
                f"{Structure.of(value)} {second}; make them the same"
            )
        leaves = self._converted(found)
        for path, old, new in zip(self._structure.paths(self._name), self.leaves, leaves, strict=True):
            if np.shape(old) != np.shape(new):
                raise ValueError(
                    f"{self._caller}: {path} has the shape {np.shape(old)} {first}, but {np.shape(new)} {second}; make "
                    "them the same"
                )
        return leaves


class _State(_Layout):
    def __init__(self, caller: str, initial: Any) -> None:
        super().__init__(caller, "state", initial)

    def following(self, value: Any) -> list[Any]:
        leaves = self.matching(value, "at first", "after the body")
        for path, old, new in zip(self._structure.paths("state"), self.leaves, leaves, strict=True):
            if isinstance(old, Tracer) and old.is_bool and not new.is_bool:
                raise TypeError(
                    f"{self._caller}: {path} is a bool at first, but a number after the body; start it as a number, "
                    "or end it with .astype(bool)"
                )
        return leaves

    def bits(self) -> list[Bits]:
        return [leaf.bits for leaf in self.leaves]

    def native_body(self, body: Callable[..., Any]) -> Callable[..., list[Bits]]:
        """From numbers, such as a counter, and the state's bits to the next state's."""

        def turn(*arguments: Any) -> list[Bits]:
            with new_scope():
                following = body(*map(Tracer, arguments[:-1]), self.from_native(arguments[-1]))
                return [leaf.bits for leaf in self.following(following)]

        return turn


def _whole(caller: str, name: str, value: Any) -> int:
    if np.ndim(value) != 0 or not float(value).is_integer():
        raise ValueError(f"{caller}: {name} must be a whole number, not {value!r}")
    return int(value)


def _turns(caller: str, name: str, value: Any) -> Any:
    """A whole number from 0 up, or a named size."""
    if isinstance(value, Tracer) and value.named_size is not None:
        return value
    if isinstance(value, Tracer) and holds_traced(value.bits):
        raise TypeError(f"{caller}: {name} must be a plain number or a named size, such as plan.shape[0]")
    if _whole(caller, name, value) < 0:
        raise ValueError(f"{caller}: {name} must not be negative, and is {value}")
    return int(value)


def _one_value(caller: str, test: Any) -> Any:
    test = traced(test) if is_running() else np.asarray(test)
    if getattr(test, "has_named_size", False) or test.size != 1:
        raise ValueError(
            f"{caller}: the condition has the shape {test.shape}, but must be one value; reduce it with np.any or "
            "np.all, or choose each element with np.where"
        )
    return test


def _scan_length(xs: Sequence[Any], length: Any) -> Any:
    if any(x.ndim == 0 for x in xs):
        raise ValueError("scan: xs holds a single number, which has no rows; pass an array, since a list is a tree")
    lengths = [x.shape[0] for x in xs] + ([] if length is None else [_turns("scan", "length", length)])
    if len(set(map(extent_of, lengths))) != 1:
        raise ValueError(f"scan needs one number of turns, from xs or length, but their first sizes are {lengths}")
    return lengths[0]


def scan(
    f: Callable[[Any, Any], tuple[Any, Any]], init: Any, xs: Any = None, reverse: bool = False, *, length: Any = None
) -> tuple[Any, Any]:
    """Loops `state, y = f(state, x)` over the rows x of xs, and returns the last state and the stacked ys.

    The state, xs and y are arrays, or nested tuples, lists and dicts of them; y may be None. With `reverse` the last
    row comes first, and each y still has the place of its x. With no xs, `length` is the number of turns.
    """
    if not isinstance(reverse, bool | np.bool_):
        raise TypeError(f"scan: reverse must be True or False, not {reverse!r}; pass a number of turns as length=")
    state = _State("scan", init)
    given, xs_structure = flatten(xs)
    sequences: list[Any] = [traced(x) if is_running() else np.asarray(x) for x in given]
    length = _scan_length(sequences, length)
    layouts: list[_Layout] = []

    def turn(now: list[Any], rows: list[Any]) -> tuple[list[Any], list[Any]]:
        result = f(state.rebuild(now), xs_structure.rebuild(rows))
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError("scan: the body must return a pair (state, y); return (state, None) if there is no y")
        if not layouts:
            layouts.append(_Layout("scan", "y", result[1]))
        return state.following(result[0]), layouts[0].matching(result[1], "in one turn", "in another")

    loop = scan_rows if is_running() else _plain_scan
    last, stacked = loop(turn, state.leaves, sequences, bool(reverse), length)
    return state.rebuild(last), layouts[0].rebuild(stacked)


def _plain_scan(turn: Any, state: list[Any], xs: Sequence[Any], reverse: bool, length: Any) -> tuple[Any, Any]:
    if length == 0:
        with np.errstate(all="ignore"):  # Only the body knows the shapes of its rows.
            rows = turn([np.copy(leaf) for leaf in state], [np.zeros(x.shape[1:], x.dtype) for x in xs])[1]
        return state, [np.array([row])[:0] for row in rows]
    results: list[Any] = [None] * length
    for index in reversed(range(length)) if reverse else range(length):
        state, results[index] = turn(state, [x[index].copy() for x in xs])
    return state, [np.array(rows) for rows in zip(*results, strict=True)]


def fori_loop(
    lower: Any, upper: Any, body_fun: Callable[[Any, Any], Any], init_val: Any, max_iterations: Any = None
) -> Any:
    """Loops `state = body_fun(i, state)` for i in range(lower, upper), and returns the last state.

    In a trace i is traced. A bound may be traced too, if `max_iterations` limits the turns. `upper` may be a named
    size, such as `plan.shape[0]`, with no limit.
    """
    state = _State("fori_loop", init_val)
    most = None if max_iterations is None else _turns("fori_loop", "max_iterations", max_iterations)
    if not is_running():
        leaves = state.leaves
        for i in range(_whole("fori_loop", "lower", lower), _whole("fori_loop", "upper", upper))[:most]:
            leaves = state.following(body_fun(i, state.rebuild(leaves)))
        return state.rebuild(leaves)
    lower, upper = traced(lower), traced(upper)
    if lower.ndim or upper.ndim:
        raise ValueError(f"fori_loop: the bounds must be numbers, but have the shapes {lower.shape} and {upper.shape}")
    if most is None and upper.named_size is not None and not holds_traced(lower.bits) and lower.bits >= 0:
        most = upper
    limit = None if most is None else extent_of(most)
    return state.from_native(
        _native.fori_loop(lower.bits, upper.bits, state.native_body(body_fun), state.bits(), limit)
    )


def while_loop(
    cond_fun: Callable[[Any], Any], body_fun: Callable[[Any], Any], init_val: Any, max_iterations: Any
) -> Any:
    """Loops `state = body_fun(state)` while `cond_fun(state)`, at most `max_iterations` times.

    Each sample takes its own number of turns. Reverse-mode differentiation keeps room for `max_iterations` states.
    """
    state = _State("while_loop", init_val)
    most = _turns("while_loop", "max_iterations", max_iterations)
    if not is_running():
        leaves = state.leaves
        for _ in range(most):
            if not _one_value("while_loop", cond_fun(state.rebuild(leaves))):
                break
            leaves = state.following(body_fun(state.rebuild(leaves)))
        return state.rebuild(leaves)

    def goes_on(now: Sequence[Bits]) -> Any:
        with new_scope():
            return _one_value("while_loop", cond_fun(state.from_native(now))).bits

    return state.from_native(_native.while_loop(goes_on, state.native_body(body_fun), state.bits(), extent_of(most)))


def cond(pred: Any, true_fun: Callable[..., Any], false_fun: Callable[..., Any], *operands: Any) -> Any:
    """`true_fun(*operands)` if `pred`, and else `false_fun(*operands)`. Both must return the same shapes.

    A branch that no sample takes is skipped, and a NaN in the branch not taken reaches neither value nor derivative.
    """
    test = _one_value("cond", pred)
    leaves, structure = flatten(operands)

    def run(branch: Callable[..., Any]) -> Any:
        return branch(*structure.rebuild(x.copy() if isinstance(x, np.ndarray | Tracer) else x for x in leaves))

    if not is_running() or not holds_traced(test.bits):
        return run(true_fun if test else false_fun)
    layouts: list[_Layout] = []

    def if_true() -> list[Bits]:
        with new_scope():
            layouts.append(_Layout("cond", "result", run(true_fun)))
            return [leaf.bits for leaf in layouts[0].leaves]

    def if_false() -> list[Bits]:
        with new_scope():
            others = layouts[0].matching(run(false_fun), "in the true branch", "in the false one")
            # A result is a bool only if it is one in both branches.
            pairs = zip(layouts[0].leaves, others, strict=True)
            layouts[0].leaves = [other if first.is_bool else first for first, other in pairs]
            return [leaf.bits for leaf in others]

    results = _native.cond(test.bits, if_true, if_false)
    return layouts[0].from_native(results)
