"""The profilers of scripts: how to run each, and how to read its stacks."""

import contextlib
import re
import shutil
from collections import namedtuple

from loads import BUILD, QUIET
from measure import running

from harness.interpreters import judge_paths
from harness.reports import MARKS, Stack, Stacks

OUTPUT = BUILD / "stacks"
RATE = 1000

KTOP = "-g -F {rate} -p {pid} --duration {seconds} --format=folded -o {output}"
PY_SPY = "record -f raw -r {rate} -p {pid} -d {seconds} -o {output}"
AUSTIN = "-i {interval} -p {pid} -x {seconds} -o {output}"
RBSPY = ("record --silent -o collapsed -r {rate} -p {pid} -d {seconds} -f {output} "
         "--raw-file /dev/null")


class Sampler(namedtuple("Sampler", "language name program flags")):
    """The words of `name` after the first are flags too."""

    @contextlib.contextmanager
    def watching(self, pid, seconds):
        """The context ends when the profiler has."""
        flags = [flag.format(rate=RATE, interval=10**6 // RATE, pid=pid, seconds=seconds,
                             output=OUTPUT) for flag in self.flags.split()]
        OUTPUT.unlink(missing_ok=True)
        with running([self.program, *flags, *self.name.split()[1:]], **QUIET) as process:
            yield process
            process.wait()

    def stacks(self):
        """Of the last run, with only the workload's own frames. austin has a line a sample."""
        stacks = Stacks()
        for line in OUTPUT.read_text().splitlines():
            if line and not line.startswith("#"):
                frames = re.findall(r"(?<![<\w])(?<!in )(?:p\d+_\d+|main)\b|\[unknown]", line)
                mark = next((mark for mark in MARKS if mark in line), None)
                count = 1 if self.name == "austin" else int(line.rsplit(" ", 1)[1])
                stacks.append(Stack("", mark, tuple(frames), count))
        return stacks


def impossible(stacks):
    """The samples whose calls on a path never stood in that order."""
    on_a_path = stacks.where(lambda stack: any(frame[0] == "p" for frame in stack.frames))
    return judge_paths(on_a_path, "main").wrong.total


def installed(ktop):
    return [sampler for sampler in [
        Sampler("python", "ktop", ktop, KTOP),
        Sampler("python", "ktop --runtimes=off", ktop, KTOP),
        Sampler("python", "py-spy", "py-spy", PY_SPY),
        Sampler("python", "py-spy --nonblocking", "py-spy", PY_SPY),
        Sampler("python", "austin", "austin", AUSTIN),
        Sampler("ruby", "ktop", ktop, KTOP),
        Sampler("ruby", "rbspy", "rbspy", RBSPY),
        Sampler("ruby", "rbspy --nonblocking", "rbspy", RBSPY),
        *(Sampler(language, name, ktop, KTOP) for language in ("php", "perl")
          for name in ("ktop", "ktop --runtimes=off")),
    ] if shutil.which(sampler.program)]
