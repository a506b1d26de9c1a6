"""Runs fuzz targets, and prints what each achieved. Usage: run.py BUILD SECONDS JOBS TARGET..."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import seeds

LIMITS = ["-timeout=20", "-rss_limit_mb=2048", "-malloc_limit_mb=512"]
LONGEST_INPUT = {"dwarf": 32768, "interpreters": 131072, "vms": 524288}
ROW = "{:<11}{:>7}{:>7}{:>12}{:>7}{:>8}  {}"


def prepare(home, target):
    """The corpus stays from run to run, and so do findings."""
    shutil.rmtree(home / "folder", ignore_errors=True)
    for name in "folder", "corpus":
        (home / name).mkdir(parents=True, exist_ok=True)
    make, sources = seeds.TARGETS[target]
    for number, seed in enumerate(make(home / "folder")):
        (home / "corpus" / f"seed-{number}").write_bytes(seed)
    (home / "words").write_text("".join(f"{word}\n" for word in seeds.words(sources)))


def last(pattern, log):
    return (re.findall(pattern, log) or ["-"])[-1]


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def stop_after(pid, seconds):
    """libFuzzer's own limit is by the clock, which buys little on a busy machine."""
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if cpu_seconds(pid) >= seconds:
            os.kill(pid, signal.SIGUSR1)
        time.sleep(0.5)


def run(build, seconds, target):
    home = build / "runs" / target
    prepare(home, target)
    env = {"G_SLICE": "always-malloc", "UBSAN_OPTIONS": "print_stacktrace=1", **os.environ,
           "FUZZ_FOLDER": str(home / "folder"), "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
    start = time.monotonic()
    with open(home / "log", "w") as log:
        fuzzer = subprocess.Popen(
            [build / "tests/fuzz" / target, *LIMITS, "-dict=words", "-close_fd_mask=3",
             f"-max_len={LONGEST_INPUT.get(target, 8192)}", "-print_final_stats=1", "corpus"],
            cwd=home, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    stop_after(fuzzer.pid, int(seconds))
    _, status, usage = os.wait4(fuzzer.pid, 0)
    log = (home / "log").read_text(errors="replace")
    wall, cpu = time.monotonic() - start, usage.ru_utime + usage.ru_stime
    print(ROW.format(target, round(wall), round(cpu),
                     last(r"number_of_executed_units: (\d+)", log), last(r" cov: (\d+)", log),
                     last(r" corp: (\d+)", log), f"FAILED: see {home}/log" if status else "ok"),
          flush=True)
    return status


def main(build, seconds, jobs, *targets):
    print(ROW.format("target", "wall s", "CPU s", "executions", "edges", "corpus", ""), flush=True)
    with ThreadPoolExecutor(int(jobs)) as pool:
        return any([*pool.map(lambda name: run(Path(build).resolve(), seconds, name), targets)])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
