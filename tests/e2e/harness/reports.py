"""Parsers for the batch formats."""

import json
from collections import Counter, namedtuple

MARKS = ("[truncated]", "[broken]", "[partial]")

Stack = namedtuple("Stack", "comm mark frames count")


def parse_json(text):
    """One report a line. A last line that is still being written is left out."""
    return [json.loads(line) for line in text.split("\n")[:-1]]


class Profile:
    """The rows of several json reports, taken together. Keywords choose rows by sort key."""

    def __init__(self, reports):
        self.reports = reports

    def __repr__(self):
        samples = Counter()
        for row in self.rows():
            samples[tuple(row.get(key) for key in ("pid", "comm", "dso", "symbol"))] += \
                row["samples"]
        return f"Profile({samples.most_common(12)})"

    def rows(self, **where):
        return [row for report in self.reports for row in report["rows"]
                if all(row[key] == value for key, value in where.items())]

    def values(self, key, **where):
        return {row[key] for row in self.rows(**where)}

    def samples(self, **where):
        return sum(row["samples"] for row in self.rows(**where))

    def period(self, **where):
        return sum(row["period"] for row in self.rows(**where))

    def share(self, symbol, **where):
        """The symbol's percentage of the chosen rows."""
        assert self.period(**where), f"no samples with {where} in {self}"
        return 100 * self.period(symbol=symbol, **where) / self.period(**where)

    def total(self, member):
        """The sum of a member of the reports themselves, such as "lost"."""
        return sum(report[member] for report in self.reports)


class Stacks(list):
    """The lines of a folded report. Frames come outermost first; `mark` is None if complete."""

    @classmethod
    def parse(cls, text):
        stacks = cls()
        for line in text.splitlines():
            names, count = line.rsplit(" ", 1)
            comm, *frames = names.split(";")
            mark = frames.pop(0) if frames and frames[0] in MARKS else None
            stacks.append(Stack(comm, mark, tuple(frames), int(count)))
        return stacks

    @property
    def total(self):
        return sum(stack.count for stack in self)

    def where(self, condition):
        return Stacks(filter(condition, self))

    def ending_in(self, *frames):
        return self.where(lambda stack: stack.frames[-len(frames):] == frames)

    def through(self, frame):
        return self.where(lambda stack: frame in stack.frames)
