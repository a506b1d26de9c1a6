"""Runs the real binary, apart from the configuration of the machine and its user."""

import os
import signal
import tempfile
from pathlib import Path

from .processes import PATIENCE, wait_until
from .reports import Profile, Stacks, parse_json
from .sanitizer import sanitizer_env

EVERY_ROW = ("--format=json", "-E", "0")
STOPPED = 128 + signal.SIGTERM  # the status of a run that had to stop the command it profiled


class Run:
    """One ktop process. Its streams go to files, so they can be read while it runs."""

    def __init__(self, process, folder):
        self.process = process
        self.pid = process.pid
        self._folder = folder

    @property
    def stdout(self):
        return (self._folder / "stdout").read_text(errors="replace")

    @property
    def stderr(self):
        return (self._folder / "stderr").read_text(errors="replace")

    @property
    def status(self):
        return self.process.poll()

    @property
    def profile(self):
        return Profile(parse_json(self.stdout))

    def wait(self, status=0):
        """Waits for the end and checks the exit status, unless that is None."""
        self.process.wait(PATIENCE)
        assert status in (None, self.status), f"exit status {self.status}: {self.stderr}"
        return self

    def stop(self, number=signal.SIGINT, status=0):
        self.process.send_signal(number)
        return self.wait(status)

    def abandon(self):
        """Signals until it gives up, as signals that come close together count as one."""
        wait_until(lambda: self.process.send_signal(signal.SIGINT) or self.status is not None,
                   "ktop to give up")
        return self.wait(1)

    def until(self, condition, what):
        """Waits for condition(), which must come true before ktop ends."""
        def holds():
            status = self.status
            value = condition()
            assert value or status is None, f"exit status {status} before {what}: {self.stderr}"
            return value

        wait_until(holds, what)
        return self

    def until_samples(self, count, **where):
        return self.until(lambda: self.profile.samples(**where) >= count,
                          f"{count} samples with {where}")


class Ktop:
    """`home` is an empty HOME, and the working directory. `config` is the only config file."""

    def __init__(self, path, home, children):
        self.path = path
        self.home = home
        self.config = home / "config"
        self.config.touch()
        self.config.chmod(0o644)
        self.env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(home),
                    "TMPDIR": str(home), "PERF_CONFIG": str(self.config),
                    **sanitizer_env(Path(path).parent / "reports")}
        self._children = children

    def start(self, *args, env=None, under=(), **options):
        """`env` adds variables, or with None removes them. Options are those of Children.start."""
        folder = Path(tempfile.mkdtemp(dir=self.home, prefix="run-"))
        env = {name: str(value) for name, value in {**self.env, **(env or {})}.items()
               if value is not None}
        with open(folder / "stdout", "w") as stdout, open(folder / "stderr", "w") as stderr:
            options = {"stdout": stdout, "stderr": stderr, "cwd": self.home, **options}
            return Run(self._children.start([*under, self.path, *args], env=env, **options), folder)

    def run(self, *args, status=0, **options):
        return self.start(*args, **options).wait(status)

    def watch(self, *args, **options):
        """Starts quick json reports of every row, and returns once ktop is sampling."""
        run = self.start(*EVERY_ROW, "-d", "0.1", *args, **options)
        return run.until(lambda: "\n" in run.stdout, "the first report")

    def sample(self, *args, count, where=None, **options):
        """The profile of a run that is stopped once it has so many samples in the chosen rows."""
        return self.watch(*args, **options).until_samples(count, **(where or {})).stop().profile

    def follow(self, workload, *args, **options):
        """The profile of a waiting workload, from its go to its end."""
        run = self.watch("-p", workload.pid, *args, **options)
        workload.go()
        return run.wait().profile

    def report(self, *args, **options):
        """The report of a run that ends by itself, without the output of its command."""
        with tempfile.NamedTemporaryFile("r", dir=self.home, errors="replace") as output:
            if user := options.get("user"):
                os.chown(output.name, user.pw_uid, user.pw_gid)
            self.run("-o", output.name, *args, **options)
            return Path(output.name).read_text(errors="replace")

    def profile(self, *args, **options):
        return Profile(parse_json(self.report(*EVERY_ROW, *args, **options)))

    def stacks(self, *args, **options):
        return Stacks.parse(self.report("--format=folded", *args, **options))
