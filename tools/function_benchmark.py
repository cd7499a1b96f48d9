"""Times users' own loops as traced functions, on one core, and prints a JSON record for each measurement."""

import argparse
import importlib.util
import itertools
import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import dynjit

Record = dict[str, Any]

WIDTHS = (32, 64, 64, 7)
STEPS = 50
BATCH = 1024
DT = 0.002


def seconds_of(work: Callable[[], Any]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def medians(sides: list[Callable[[], Any]], rounds: int) -> list[float]:
    """The sides take turns, so that a busy machine slows them alike."""
    times = [[seconds_of(side) for side in sides] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def policy_cost(module: Any, scan: Any, model: dynjit.Model, q: Any, v: Any, goal: Any, layers: list[Any]) -> Any:
    """With NumPy on one sample, or with JAX on the whole batch."""

    def step(state: Any, _: None) -> Any:
        q, v, total = state
        x = module.concatenate([q, v, module.sin(q), module.cos(q), goal], axis=-1)
        for matrix, bias in zip(layers[::2], layers[1::2], strict=True):
            x = module.tanh(x @ matrix + bias)
        q, v = model.step(q, v, 0.1 * x, DT)
        return (q, v, total + module.sum((q[..., :4] - goal) ** 2, axis=-1)), None

    return scan(step, (q, v, 0 * q[..., 0]), None, length=STEPS)[0][2]


def policy_gradient(model: dynjit.Model, widths: tuple[int, ...]) -> tuple[dynjit.Function, list[Any]]:
    """The cost's value and gradient, and random weights for it."""
    shapes = [shape for pair in itertools.pairwise(widths) for shape in (pair, pair[1:])]
    shared = {f"layer{k}": dynjit.Shared(shape) for k, shape in enumerate(shapes)}
    cost = dynjit.function(q=7, v=7, goal=4, **shared)(
        lambda q, v, goal, *layers: policy_cost(np, dynjit.scan, model, q, v, goal, list(layers))
    )
    rng = np.random.default_rng(0)
    return dynjit.value_and_grad(cost, list(shared)), [rng.normal(0, 0.15, s).astype(np.float32) for s in shapes]


def against_jax(model: dynjit.Model) -> Iterator[Record]:
    if importlib.util.find_spec("jax") is None:
        print("the comparison with JAX is skipped, since it is not installed", file=sys.stderr)
        return
    import jax

    ours, layers = policy_gradient(model, WIDTHS)
    states = [np.random.default_rng(n).uniform(-1, 1, (BATCH, n)).astype(np.float32) for n in (7, 7, 4)]

    def total(layers: list[Any], *states: Any) -> Any:
        q, v, goal = states
        return policy_cost(jax.numpy, jax.lax.scan, model, q, v, goal, layers).sum()

    theirs, arguments = jax.jit(jax.value_and_grad(total)), jax.device_put((layers, *states))
    got, wanted = ours(*states, *layers)[1:], theirs(*arguments)[1]
    error = max(float(np.abs(a - b).max() / np.abs(b).max()) for a, b in zip(got, wanted, strict=True))
    fused, under_jax = medians([lambda: ours(*states, *layers), lambda: jax.block_until_ready(theirs(*arguments))], 15)
    yield {"task": "policy", "ms": 1e3 * fused, "jax_ms": 1e3 * under_jax, "gradients_differ_by": error}


def mppi_share() -> Iterator[Record]:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples" / "python"))
    example: Any = importlib.import_module("mppi")
    function, in_kernel = example.try_a_change, []

    def timed(*arguments: Any) -> Any:
        began = time.process_time()
        result = function(*arguments)
        in_kernel.append(time.process_time() - began)
        return result

    def reach() -> None:
        example.reach(np.array(example.TARGET), 3.0, 0)

    reach()
    example.try_a_change = timed
    whole = seconds_of(reach)
    # A call on one sample takes longer than Python's part of any call.
    one = (example.START, example.START, np.zeros((example.HORIZON, 7)), np.ones(3), 0, np.zeros(1))
    (overhead,) = medians([lambda: function(*one)], 101)
    yield {"task": "mppi", "ms": 1e3 * whole, "share": (sum(in_kernel) - overhead * len(in_kernel)) / whole}


def first_result(model: dynjit.Model) -> Iterator[Record]:
    """Unrolled on purpose: every stage is traced and compiled anew."""

    def body(q: Any, v: Any, gain: Any) -> Any:
        for _ in range(22):
            step = model.step_gradient(q, v, -gain @ np.concatenate([q, v]), DT)
            q, v, gain = step.q_next, step.v_next, gain @ step.A
        return q, gain

    inputs = np.zeros(7, np.float32), np.zeros(7, np.float32), np.zeros((7, 14), np.float32)
    function = dynjit.function(q=7, v=7, gain=(7, 14))(body)
    seconds = seconds_of(lambda: function(*inputs))
    operations = len(re.findall(r"const real v\d+ = (?!DJ_SLOT|DJ_INPUT)", function.emit()))  # A loop's count once.
    yield {"task": "first result", "seconds": seconds, "operations": operations}


def code_size(model: dynjit.Model) -> Iterator[Record]:
    for width in (64, 256):
        gradient, layers = policy_gradient(model, (32, width, width, 7))
        yield {"task": "code", "weights": sum(layer.size for layer in layers), "lines": gradient.emit().count("\n")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robot", help="the URDF file of an arm with seven joints")
    parser.add_argument("--floating-base", action="store_true")
    args = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Before dynjit and JAX count the cores.
    model = dynjit.load(args.robot, floating_base=args.floating_base)
    if model.nq != WIDTHS[-1]:
        print(f"functions: skipped, since {model.name} is no arm with seven joints", file=sys.stderr)
        return
    for record in itertools.chain(first_result(model), against_jax(model), mppi_share(), code_size(model)):
        print(json.dumps(record), flush=True)


if __name__ == "__main__":
    main()
