"""Scripts, Java and node, beside their own profilers."""

import shutil
import time
from statistics import median

import loads
import samplers
from common import KTOP, ROUNDS, WARM_UP, WINDOW, row, table, time_to_name
from measure import cpu_seconds, megabytes


def script_once(sampler):
    seconds = WARM_UP + WINDOW + 1
    with loads.paths(sampler.language) as load, sampler.watching(load.pid, seconds) as process:
        time.sleep(WARM_UP)
        cpu = cpu_seconds(process.pid)
        time.sleep(WINDOW)
        spent = (cpu_seconds(process.pid) - cpu) / WINDOW
    stacks = sampler.stacks()
    cost = 1e6 * spent * seconds / stacks.total
    wrong = 100 * samplers.impossible(stacks) / stacks.total
    with loads.deep(sampler.language) as (load, pauses), sampler.watching(load.pid, 3):
        pauses()
        longest_first = sorted(pauses(), reverse=True)
    # Each sample of that second made at most one pause, and other pauses are few or short.
    samples = sampler.stacks().total // 3
    pause = median(longest_first[:samples]) if len(longest_first) >= samples else \
        sum(longest_first) / samples  # a profiler that is behind joins several
    return cost, pause / 1e3, wrong


def scripts():
    table("Scripts, 30 frames deep", "Language", "Profiler", "Its µs a sample",
          "µs that the script stands", "Impossible stacks %")
    for sampler in samplers.installed(KTOP):
        rounds = [script_once(sampler) for _ in range(ROUNDS)]
        row(sampler.language, f"`{sampler.name}`",
            *(f"{median(figures):.1f}" for figures in zip(*rounds)))


def vm_once(language, churn):
    sampler = samplers.Sampler(language, "ktop", KTOP, samplers.KTOP)
    with loads.vm_paths(language, churn) as load:
        first_name = time_to_name([KTOP, *load.target], f"[{language}]".encode())
        with sampler.watching(load.pid, WARM_UP + WINDOW + 1) as process:
            time.sleep(WARM_UP)
            cpu, sampled = cpu_seconds(process.pid), load.cpu()
            time.sleep(WINDOW)
            spent, sampled = cpu_seconds(process.pid) - cpu, load.cpu() - sampled
            peak = megabytes(process.pid, "VmHWM")
    stacks = sampler.stacks()
    whole = stacks.where(lambda stack: not stack.mark and "[unknown]" not in stack.frames)
    return (first_name, 1e6 * spent / (sampled * samplers.RATE), peak,
            100 * whole.total / stacks.total, 100 * samplers.impossible(stacks) / stacks.total)


def vms():
    table("Java and node, with -g", "Runtime", "Code", "Seconds to the first name", "µs a sample",
          "Peak MB", "Whole and named %", "Impossible stacks %")
    for language in filter(shutil.which, ("java", "node")):
        for churn in False, True:
            rounds = [vm_once(language, churn) for _ in range(ROUNDS)]
            row(language, "replaced" if churn else "steady",
                *(f"{median(figures):.{digits}f}"
                  for figures, digits in zip(zip(*rounds), (2, 1, 0, 1, 1))))
