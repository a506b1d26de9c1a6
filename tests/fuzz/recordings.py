"""Made-up perf_event records of every kind, as a ring holds them and as perf.data does."""

import struct
import subprocess

from harness.fake_perf_data import text, words

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW_DATA, BRANCHES, REGISTERS,
 STACK, WEIGHT, SOURCE, IDENTIFIER) = (1 << bit for bit in range(17))
CGROUP = 1 << 21
PLAIN = IP | TID | TIME | CPU | PERIOD | IDENTIFIER
PID, CODE, KERNEL = 1 << 23, 0x400000, 0xffffffff81000000
TASK = struct.pack("II", PID, PID)

FIELDS = [("unsigned short common_type", 0, 2), ("short tilt", 8, 2), ("u16 marks", 10, 2),
          ("pid_t pid", 12, 4), ("char label[8]", 16, 8), ("__data_loc char[] note", 24, 4),
          ("u32 count", 28, 4), ("unsigned long call_site", 32, 8), ("u32 sizes[2]", 40, 8)]
RAW = struct.pack("QhHi8sIIQII12s", 7, -3, 5, 77, b"box", 8 << 16 | 48, 2, KERNEL, 10, 255, b"cup")
STATEMENTS = [
    '"tilt=%d label=%s note=%s site=%pS", REC->tilt, REC->label, __get_str(note), REC->call_site',
    '"%s %s", __print_flags(REC->marks, "|", { 1, "A" }, { 4, "C" }), '
    '__print_symbolic(REC->count, { 2, "two" })',
    '"%*d %08lx %s", REC->count, REC->pid / REC->tilt, (unsigned long)REC->sizes[1] << 2, '
    'REC->marks & 1 ? "odd" : ""',
    '"%s %s %pI4 %pM %.*s", __print_hex(REC->label, REC->count), __print_array(REC->sizes, 2, 4), '
    'REC->label, REC->label, REC->count, REC->label',
]


def format_of(statement):
    fields = "".join(f"\tfield:{name};\toffset:{offset};\tsize:{size};\tsigned:{int(size < 4)};\n"
                     for name, offset, size in FIELDS)
    return f"name: parcel\nID: 7\nformat:\n{fields}\nprint fmt: {statement}\n".encode()


def record(kind, misc, body):
    return struct.pack("IHH", kind, misc, 8 + len(body)) + body


class Event:
    def __init__(self, kind, config, fields, branch_kinds=0):
        self.fields, self.time, self.traced = PLAIN | fields, 10**9, kind == 2
        bits = sum(1 << bit for bit in (8, 9, 13, 17, 18, 23, 26, 34))
        self.attr = struct.pack("IIQQQQQ24xQQI36x", kind, 128, config, 1000, self.fields, 0, bits,
                                branch_kinds, 0xff0fff, 32)

    def message(self, kind, misc, body):
        self.time += 10**8
        return record(kind, misc, body + TASK + words(self.time, 0, 1))

    def sample(self, ip):
        self.time += 10**8
        chain = [2**64 - 128, KERNEL + 8, 2**64 - 512, ip, CODE + 64]
        parts = [(IDENTIFIER, words(1)), (IP, words(ip)), (TID, TASK), (TIME, words(self.time)),
                 (ADDR, words(CODE + 0x2000)), (CPU, words(1)), (PERIOD, words(1000)),
                 (READ, words(5)), (CALLCHAIN, words(len(chain), *chain)),
                 (RAW_DATA, struct.pack("I", len(RAW)) + RAW),
                 (BRANCHES, words(2, ip, CODE, 1, CODE + 8, ip, 2)),
                 (REGISTERS, words(2, *[ip] * 20)), (STACK, words(32, ip, ip, ip, ip, 24)),
                 (WEIGHT, words(30)), (SOURCE, words(0x68100142)), (CGROUP, words(5))]
        return record(9, 1 if ip >> 63 else 2,
                      b"".join(part for field, part in parts if self.fields & field))

    def mmap(self, start, path, misc=2, task=TASK):
        return self.message(10, misc, task + words(start, 0x1000, 0, 20, 2, 3, 5) + text(path))

    def records(self):
        child = struct.pack("4IQ", PID + 1, PID, PID + 1, PID, 0)
        return b"".join([
            self.message(3, 0x2000, TASK + text("shop")), self.mmap(CODE, "/nowhere/shop", 0x4002),
            self.mmap(CODE + 0x1000, "//anon"), self.mmap(CODE + 0x2000, "[heap]", 0x2002),
            self.mmap(KERNEL, "[kernel.kallsyms]_text", 1, struct.pack("ii", -1, 0)),
            self.message(19, 0, words(5) + text("/a.slice")), self.sample(CODE + 8),
            self.message(17, 0, words(KERNEL + 2**30, 64 | 1 << 32) + text("bpf_prog")),
            self.message(7, 0, child), self.sample(KERNEL + 8), self.message(14, 0x2000, b""),
            self.message(2, 0, words(1, 3)), self.message(13, 0, words(2)),
            self.message(5, 0, words(0, 1, 1)), self.message(6, 0, words(0, 1, 1)),
            self.message(4, 0, child), self.sample(CODE + 0x1008)])


