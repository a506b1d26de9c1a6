"""From a `perf.data` with stack dumps to a report, beside `perf report` and samply."""

import json
import shutil
import subprocess
from statistics import median

import loads
from common import KTOP, RATE, ROUNDS, STACKS, row, table
from loads import BUILD
from measure import cpu_to_finish


def file_case(name, *target):
    data = BUILD / "perf.data"
    subprocess.run(["perf", "record", "-q", "-N", "-m", "4M", "-F", str(RATE), *STACKS["dwarf"],
                    "-o", data, *target], check=True)
    report = subprocess.run([KTOP, "--input", data, "--format=json"], capture_output=True).stdout
    samples = json.loads(report)["samples"]
    tools = {"ktop": [KTOP, "--input", data, "-E", 0],
             "libunwind": [KTOP, "--input", data, "-E", 0, "--unwinder=libunwind"],
             "perf report": ["perf", "report", "--stdio", "--no-inline", "-i", data]}
    if shutil.which("samply"):
        tools["samply"] = ["samply", "import", "--save-only", "-o", BUILD / "samply.json", data]
    cost = {tool: 1e6 * median(cpu_to_finish(argv) for _ in range(ROUNDS)) / samples
            for tool, argv in tools.items()}
    data.unlink()
    row(name, str(samples), f"{cost['ktop']:.1f}",
        *(f"{cost[tool]:.1f} ({cost[tool] / cost['ktop']:.1f}x)" if tool in cost else "absent"
          for tool in ("libunwind", "perf report", "samply")))
    return f"file: {name}, dwarf", cost["ktop"], cost["perf report"]


def files():
    table("A DWARF perf.data to a report: µs a sample, start-up included", "Load", "Samples",
          "ktop", "--unwinder=libunwind", "perf report", "samply import")
    with loads.redis() as load:
        bars = [file_case("redis", *load.target, "sleep", "20")]
    bars.append(file_case("compile", "--", *loads.COMPILE))
    with loads.maze() as load:
        return [*bars, file_case("maze", *load.target, "sleep", "5")]
