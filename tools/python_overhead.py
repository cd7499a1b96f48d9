"""Times the ways to call `step` from Python, as multiples of the call on packed NumPy arrays, and prints JSON.

With PyTorch installed it adds tensors, with and without gradients, beside a custom operator that computes nothing.
"""

import argparse
import importlib.util
import json
import random
import statistics
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import dynjit

CALLS = 100
ROUNDS = 21

Calls = dict[str, Callable[[], object]]


def numpy_calls(step: dynjit.Kernel, q: Any, v: Any, tau: Any) -> Calls:
    both = np.hstack([q, v])
    columns, own = (both[:, : q.shape[1]], both[:, q.shape[1] :]), (q.copy(), v.copy())
    return {
        "packed": partial(step, q, v, tau, 0.01),
        "slices": partial(step, *columns, tau, 0.01),
        "NumPy scalar": partial(step, q, v, tau, np.float32(0.01)),
        "one row": partial(step, q, v, tau[:1], 0.01),
        "list": partial(step, q, v, tau[0].tolist(), 0.01),
        "in place": partial(step, *own, tau, 0.0, out=own),
        "slices in place": partial(step, *columns, tau, 0.0, out=columns),
        "column-major": partial(step, *map(np.asfortranarray, (q, v, tau)), 0.01),
        "inputs by name": partial(step, q=q, v=v, tau=tau, dt=0.01),
        "method with an option": partial(step.model.step, q, v, tau, 0.01, integrator="semi_implicit_euler"),
    }


def torch_calls(step: dynjit.Kernel, *arrays: Any) -> Calls:
    import torch

    def empty(q: torch.Tensor, v: torch.Tensor, tau: torch.Tensor, dt: float) -> tuple[torch.Tensor, torch.Tensor]:
        return torch.empty_like(q), torch.empty_like(v)

    def there_and_back(function: Callable[..., Any]) -> object:
        return torch.autograd.grad(function(*recorded, 0.01), recorded, plain[:2])

    nothing = torch.library.custom_op("benchmark::nothing", empty, mutates_args=())
    nothing.register_autograd(lambda _, q_bar, v_bar: (*map(torch.empty_like, (q_bar, v_bar, v_bar)), None))
    torch.set_num_threads(1)  # Its idle threads would spin during the next call.
    plain, recorded = ([torch.tensor(x, requires_grad=wanted) for x in arrays] for wanted in (False, True))
    calls: Calls = {}
    for name, function in (("PyTorch", step), ("empty operator", nothing)):
        calls[name] = partial(function, *plain, 0.01)
        calls[f"{name}, recorded"] = partial(function, *recorded, 0.01)
        calls[f"{name}, with backward"] = partial(there_and_back, function)
    return calls


def seconds_of(call: Callable[[], object]) -> float:
    """The first run refills the caches that the call before emptied."""
    return timeit.repeat(call, timer=time.thread_time, number=CALLS, repeat=2)[1] / CALLS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robot", help="a URDF file")
    parser.add_argument("--floating-base", action="store_true")
    parser.add_argument("--batch", type=int, default=128)
    args = parser.parse_args()

    step = dynjit.load(args.robot, floating_base=args.floating_base, threads=1).kernel("step")
    q, v, tau, _ = step.random_inputs(args.batch, dtype="float32").values()
    calls = numpy_calls(step, q, v, tau)
    if importlib.util.find_spec("torch"):
        calls |= torch_calls(step, q, v, tau)
    # The calls take turns in a changing order, so that a busy machine slows them alike.
    rounds = [{name: seconds_of(calls[name]) for name in random.sample(list(calls), len(calls))} for _ in range(ROUNDS)]
    seconds = {name: statistics.median(times[name] for times in rounds) for name in calls}
    for name, taken in seconds.items():
        row = {"call": name, "us": round(taken * 1e6, 1), "ratio": round(taken / seconds["packed"], 2)}
        print(json.dumps(row))


if __name__ == "__main__":
    main()
