"""The tables that run.py writes, from made-up records."""

import json
import sys

from harness import ROOT, ProgramTest

GPU = {"name": "Made up", "architecture": "sm_90", "multiprocessors": 10, "emulated": False}
RATES = {"bytes": 1e12, "f32": 1e13}


def record(label, batch, graph_us, **more):
    cell = {"robot": "arm", "algorithm": "inverse_dynamics", "label": label, "batch": batch}
    return {**cell, "graph_us": graph_us, "wait_us": graph_us + 5, **more}


def comparison(batch, ours, theirs=None):
    about = {"bytes_per_sample": 100, "report": {"operations": 300}}
    records = [record("dynjit", batch, ours, **about), record("empty", batch, 1.0)]
    return records + ([record("GRiD", batch, theirs, version="GRiD 9")] if theirs else [])


class TablesTest(ProgramTest):
    def results(self, name, gpu=None, **stages):
        machine = {"version": "0.1", "driver": {"version": "13.0"}}
        setup = {"format": 1, "build": "b", "machine": machine, "gpu": {**GPU, "rates": RATES, **(gpu or {})}}
        jobs = {stage: [{"name": "job", "status": "passed", "result": records}] for stage, records in stages.items()}
        (self.folder / name).write_text(json.dumps(setup | jobs))
        return name

    def report(self, *words, **options):
        return self.execute(sys.executable, "-B", ROOT / "tools/gpu_bundle/run.py", "--report", *words, **options)

    def test_times_in_a_graph_are_judged_by_their_batch(self):
        records = comparison(65536, 10.0, 90.0) + comparison(16, 2.0, 2.0)
        records += comparison(256, 2.0, 1.0) + comparison(1024, 2.0, 7.0)
        text = self.report(self.results("a.json", timings=records)).stdout
        in_graph = [
            "| arm | ID | 16 | 2.00 | 2.00 | 1.00 | 1.00 ✓ | 0.0800 |",
            "| arm | ID | 256 | 2.00 | 1.00 | 1.00 | 0.500 | 1.28 |",
            "| arm | ID | 1,024 | 2.00 | 7.00 | 1.00 | 3.50 ✓ | 5.12 |",
            "| arm | ID | 65,536 | 10.0 | 90.0 | 1.00 | 9.00 ✗ | 65.5 ✓ |",
        ]
        self.assertIn("\n".join(in_graph), text)
        self.assertIn("| arm | ID | 1,024 | 7.00 | 12.0 | 6.00 | 1.71 |", text)
        self.assertIn("3 of 4 hold", text)
        self.assertIn("- arm ID at batch 65,536 in a graph, times GRiD: 9.00, against 10", text)

    def test_without_grid_no_target_against_it_holds(self):
        text = self.report(self.results("a.json", timings=comparison(1024, 2.0))).stdout
        self.assertIn("GRiD was not timed", text)
        self.assertNotIn("✓", text)

    def test_a_simulation_is_compared_with_mjx_where_that_was_timed(self):
        ours, theirs = (record(side, 1024, us, steps=20, error=1e-5) for side, us in (("dynjit", 507), ("MJX", 2043)))
        text = self.report(self.results("a.json", simulation=[ours, {**theirs, "version": "9"}])).stdout
        self.assertIn("| arm | 1,024 | 40.0 | 10.0 | 4.00 | 1e-05 | 1e-05 |", text)
        self.assertIn("MJX was not timed", self.report(self.results("a.json", simulation=[ours])).stdout)

    def test_each_stage_has_its_table_and_files_merge(self):
        forms = [("One warp", 1, 4.0), ("same", 8, 4.0), ("different", 8, 16.0)]
        fetch = [record(label, 1, us, kilobytes=64, fmas=8000, warps=warps) for label, warps, us in forms]
        turns = [record("repeated", 16, 3.0), record("large", 16, 40.0), record("in turn", 16, 47.0)]
        stalls = [record("", 1024, 0, stalls={"barrier": 2.0, "no_instruction": 3.0, "wait": 1.0})]
        sweeps = [record(f"S = {s}", 256, 64 / s, sweep="samples") for s in (8, 16)]
        sweeps += [record("Phases", 256, 5.0, sweep="tasks"), record("32", 1024, 6.0, sweep="blocks")]
        files = self.results("a.json", fetch=fetch, turns=turns), self.results("b.json", stalls=stalls, sweeps=sweeps)
        text = self.report(*files).stdout
        for row in (
            "| 64 | 2.00 | 16.0 | 4.00 |",
            "| arm | ID | 16 | 3.00 | 7.00 |",
            "| arm | ID | 1,024 | 3.00 | 2.00 | 6.00 |",
            "| S = 8 | S = 16 |\n| --- | --- | --: | --: | --: |\n| arm | ID | 256 | 8.00 | 4.00 |",
            "| Phases |\n| --- | --- | --: | --: |\n| arm | ID | 256 | 5.00 |",
            "| arm | ID | 1,024 | 6.00 |",
        ):
            self.assertIn(row, text)
        other = self.results("c.json", {"name": "Another"})
        self.assertIn("different builds or GPUs", self.report(files[0], other, code=1).stderr)
        self.assertIn("holds no results", self.report("absent.json", code=1).stderr)

    def test_a_page_gets_its_section_once_and_never_from_the_emulator(self):
        page = self.folder / "page.md"
        page.write_text("# Title\n")
        self.report(self.results("a.json", timings=comparison(16, 2.0)), "--into", page)
        page.write_text(page.read_text() + "\n## Later\n\nKept.\n")
        tables = self.report(self.results("a.json", timings=comparison(16, 3.0)), "--into", page).stdout
        wanted = f"# Title\n\n## On a GPU\n\n{tables}\n## Later\n\nKept.\n"
        self.assertEqual(page.read_text(), wanted)

        emulated = self.results("a.json", {"emulated": True}, timings=comparison(16, 4.0))
        self.assertIn("emulated driver", self.report(emulated, "--into", page, code=1).stderr)
        self.assertEqual(page.read_text(), wanted)
        self.assertNotIn("4.00", self.report(emulated).stdout)
