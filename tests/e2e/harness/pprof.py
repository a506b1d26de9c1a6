"""Reads and writes profile.proto, and runs `go tool pprof`."""

import gzip
import subprocess
from collections import defaultdict, namedtuple
from urllib.parse import unquote

from .processes import PATIENCE, needs_program

Mapping = namedtuple("Mapping", "id start limit offset path build_id")
Frame = namedtuple("Frame", "name file line inlined address mapping")


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Each field is (number, value), where the value is a number, a text or bytes."""
    def encode(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        value = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(value)) + value

    return b"".join(encode(*field) for field in fields)


def read_varint(data, at):
    number = shift = 0
    while data[at] & 128:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return number | data[at] << shift, at + 1


class Fields:
    def __init__(self, data):
        self.all = defaultdict(list)
        at = 0
        while at < len(data):
            key, at = read_varint(data, at)
            value, at = read_varint(data, at)
            if key & 7 == 2:
                value, at = data[at:at + value], at + value
            self.all[key >> 3].append(value)
        assert at == len(data), "the message is cut short"

    def __getitem__(self, number):
        return (self.all[number] or [0])[-1]

    def messages(self, number):
        return [Fields(data) for data in self.all[number]]

    def numbers(self, number):
        found = []
        for value in self.all[number]:
            data, at = varint(value) if isinstance(value, int) else value, 0
            while at < len(data):
                one, at = read_varint(data, at)
                found.append(one)
        return found


class Sample(namedtuple("Sample", "frames values labels")):
    """`frames` come innermost first, and `values` by the name of their type."""

    @property
    def names(self):
        return [frame.name for frame in self.frames]


class Pprof:
    """A gzipped profile. Its strings must be UTF-8."""

    def __init__(self, data):
        top = Fields(gzip.decompress(data))
        text = self._strings = [string.decode() for string in top.all[6]]
        assert text[0] == "" and len(top.all[9]) <= 1
        self.types = [(text[kind[1]], text[kind[2]]) for kind in top.messages(1)]
        self.period_type, = [(text[kind[1]], text[kind[2]]) for kind in top.messages(11)] or [None]
        self.time, self.duration, self.period = top[9], top[10], top[12]
        self.default_type = text[top[14]]
        self.comments = [text[index] for index in top.numbers(13)]
        self.mappings = {one[1]: Mapping(one[1], one[2], one[3], one[4], text[one[5]], text[one[6]])
                         for one in top.messages(3)}
        self._functions = {one[1]: (text[one[2]], text[one[4]]) for one in top.messages(5)}
        self._locations = {one[1]: self._frames_of(one) for one in top.messages(4)}
        self.samples = [self._sample_of(one) for one in top.messages(2)]

    @classmethod
    def read(cls, path):
        return cls(path.read_bytes())

    def _frames_of(self, location):
        lines = location.messages(4)
        return [Frame(*self._functions[line[1]], line[2], line is not lines[-1], location[3],
                      self.mappings.get(location[2])) for line in lines]

    def _sample_of(self, sample):
        text = self._strings
        return Sample([frame for id in sample.numbers(1) for frame in self._locations[id]],
                      dict(zip((name for name, _ in self.types), sample.numbers(2), strict=True)),
                      {text[label[1]]: text[label[2]] or label[3] for label in sample.messages(3)})

    def notes(self, word):
        """The pairs of each of ktop's comments that begin with that word, such as "#slice"."""
        return [{key: int(value) if value.isdigit() else unquote(value)
                 for key, value in (pair.split("=") for pair in pairs)}
                for first, *pairs in map(str.split, self.comments) if first == word]

    def where(self, function=None, **labels):
        """The samples that have these labels, and the function anywhere in their stacks."""
        return [sample for sample in self.samples if labels.items() <= sample.labels.items()
                and (function is None or function in sample.names)]

    def total(self, kind="samples", function=None, **labels):
        return sum(sample.values[kind] for sample in self.where(function, **labels))


def write_pprof(path, samples, types=(("samples", "count"), ("cpu", "nanoseconds")), comments=(),
                time=0, duration=0, period=0, program="/bin/program"):
    """Each sample is (names from the innermost out, values, labels)."""
    strings, ids = {"": 0}, {}

    def text(string):
        return strings.setdefault(string, len(strings))

    def label(key, value):
        return message((1, text(key)), (3, value) if isinstance(value, int) else (2, text(value)))

    kinds = [message((1, text(name)), (2, text(unit))) for name, unit in types]
    fields = [*((1, kind) for kind in kinds), (3, message((1, 1), (5, text(program)), (7, 1))),
              (9, time), (10, duration), (11, kinds[-1]), (12, period),
              *((13, text(comment)) for comment in comments)]
    for names, values, labels in samples:
        fields.append((2, message(*((1, ids.setdefault(name, len(ids) + 1)) for name in names),
                                  *((2, value) for value in values),
                                  *((3, label(*pair)) for pair in labels.items()))))
    for name, id in ids.items():
        fields += [(4, message((1, id), (2, 1), (4, message((1, id))))),
                   (5, message((1, id), (2, text(name))))]
    path.write_bytes(gzip.compress(message(*fields, *((6, string) for string in strings))))
    return path


def go_pprof(ktop, *args):
    needs_program("go")
    return subprocess.run(["go", "tool", "pprof", *map(str, args)], capture_output=True, text=True,
                          env={**ktop.env, "GOTOOLCHAIN": "local"}, cwd=ktop.home, check=True,
                          timeout=PATIENCE).stdout
