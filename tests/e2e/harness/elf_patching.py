"""Changes to a 64-bit ELF file that no tool would make, and a cap to try them under."""

import struct

FIELDS = {"name": (0, "<I"), "type": (4, "<I"), "flags": (8, "<Q"), "offset": (24, "<Q"),
          "size": (32, "<Q"), "link": (40, "<I")}
SHF_COMPRESSED = 0x800


def is_sanitized(ktop):
    return b"san_init" in ktop.path.read_bytes()


def capped(ktop, megabytes=400):
    """For `under`. A sanitizer's shadow memory fits under no cap."""
    return () if is_sanitized(ktop) else ("prlimit", f"--data={megabytes << 20}", "--cpu=10")


def peak_megabytes(run):
    with open(f"/proc/{run.pid}/status") as status:
        return int(status.read().split("VmHWM:")[1].split()[0]) >> 10


class Elf:
    def __init__(self, path):
        self.data = bytearray(path.read_bytes())
        self.table, = struct.unpack_from("<Q", self.data, 40)
        count, names = struct.unpack_from("<HH", self.data, 60)
        self.headers = {index: self.table + 64 * index for index in range(count)}
        strings = self.read(names)
        for index in range(count):
            name = strings[self.get(index, "name"):].split(b"\0")[0].decode()
            self.headers[name] = self.headers[index]

    def get(self, section, field):
        at, form = FIELDS[field]
        return struct.unpack_from(form, self.data, self.headers[section] + at)[0]

    def set(self, section, **fields):
        for field, value in fields.items():
            at, form = FIELDS[field]
            struct.pack_into(form, self.data, self.headers[section] + at, value)

    def span(self, section):
        start = self.get(section, "offset")
        return start, start + self.get(section, "size")

    def read(self, section):
        return bytes(self.data[slice(*self.span(section))])

    def replace(self, section, contents, **fields):
        self.data += bytes(-len(self.data) % 8)
        self.set(section, offset=len(self.data), size=len(contents), **fields)
        self.data += contents

    def rename(self, section, name):
        names = self.read(".shstrtab")
        self.replace(".shstrtab", names + name.encode() + b"\0")
        self.set(section, name=len(names))

    def rename_symbols(self, names):
        """`names` has the new name for each old one, as bytes."""
        symbols, strings = bytearray(self.read(".symtab")), self.read(".strtab")
        for at in range(0, len(symbols), 24):
            old = strings[struct.unpack_from("<I", symbols, at)[0]:].split(b"\0", 1)[0]
            if old in names:
                struct.pack_into("<I", symbols, at, len(strings))
                strings += names[old] + b"\0"
        self.replace(".symtab", symbols)
        self.replace(".strtab", strings)

    def write(self, path, size=None):
        """With a size, the rest is a hole."""
        with open(path, "wb") as file:
            file.write(self.data)
            file.truncate(size)
        path.chmod(0o755)
        return path
