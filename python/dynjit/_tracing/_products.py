"""Products of vectors and matrices, and linear algebra."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dynjit import _native
from dynjit._tracing._errors import NamedSizeError, unsupported
from dynjit._tracing._rows import map_rows
from dynjit._tracing._tracer import Tracer, implements, traced


def _on_stacks(function: Callable[..., Any], operands: Sequence[Tracer], ranks: Sequence[int]) -> Tracer:
    """Applies a function of the operands' last axes, and broadcasts the axes before those."""
    pairs = list(zip(operands, ranks, strict=True))
    if any(x.ndim < rank for x, rank in pairs):
        raise ValueError(f"the shapes {[x.shape for x in operands]} need at least {list(ranks)} axes")
    if any(x.has_named_size for x in operands):
        depth = max(x.ndim - rank for x, rank in pairs)
        if depth == 0 or any((x.ndim - rank == depth) != x.has_named_size for x, rank in pairs):
            raise NamedSizeError
        return map_rows(lambda *rows: _on_stacks(function, rows, ranks), *operands)
    batch = np.broadcast_shapes(*(x.shape[: x.ndim - rank] for x, rank in pairs))
    if not batch:
        return Tracer(function(*(x.bits for x in operands)))
    stacks = [np.broadcast_to(x.bits, batch + x.shape[x.ndim - rank :]) for x, rank in pairs]
    if 0 in batch:
        return Tracer(np.zeros(batch + function(*(np.ones(x.shape[len(batch) :]) for x in stacks)).shape))
    results = np.stack([function(*(x[index] for x in stacks)) for index in np.ndindex(batch)])
    return Tracer(results.reshape(batch + results.shape[1:]))


