"""Writes the perf.data that hardware would have given for a real, position-dependent program."""

import os
import re
import struct
import subprocess

from .processes import needs_program

IP, TID, TIME, ADDR, CALLCHAIN, PERIOD, BRANCH_STACK, WEIGHT, DATA_SRC = (
    1 << bit for bit in (0, 1, 2, 3, 5, 8, 11, 14, 15))
ANY_BRANCH, USER_CALL_STACK = 1 << 3, 1 << 11 | 1
KERNEL, USER, MMAP_DATA = 1, 2, 1 << 13
PID = 4242
PAGE = 4096


def words(*values):
    return struct.pack(f"{len(values)}Q", *values)


def text(string):
    return string.encode().ljust(len(string) // 8 * 8 + 8, b"\0")


class Synthetic:
    """One process of `program`, sampled on cycles. `at` has the addresses of its symbols."""

    def __init__(self, program, fields, branch_kinds=0, frequency=0, pid=PID):
        self._pid = pid
        self._fields = IP | TID | TIME | PERIOD | fields
        self._branch_kinds = branch_kinds
        self._frequency = frequency
        self._silence = 0
        self._records = []
        listing = subprocess.check_output(["nm", "--defined-only", program], text=True)
        self.at = {name: int(address, 16)
                   for address, _, name in map(str.split, listing.splitlines())}
        self._add(3, USER, struct.pack("II", self._pid, self._pid) + text(program.name))
        headers = subprocess.check_output(["readelf", "-lW", program], text=True)
        for *numbers, flags in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) (\w+) (...)", headers):
            offset, start, in_file, size = (int(number, 16) for number in numbers)
            file_end, end = (-(-(start + n) // PAGE) * PAGE for n in (in_file, size))
            self.map(start & -PAGE, file_end, program, offset & -PAGE, "E" in flags)
            if end > file_end:
                self.map(file_end, end, "//anon")

    def _time(self):
        return 10**9 + 1000 * len(self._records) + self._silence

    def _add(self, kind, misc, body):
        if kind != 9:
            body += struct.pack("IIQ", self._pid, self._pid, self._time())
        self._records.append(struct.pack("IHH", kind, misc, 8 + len(body)) + body)

    def map(self, start, end, path, offset=0, code=False):
        status = None if isinstance(path, str) else path.stat()
        device, inode = (status.st_dev, status.st_ino) if status else (0, 0)
        self._add(10, USER | (0 if code else MMAP_DATA),
                  struct.pack("IIQQQIIQQII", self._pid, self._pid, start, end - start, offset,
                              os.major(device), os.minor(device), inode, 0, 5 if code else 3, 2) +
                  text(str(path)))

    def sample(self, ip, period=1000, address=0, chain=(), branches=(), latency=0, source=0):
        """A branch is (from, to, flags), the newest first."""
        parts = {
            IP: words(ip), TID: struct.pack("II", self._pid, self._pid), TIME: words(self._time()),
            ADDR: words(address), PERIOD: words(period), CALLCHAIN: words(len(chain), *chain),
            BRANCH_STACK: words(len(branches), *(word for one in branches for word in one)),
            WEIGHT: words(latency), DATA_SRC: words(source),
        }
        self._add(9, KERNEL if ip >> 63 else USER,
                  b"".join(part for field, part in parts.items() if self._fields & field))

    def wait(self, nanoseconds):
        self._silence += nanoseconds

    def end_round(self):
        """perf does so after each pass over its rings."""
        self._records.append(struct.pack("IHH", 68, 0, 8))

    def lose(self, count, seconds):
        self._silence += seconds * 10**9
        self._add(2, 0, words(0, count))

    def _attr(self):
        mmap, comm, mmap_data, sample_id_all, mmap2 = (1 << bit for bit in (8, 9, 17, 18, 23))
        freq = bool(self._frequency) << 10
        attr = struct.pack("IIQQQQQ24xQ", 0, 128, 0, self._frequency or 1000, self._fields, 0,
                           mmap | comm | mmap_data | sample_id_all | mmap2 | freq,
                           self._branch_kinds)
        return attr.ljust(128, b"\0")

    def as_pipe(self):
        """What perf record -o - has written after a few rounds. It does not end there."""
        attr = struct.pack("IHH", 64, 0, 8 + 128) + self._attr()
        end_of_round = struct.pack("IHH", 68, 0, 8)
        return b"PERFILE2" + words(16) + attr + b"".join(self._records) + 2 * end_of_round

    def write(self, path):
        attr = self._attr() + bytes(16)
        data = b"".join(self._records)
        header = b"PERFILE2" + words(104, len(attr), 104, len(attr), 104 + len(attr), len(data))
        path.write_bytes(header.ljust(104, b"\0") + attr + data)
        # The file's time dates its samples, and a program that is newer than those is not trusted.
        os.utime(path, (path.stat().st_mtime + 1,) * 2)
        return path


def perf_script(ktop, data, fields):
    needs_program("perf")
    return subprocess.check_output(["perf", "script", "-i", data, "-F", fields], env=ktop.env,
                                   stderr=subprocess.DEVNULL, text=True)
