"""The typed keywords must be the library's table of options."""

import re
from typing import Literal, get_args, get_origin

import pytest

import dynjit
from dynjit import _native
from dynjit._options import ExecutorOptions

# The package sets this one itself, from the first call's batch.
NOT_KEYWORDS = {"first_batch"}
MODEL_KEYWORDS = {
    name: kind
    for name, kind in dynjit.ModelOptions.__annotations__.items()
    if name not in ExecutorOptions.__annotations__
}
TABLES = [(_native.ModelOptions, MODEL_KEYWORDS), (_native.KernelOptions, dynjit.KernelOptions.__annotations__)]


@pytest.mark.parametrize(("native", "keywords"), TABLES)
def test_each_row_is_a_keyword_and_each_keyword_a_row(native, keywords):
    assert {name for name in dir(native) if not name.startswith("_")} - NOT_KEYWORDS == set(keywords)


@pytest.mark.parametrize(("native", "keywords"), TABLES)
def test_each_keyword_has_the_type_of_its_row(native, keywords):
    for name, kind in keywords.items():
        default = getattr(native(), name)
        assert isinstance(default, str) == (get_origin(kind) is Literal), name
        if isinstance(default, str):
            with pytest.raises(ValueError, match="unknown") as refusal:
                setattr(native(), name, "?")
            listed = str(refusal.value).partition("'?'")[2]
            assert set(re.findall(r"'(\w+)'", listed)) == set(get_args(kind)), name
        elif isinstance(default, bool | int | float):
            assert type(default) is kind, name