def events():
    return [Event(1, 0, 0), Event(1, 0, CALLCHAIN | READ | CGROUP),
            Event(0, 0, CALLCHAIN | REGISTERS | STACK), Event(2, 7, RAW_DATA | CALLCHAIN),
            Event(0, 0, BRANCHES, 1 << 3), Event(0, 0, BRANCHES | CALLCHAIN, 1 << 11 | 1),
            Event(4, 0x1cd, ADDR | WEIGHT | SOURCE)]


def rings(_):
    return [event.attr[:112] + event.records() for event in events()]


def features(event):
    def string(value):
        return struct.pack("I", len(text(value))) + text(value)

    parcel = format_of(STATEMENTS[0])
    tracing = (b"\x17\x08\x44tracing0.6\0" + bytes(6) + (b"h\0" + words(0)) * 2 +
               struct.pack("II", 0, 1) + b"post\0" + struct.pack("=IQ", 1, len(parcel)) + parcel)
    return {**({1: tracing.ljust(-len(tracing) // 8 * -8, b"\0")} if event.traced else {}),
            2: record(67, 2, bytes(4) + bytes(range(24)) + text("/nowhere/shop")),
            3: string("web1"), 4: string("6.1.0"), 7: struct.pack("II", 4, 4),
            12: struct.pack("III", 1, 0, 0) + string("post:parcel" if event.traced else "cycles"),
            21: words(10**9, 3 * 10**9), 29: words(1, 10**18, 10**9)}


def file_form(event):
    data, sections = event.records() + record(68, 0, b""), features(event)
    start = 104 + 144 + 8
    place, index = start + len(data) + 16 * len(sections), b""
    for section in sections.values():
        index += words(place, len(section))
        place += len(section)
    return (b"PERFILE2" + words(104, 144, 104, 144, start, len(data), 0, 0,
                                sum(1 << bit for bit in sections), 0, 0, 0) +
            event.attr + words(start - 8, 8, 1) + data + index + b"".join(sections.values()))


def pipe_form(event, other, packed):
    data, sections = event.records() + other.sample(CODE), features(event)
    tracing = sections.pop(1, b"")
    if packed:
        data = record(81, 0, subprocess.check_output(["zstd", "-qc"], input=data))
    return (b"PERFILE2" + words(16) + record(64, 0, event.attr + words(1)) +
            record(64, 0, other.attr + words(2)) +
            b"".join(record(80, 0, words(bit) + body) for bit, body in sections.items()) +
            record(66, 0, words(len(tracing))) + tracing + data)


def files(_):
    """A file's size chooses the flags that it is read with."""
    for padding in range(5):
        for event in events():
            yield file_form(event) + bytes(padding)
    for number, event in enumerate(events()):
        yield pipe_form(event, Event(1, 2, 0), packed=number == 1)
