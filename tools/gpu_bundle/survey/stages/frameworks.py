"""The Python package's GPU tests, for each framework that this Python has."""

import importlib.util
import sys
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from functools import partial

from survey.bundle import Bundle, Failed, Skipped
from survey.jobs import Job

FRAMEWORKS = ("torch", "jax", "cupy")


def run_tests(bundle: Bundle, framework: str) -> str:
    """Once the framework is installed, whatever keeps a test from running is a failure."""
    if not importlib.util.find_spec(framework):
        raise Skipped(f"this Python lacks {framework}")
    if not importlib.util.find_spec("pytest"):
        raise Failed(f"this Python has {framework} but not pytest, which its tests need; install it")
    if not any(bundle.folder.glob(f"python/dynjit/_native.{sys.implementation.cache_tag}-*")):
        raise Failed(
            f"the bundle has no dynjit package for {sys.implementation.cache_tag}; run it with Python 3.12, and see "
            "that `make gpu-bundle` built the package"
        )
    tests, record = bundle.folder / f"python/tests/test_{framework}.py", bundle.scratch / f"{framework}.xml"
    # JAX would otherwise take three quarters of the GPU's memory from the jobs beside it.
    pytest = ["env", "XLA_PYTHON_CLIENT_PREALLOCATE=false", sys.executable, "-m", "pytest", "-pno:cacheprovider"]
    bundle.execute(*pytest, "-q", "--tb=short", "-mgpu", f"--junitxml={record}", tests)
    cases = list(ET.parse(record).iter("testcase"))
    if reasons := [skip.get("message", "") for case in cases for skip in case.iter("skipped")]:
        raise Failed(
            f"{framework} is installed, but {len(reasons)} of its {len(cases)} GPU tests were skipped: "
            f"{'; '.join(sorted(set(reasons)))}. Install its CUDA build, or use a Python without it"
        )
    return f"{len(cases)} passed"


def jobs(bundle: Bundle) -> Iterator[Job]:
    for framework in FRAMEWORKS:
        yield Job(f"{framework}'s GPU tests", partial(run_tests, bundle, framework))