@implements(np.matmul, "linalg.matmul")
def _matmul(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError(f"matmul: the shapes are {a.shape} and {b.shape}, but each needs an axis; use * for a number")
    if a.has_named_size and a.ndim == 1 and b.ndim <= 2:
        return np.sum((a if b.ndim == 1 else a[:, None]) * b, axis=0)
    # Each row of a is a product of its own, unless b is a stack.
    ranks = [1 if a.has_named_size and b.ndim <= 2 else min(a.ndim, 2), min(b.ndim, 2)]
    return _on_stacks(_native.matmul, [a, b], ranks)


@implements(np.dot)
def _dot(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return _matmul(a, b) if b.ndim <= 2 else _tensordot(a, b, (-1, -2))


@implements(np.inner)
def _inner(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    return _dot(a, b.T) if b.ndim <= 2 or a.ndim == 0 else _tensordot(a, b, (-1, -1))


@implements(np.tensordot)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = traced(a), traced(b)
    summed_a, summed_b = (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(np.atleast_1d, axes)
    left, right = list(range(a.ndim)), list(range(a.ndim, a.ndim + b.ndim))
    for axis_a, axis_b in zip(summed_a, summed_b, strict=True):
        if a.bits.shape[axis_a] != b.bits.shape[axis_b]:
            raise ValueError(f"tensordot: axis {axis_a} of {a.shape} and axis {axis_b} of {b.shape} differ in length")
        right[axis_b] = left[axis_a]
    kept = [label for label in left + right if (label in left) != (label in right)]
    return _contract([(a, left), (b, right)], kept)


implements(np.vdot)(lambda a, b: _matmul(traced(a).ravel(), traced(b).ravel()))
implements(np.outer)(lambda a, b: traced(a).ravel()[:, None] * traced(b).ravel())
implements("vecdot", "linalg.vecdot")(lambda a, b: _on_stacks(_native.matmul, [traced(a), traced(b)], [1, 1]))
implements("matvec")(lambda a, b: _on_stacks(_native.matmul, [a, b], [2, 1]))
implements("vecmat")(lambda a, b: _on_stacks(_native.matmul, [a, b], [1, 2]))


@implements(np.kron)
def _kron(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    ndim = max(a.ndim, b.ndim)
    pairs = list(zip(*((1,) * (ndim - x.ndim) + x.bits.shape for x in (a, b)), strict=True))
    left = a.reshape([size for m, _ in pairs for size in (m, 1)])
    right = b.reshape([size for _, n in pairs for size in (1, n)])
    return (left * right).reshape([m * n for m, n in pairs])


@implements(np.cross, "linalg.cross")
def _cross(a: Any, b: Any, *, axis: int | None = None) -> Any:
    a, b = traced(a), traced(b)
    if axis is not None:
        return np.moveaxis(_cross(np.moveaxis(a, axis, -1), np.moveaxis(b, axis, -1)), -1, axis)
    if any(x.ndim <= x.has_named_size or x.shape[-1] != 3 for x in (a, b)):
        raise ValueError(f"cross: the shapes are {a.shape} and {b.shape}, but both must end in 3")
    return a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]


@implements(np.linalg.solve)
def _solve(a: Any, b: Any) -> Tracer:
    b = traced(b)
    return _on_stacks(_native.solve, [traced(a), b], [2, 1 if b.ndim == 1 else 2])


implements(np.linalg.inv)(lambda a: _on_stacks(lambda bits: _native.solve(bits, np.eye(len(bits))), [a], [2]))
implements(np.linalg.det)(lambda a: _on_stacks(_native.determinant, [a], [2]))


@implements(np.linalg.cholesky)
def _cholesky(a: Tracer, *, upper: bool = False) -> Any:
    return _cholesky(a.mT).mT if upper else _on_stacks(_native.cholesky, [a], [2])


# An array, and a label for each of its axes.
_Labelled = tuple[Tracer, list[Any]]


@implements(np.einsum)
def _einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Tracer:
    if not isinstance(subscripts, str):
        raise unsupported("numpy.einsum with lists of labels in place of a string")
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if len(inputs.split(",")) != len(operands):
        raise ValueError(f"einsum: {subscripts!r} does not describe {len(operands)} operands")
    arrays = list(map(traced, operands))
    terms = [(x, _labels(term, x.ndim)) for x, term in zip(arrays, inputs.split(","), strict=True)]
    used = [label for _, labels in terms for label in labels]
    batch = len({label for label in used if isinstance(label, int)})
    if not arrow:
        output = "..." + "".join(sorted(label for label in used if isinstance(label, str) and used.count(label) == 1))
    kept = _labels(output, len(output.replace("...", "")) + batch)
    if len(set(kept)) != len(kept) or not set(kept) <= set(used):
        raise ValueError(f"einsum: each label after the arrow of {subscripts!r} must be an operand's, and come once")
    return _contract(terms, kept)


def _labels(term: str, ndim: int) -> list[Any]:
    """Letters, and for the axes of an ellipsis numbers that count from its end."""
    before, dots, after = term.partition("...")
    hidden = ndim - len(before + after)
    if not re.fullmatch("[a-zA-Z]*", before + after) or hidden < 0 or (hidden and not dots):
        raise ValueError(f"einsum: {term!r} must have a letter for each of {ndim} axes, or '...' for some")
    return [*before, *range(-hidden, 0), *after]


def _contract(terms: Sequence[_Labelled], kept: list[Any]) -> Tracer:
    """From left to right, each pair as a matrix product, so that a product with a shared matrix stays a loop."""
    if any(x.has_named_size for x, _ in terms):
        return _contract_rows(terms, kept)
    sizes: dict[Any, int] = {}
    for x, labels in terms:
        for label, size in zip(labels, x.shape, strict=True):
            if sizes.setdefault(label, size) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                raise ValueError(f"einsum: the axis {label!r} has both the length {sizes[label]} and {size}")
    total, *others = (_without_repeats(x, labels, sizes) for x, labels in terms)
    for done, term in enumerate(others, 1):
        total = _product(total, term, {*kept, *(label for _, labels in others[done:] for label in labels)}, sizes)

    summed = [label for label in total[1] if label not in kept]
    return traced(np.sum(_arranged(total, [summed, *([label] for label in kept)], sizes), axis=0))


def _contract_rows(terms: Sequence[_Labelled], kept: list[Any]) -> Tracer:
    named = next(labels[0] for x, labels in terms if x.has_named_size)
    inner = [labels[x.has_named_size :] for x, labels in terms]
    is_first = all(labels[0] == named for x, labels in terms if x.has_named_size)
    if not is_first or named in kept[1:] or any(named in labels for labels in inner):
        raise NamedSizeError
    others = [label for label in kept if label != named]
    rows = map_rows(lambda *rows: _contract(list(zip(rows, inner, strict=True)), others), *(x for x, _ in terms))
    return rows if named in kept else traced(np.sum(rows, axis=0))


def _without_repeats(x: Tracer, labels: list[Any], sizes: dict[Any, int]) -> _Labelled:
    """Broadcasts, and takes the diagonal of the axes that share a label."""
    distinct = list(dict.fromkeys(labels))
    grids = np.ix_(*(np.arange(sizes[label]) for label in distinct))
    full = np.broadcast_to(x.bits, [sizes[label] for label in labels])
    return x.with_bits(full[tuple(grids[distinct.index(label)] for label in labels)]), distinct


def _arranged(term: _Labelled, groups: Sequence[list[Any]], sizes: dict[Any, int]) -> Any:
    """With one axis for each group of labels."""
    x, labels = term
    moved = x.transpose([labels.index(label) for group in groups for label in group])
    return moved.reshape([math.prod(sizes[label] for label in group) for group in groups])


def _product(a: _Labelled, b: _Labelled, needed: set[Any], sizes: dict[Any, int]) -> _Labelled:
    batch = [label for label in a[1] if label in b[1] and label in needed]
    summed = [label for label in a[1] if label in b[1] and label not in needed]
    left, right = [label for label in a[1] if label not in b[1]], [label for label in b[1] if label not in a[1]]
    product = _matmul(_arranged(a, [batch, left, summed], sizes), _arranged(b, [batch, summed, right], sizes))
    labels = batch + left + right
    return product.reshape([sizes[label] for label in labels]), labels
