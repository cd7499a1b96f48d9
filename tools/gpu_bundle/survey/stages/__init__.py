"""The stages, in the order in which they run. Their limits add up to 25 minutes."""

from survey.jobs import Stage
from survey.stages import checks, fetch, sanitizer, simulation, stalls, sweeps, timings, tunings, turns, waves

STAGES = {
    "checks": Stage(checks.jobs, 360, side_by_side=True, is_check=True, tables=waves.tables),
    "sanitizer": Stage(sanitizer.jobs, 90, side_by_side=True, is_check=True),
    "compiles": Stage(timings.compile_jobs, 30, side_by_side=True),
    "timings": Stage(timings.jobs, 270, tables=timings.tables),
    "simulation": Stage(simulation.jobs, 300, tables=simulation.tables),
    "fetch": Stage(fetch.jobs, 30, tables=fetch.tables),
    "turns": Stage(turns.jobs, 45, tables=turns.tables),
    "stalls": Stage(stalls.jobs, 75, tables=stalls.tables),
    "sweeps": Stage(sweeps.jobs, 180, tables=sweeps.tables),
    "tunings": Stage(tunings.jobs, 120),
}
