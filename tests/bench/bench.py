"""Measures ktop beside its peers, in one run. docs/performance.md has the method.

usage: bench.py KTOP ENGINE [PART...]
"""

import importlib
import os
import sys

import chart
from loads import BUILD

# Each is MODULE.FUNCTION in parts/, which prints a table and may return bars for the chart.
PARTS = """
server.one_process
server.whole_machine

live.redis
live.others
live.start
live.memory

screen.idle

perf_data.files

debug_info.annotation
debug_info.inline
debug_info.probes

recorder.recording
recorder.service
folders.folders

events.tracepoints
events.waits
events.latency

crowds.why
crowds.metrics

runtimes.scripts
runtimes.vms

scale.scale
stacks.reports
stacks.keys
leaving.leaving
leaving.answers
page.page
engine.engine
""".split()


def main():
    if os.geteuid():
        sys.exit("the benchmark samples the whole system: run it as root")
    modules = {name: module for module, name in (part.split(".") for part in PARTS)}
    names = sys.argv[3:] or modules
    if not set(names) <= set(modules):
        sys.exit(f"the parts are: {' '.join(modules)}")
    BUILD.mkdir(parents=True, exist_ok=True)
    bars = []
    for name in names:
        bars += getattr(importlib.import_module(f"parts.{modules[name]}"), name)() or []
    if bars:
        (BUILD / "cost.svg").write_text(chart.draw(bars))


if __name__ == "__main__":
    main()
