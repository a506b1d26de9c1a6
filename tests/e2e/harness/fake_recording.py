"""Writes made-up files of --record, by the layout in docs/recording.md."""

import gzip
import time
from collections import namedtuple
from urllib.parse import quote

from .pprof import message

# 2020-03-01 03:00:00 UTC
NIGHT = 1583031600
SECOND = 10**9

# `functions` are (name, file, line), innermost first; `notes` go into the mapping's comment.
Code = namedtuple("Code", "functions path notes", defaults=("/srv/shop", ()))


def at(seconds):
    return time.strftime("%FT%TZ", time.gmtime(NIGHT + seconds))


class Recorded:
    """One file. Times are seconds after NIGHT."""

    def __init__(self, host="web1", frequency=100, event="cpu-clock", version=1, more=()):
        """Each of `more` is the name of a further event that counts, and its own keys."""
        self._host, self._period, self._start = host, SECOND // frequency, None
        self._strings, self._mappings, self._locations, self._functions = {"": 0}, {}, {}, {}
        self._fields = []
        self._cycles = event == "cycles"
        self._types = [("samples", "count"), ("cpu", "nanoseconds")]
        self._types += [("cycles", "count")] * self._cycles
        self.note("#ktop", version=version, host=host, cpus=4, stacks="fp", cpu_wide=1)
        self.note("#event", name=event, weight=1 + self._cycles, weighs_time=int(not self._cycles),
                  generic=1, frequency=frequency)
        for name, keys in more:
            self.note("#event", name=name, samples=len(self._types), weight=len(self._types) + 1,
                      period=1, keys=keys)
            self._types += [(f"{name}_samples", "count"), (name, "count")]
        self._fields += [(1, self._pair(*kind)) for kind in self._types]
        self._fields += [(11, self._pair("cpu", "nanoseconds")), (12, self._period)]

    def _text(self, string):
        return self._strings.setdefault(string, len(self._strings))

    def _pair(self, first, second):
        return message((1, self._text(first)), (2, self._text(second)))

    def _id(self, table, key, field, describe):
        if key not in table:
            table[key] = len(table) + 1
            self._fields.append((field, message((1, table[key]), *describe(table[key]))))
        return table[key]

    def _mapping(self, code):
        def describe(id):
            if code.notes:
                self.note("#mapping", id=id, **dict(code.notes))
            return (5, self._text(code.path)), (7, 1)

        return self._id(self._mappings, code[1:], 3, describe)

    def _line(self, name, file, line):
        return message((1, self._id(self._functions, (name, file), 5, lambda _: (
            (2, self._text(name)), (4, self._text(file))))), (2, line))

    def _location(self, code):
        code = Code(((code, "", 0),)) if isinstance(code, str) else code
        return self._id(self._locations, code, 4, lambda _: (
            (2, self._mapping(code)), *((4, self._line(*line)) for line in code.functions)))

    def _label(self, key, value):
        key = self._text(key)
        if isinstance(value, str):
            return message((1, key), (2, self._text(value)))
        return message((1, key), (3, value) if value else (4, key))

    def note(self, word, **pairs):
        self._fields.append((13, self._text(word + "".join(
            f" {key}={quote(str(value), safe=',')}" for key, value in pairs.items() if value))))

    def second(self, start, length=1, **figures):
        start, length = NIGHT * SECOND + round(start * SECOND), round(length * SECOND)
        if self._start is None:
            self._start, self._taken = start, 0
        self._time = start // 10**6
        self.note("#slice", time=self._time, start=self._taken, length=length,
                  wall=(start + length) // 1000, **figures)
        self._taken += length
        return self

    def sample(self, count, *stack, event=0, **labels):
        """The stack is innermost first. A sample of cycles has a thousand of them."""
        values = [0] * len(self._types)
        if event:
            first = 2 * event + self._cycles
            values[first:first + 2] = count, count
            labels["event"] = event
        else:
            time_taken = count * self._period * labels.get("ticks", 1)
            values[:2 + self._cycles] = [count, time_taken, 1000 * count][:2 + self._cycles]
        labels = {"comm": "shop", "pid": 10, "tid": 10, "cpu": 0, **labels, "time": self._time}
        self._fields.append((2, message(*[(1, self._location(code)) for code in stack],
                                        *((2, value) for value in values),
                                        *((3, self._label(*pair)) for pair in labels.items()))))
        return self

    def seconds(self, start, count, samples, *stack, **labels):
        for second in range(count):
            self.second(start + second, busy=100, all=400).sample(samples, *stack, **labels)
        return self

    def write(self, folder, serial=1):
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(self._start // SECOND))
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{self._host}-{stamp}-{serial:06}.pb.gz"
        path.write_bytes(gzip.compress(message(
            *self._fields, (9, self._start), (10, self._taken),
            *((6, string) for string in self._strings)), 1, mtime=0))
        return path
