"""Lays out a perf.data record by record, for forms that this machine's perf cannot record."""

import os
import re
import struct
import subprocess

from .fake_perf_data import IP, KERNEL, PERIOD, PID, TID, TIME, USER, text, words

READ, RAW, REGS_USER, STACK_USER, IDENTIFIER = (1 << bit for bit in (4, 10, 12, 13, 16))
INHERIT = 1 << 1
FREQUENCY, SAMPLE_ID_ALL, NO_USER_CHAIN, DEFER_CHAIN = (1 << bit for bit in (10, 18, 22, 38))
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = (2**64 - n for n in (128, 512, 640))
RELEASE, ARCH, EVENT_NAMES, RING_FILES = 4, 6, 12, 24


def counted(string):
    return struct.pack("I", len(text(string))) + text(string)


def chain(*entries):
    return words(len(entries), *entries)


def symbols_of(program):
    listing = subprocess.check_output(["readelf", "-sW", program], text=True)
    return {name: int(address, 16)
            for address, name in re.findall(r": (\w+) +\w+ FUNC .* (\S+)$", listing, re.M)}


class Writer:
    """Each method that makes a record takes the next millisecond, and adds it to `records`."""

    def __init__(self, arch=None):
        self.records = []
        self.time = 10**9
        self.features = {RELEASE: counted("1.2.3"), ARCH: counted(arch or os.uname().machine)}
        self._events = []

    def event(self, name, kind=0, config=0, fields=0, flags=0, registers=0, rate=1000, counts=0):
        """Returns its id."""
        attr = struct.pack("IIQQQQQ32xQ", kind, 128, config, rate,
                           IDENTIFIER | IP | TID | TIME | PERIOD | fields, counts,
                           FREQUENCY | SAMPLE_ID_ALL | flags, registers)
        self._events.append((name, attr.ljust(128, b"\0")))
        return len(self._events)

    def _add(self, kind, misc, body):
        self.records.append(struct.pack("IHH", kind, misc, 8 + len(body)) + body)
        self.time += 10**6

    def sideband(self, kind, body, misc=USER, tid=PID):
        self._add(kind, misc, body + struct.pack("IIQQ", PID, tid, self.time, 1))

    def run(self, program, path=None):
        """Maps a position-dependent program, with no build id and another machine's inode."""
        self.sideband(3, struct.pack("II", PID, PID) + text("app"))
        headers = subprocess.check_output(["readelf", "-lW", program], text=True)
        for numbers in re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", headers):
            offset, start, size = (int(number, 16) for number in numbers)
            self.sideband(10, struct.pack("IIQQQIIQQII", PID, PID, start, size, offset, 8, 1, 77,
                                          0, 5, 2) + text(path or str(program)))

    def map_kernel(self, start, size, path="[kernel.kallsyms]_text"):
        self.sideband(1, struct.pack("iIQQQ", -1, 0, start, size, start) + text(path), KERNEL)

    def thread(self, tid):
        self.sideband(7, struct.pack("IIIIQ", PID, PID, tid, PID, self.time))

    def exit(self, tid=PID):
        self.sideband(4, struct.pack("IIIIQ", PID, 1, tid, 1, self.time))

    def sample(self, event, ip, rest=b"", period=1000, time=None, task=(PID, PID)):
        self._add(9, KERNEL if ip >> 63 else USER,
                  struct.pack("QQIIQQ", event, ip, *task, time or self.time, period) + rest)

    def aux_trace(self):
        self._add(71, 0, words(16, 0, 0, 0, 0))
        self.records.append(bytes(16))

    def end_round(self):
        self._add(68, 0, b"")

    def write(self, path):
        ids = words(*range(1, len(self._events) + 1))
        attrs = b"".join(attr + words(104 + 8 * i, 8) for i, (_, attr) in enumerate(self._events))
        data = b"".join(self.records)
        names = b"".join(attr + struct.pack("I", 1) + counted(name) + words(i + 1)
                         for i, (name, attr) in enumerate(self._events))
        features = {**self.features, EVENT_NAMES: struct.pack("II", len(self._events), 128) + names}
        start = 104 + len(ids) + len(attrs)
        table, sections = b"", b""
        for _, section in sorted(features.items()):
            table += words(start + len(data) + 16 * len(features) + len(sections), len(section))
            sections += section
        header = b"PERFILE2" + words(104, 144, 104 + len(ids), len(attrs), start, len(data), 0, 0,
                                     sum(1 << bit for bit in features), 0, 0, 0)
        path.write_bytes(header + ids + attrs + data + table + sections)
        return path
