"""Which body this thread is recording: a function's, a loop's or a branch's."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dynjit import _native


@dataclass(eq=False)
class Scope:
    size_names: Sequence[str]


class _Innermost(threading.local):
    scope = Scope(())


innermost = _Innermost()


def is_running() -> bool:
    return _native.is_tracing()


@contextlib.contextmanager
def new_scope(size_names: Sequence[str] | None = None) -> Iterator[None]:
    outer = innermost.scope
    innermost.scope = Scope(outer.size_names if size_names is None else size_names)
    try:
        yield
    finally:
        innermost.scope = outer
