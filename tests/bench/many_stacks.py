"""Profiles of a made-up program with very many distinct stacks, in each format that ktop reads."""

import gzip
import itertools
import random
import subprocess

from harness.fake_perf_data import CALLCHAIN, Synthetic
from loads import BUILD

FOLDER = BUILD / "many-stacks"
FUNCTIONS = 20_000
THREADS, TRUNK = 4, 5
CONTEXT_USER = 2**64 - 512
WORDS = "get set add find read send walk emit scan hash node page row key buf tree plan log".split()
FUNCTION = """.type {0}, @function; {0}: .cfi_startproc
push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; mov %rsp, %rbp; .cfi_def_cfa_register %rbp
call {0}; nop; pop %rbp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc; .size {0}, . - {0}
"""
AFTER_CALL = 9


def function_names():
    chance = random.Random(0)
    return [f"{chance.choice(WORDS)}_{chance.choice(WORDS)}_{i}" for i in range(FUNCTIONS)]


def call_graph():
    """Each function has a few callees, one mostly far ahead. Some are called from everywhere."""
    chance = random.Random(0)
    graph = []
    for _ in range(FUNCTIONS):
        callees = [int(FUNCTIONS * chance.random() ** 3)
                   for _ in range(chance.choice((1, 1, 2, 3, 5, 8)))]
        graph.append(chance.choices(callees, [(rank + 1) ** -2 for rank in range(len(callees))],
                                    k=64))
    # Each thread begins with a few calls that all of its stacks share.
    for function in range(FUNCTIONS - THREADS * TRUNK, FUNCTIONS):
        graph[function] = [function - THREADS] * 64
    return graph


def walk_stacks(count, seed):
    """Random walks of 20 to 40 calls, outermost first, each with how often it came up."""
    chance, graph, stacks = random.Random(seed), call_graph(), {}
    while len(stacks) < count:
        first = FUNCTIONS - 1 - chance.randrange(THREADS)
        stack = tuple(itertools.accumulate(chance.randbytes(chance.randint(19, 39)),
                                           lambda at, dice: graph[at][dice & 63], initial=first))
        stacks[stack] = stacks.get(stack, 0) + 1
    return stacks


def write_folded(path, stacks, names):
    with path.open("w") as out:
        for stack, count in stacks.items():
            out.write(f"server;{';'.join(map(names.__getitem__, stack))} {count}\n")


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def write_pprof(path, stacks, names):
    texts = ["", "samples", "count", *names]
    ids = [varint(i + 1) for i in range(FUNCTIONS)]
    parts = [field(1, field(1, 1) + field(2, 2))]
    parts += [field(2, field(1, b"".join(map(ids.__getitem__, reversed(stack)))) + field(2, count))
              for stack, count in stacks.items()]
    for i in range(1, FUNCTIONS + 1):
        parts.append(field(4, field(1, i) + field(4, field(1, i))))
        parts.append(field(5, field(1, i) + field(2, i + 2)))
    parts += [field(6, text.encode()) for text in texts]
    path.write_bytes(gzip.compress(b"".join(parts), 1))


def write_perf_data(path, stacks, names):
    program = FOLDER / "server"
    if not program.exists():
        subprocess.run(["gcc", "-nostdlib", "-static", "-Wl,-e0,--eh-frame-hdr", "-xassembler", "-",
                        "-o", program], input="".join(map(FUNCTION.format, names)), text=True,
                       check=True)
    data = Synthetic(program, CALLCHAIN)
    inside = [data.at[name] + AFTER_CALL for name in names]
    for number, (stack, count) in enumerate(stacks.items()):
        if number % 1000 == 0:
            data.end_round()
        chain = [inside[function] for function in reversed(stack)]
        data.sample(chain[0], 1000 * count, chain=[CONTEXT_USER, *chain])
        data.wait(100_000)
    data.write(path)


WRITERS = {"folded": write_folded, "pb.gz": write_pprof, "data": write_perf_data}


def profiles(count, side="now"):
    """The paths, by ending. The sides `now` and `before` are two runs of one program."""
    paths = {ending: FOLDER / f"{side}-{count}.{ending}" for ending in WRITERS}
    if not all(path.exists() for path in paths.values()):
        FOLDER.mkdir(parents=True, exist_ok=True)
        stacks, names = walk_stacks(count, side), function_names()
        for ending, write in WRITERS.items():
            write(FOLDER / "partial", stacks, names)
            (FOLDER / "partial").rename(paths[ending])
    return paths
