"""Kernels of straight-line FMAs, whose speed shows how a multiprocessor caches and fetches code."""

import struct
from dataclasses import dataclass
from pathlib import Path

from timing import Record

from survey.bundle import Bundle, raise_unless_done
from survey.probe import Side, call_probe

WARPS = 8  # Two for each scheduler.
CHAINS = 4  # An FMA's result takes four cycles, so one warp can issue in every cycle.
FMAS_IN_KILOBYTE = 64  # An instruction has 16 bytes.


def kilobyte_of_fmas(addend: int) -> str:
    """As one statement, which compiles far quicker than 64. The compiler cannot know that `one` is 1."""
    immediate = "0f" + struct.pack(">f", addend).hex()
    text = "".join(f"fma.rn.f32 %{i % CHAINS}, %{i % CHAINS}, %{CHAINS}, {immediate};" for i in range(FMAS_IN_KILOBYTE))
    chains = ", ".join(f'"+f"(x[{i}])' for i in range(CHAINS))
    return f'asm volatile("{text}" : {chains} : "f"(one));\n'


def counting_loop(passes: str, kilobytes: int, addend: int) -> str:
    """It leaves its number of FMAs in `count`. The addend makes each warp's code its own; powers of 2 stay exact."""
    total = " + ".join(f"x[{i}]" for i in range(CHAINS))
    body = kilobyte_of_fmas(addend) * kilobytes
    loop = f"#pragma unroll 1\nfor (int pass = 0; pass < {passes}; ++pass) {{\n{body}}}\n"
    return f"{loop}count = ({total}) * {1 / addend}f;\n"


def kernel_source(name: str, body: str) -> str:
    return f'extern "C" __global__ void {name}(float* counts, float one, int passes) {{\n{body}}}\n'


@dataclass(frozen=True)
class FmaCode:
    """In `same`, every warp runs all the code. In `different`, each runs an eighth of its own, eight times as often.

    `empty` does nothing.
    """

    kilobytes: int

    def source(self) -> str:
        start = f"float x[{CHAINS}] = {{}}, count = 0;\n"
        end = "counts[blockIdx.x * blockDim.x + threadIdx.x] = count;\n"
        cases = "".join(
            f"case {warp}:\n{counting_loop(f'{WARPS} * passes', self.kilobytes // WARPS, 2**warp)}break;\n"
            for warp in range(WARPS)
        )
        return (
            kernel_source("same", start + counting_loop("passes", self.kilobytes, 1) + end)
            + kernel_source("different", f"{start}switch (threadIdx.x / 32) {{\n{cases}}}\n{end}")
            + kernel_source("empty", "")
        )

    def stem(self, bundle: Bundle) -> Path:
        return bundle.compiled / f"fma-{self.kilobytes}-{bundle.architecture}"

    def compile(self, bundle: Bundle) -> Record:
        files = {kind: f"{self.stem(bundle)}.{kind}" for kind in ("cubin", "ptx")}
        if not Path(files["ptx"]).exists():
            request = {"source": self.source(), "architecture": int(bundle.architecture.removeprefix("sm_")), **files}
            status, _, errors = call_probe(bundle, request)
            raise_unless_done(status, errors[-2000:])
        return files

    def side(self, bundle: Bundle, label: str, entry: str, warps: int = 1, passes: int = 1) -> Side:
        """A block for each multiprocessor, or a single one of the empty kernel."""
        image = self.compile(bundle)["ptx" if bundle.emulated else "cubin"]
        request = {"kind": "fma", "image": image, "entry": entry, "threads": 32 * warps, "passes": passes}
        if entry == "empty":
            return Side(label, {**request, "blocks": 1})
        fmas = self.kilobytes * FMAS_IN_KILOBYTE * passes
        about = {"kilobytes": self.kilobytes, "warps": warps, "fmas": fmas}
        return Side(label, {**request, "blocks": bundle.gpu["multiprocessors"], "fmas": fmas}, about)


SMALLEST = FmaCode(WARPS)
