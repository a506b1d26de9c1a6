"""Binaries that are damaged, or made to cost much. Each runs, and ktop reads it under a cap."""

import os
import random
import signal
import struct
import zlib

import pytest

from harness import needs_sampling
from harness.binaries import LIBRARY, NO_BUILD_ID, install, spinner
from harness.elf_patching import SHF_COMPRESSED, Elf, capped, is_sanitized, peak_megabytes

pytestmark = needs_sampling

INLINED = "burn"
GIGABYTE = 1 << 30
SEEDS = int(os.environ.get("KTOP_TEST_SEEDS", 32))
EVERYTHING = ("-g", "--inline", "--sort", "dso,symbol,srcline")
DAMAGED = [".symtab", ".strtab", ".shstrtab", ".eh_frame", ".eh_frame_hdr", ".debug_info",
           ".debug_abbrev", ".debug_line", ".debug_str", ".debug_line_str", ".debug_rnglists"]


@pytest.fixture
def library(workloads):
    return spinner(workloads, "alpha", *LIBRARY, *NO_BUILD_ID)


@pytest.fixture
def visit(ktop, workloads, home):
    """The profile of these libraries, which must leave a sound one that comes last its names."""
    def run(libraries, *args, until=bool):
        sound = install(spinner(workloads, "omega", *LIBRARY), home / "sound")
        workload = workloads.start("plugin_loop", 1 << 40, *libraries, sound)
        session = ktop.watch("-p", workload.pid, *args, under=capped(ktop, 1200))
        workload.go()
        session.until(lambda: {path.name for path in libraries} <= session.profile.values("dso"),
                      "a sample in each")
        session.until_samples(1, dso="sound", symbol=INLINED if "--inline" in args else "omega")
        session.until(lambda: until(session.profile), "the names")
        workload.process.send_signal(signal.SIGSTOP)
        assert is_sanitized(ktop) or peak_megabytes(session) < 200
        return session.stop().profile
    return run


def mutate(elf, seed):
    chance = random.Random(seed)
    spans = [elf.span(name) for name in DAMAGED if name in elf.headers]
    spans += [(elf.table, len(elf.data))] * 3 + [(40, 48), (58, 64)]
    for start, end in chance.sample(spans, chance.randint(1, 2)):
        for _ in range(chance.randint(1, 12)):
            at = chance.randrange(start, end)
            noise = chance.choice([b"\0" * 4, b"\xff" * 8, b"\x80" * 12, b"\xff\xff\xff\x7f",
                                   chance.randbytes(1), chance.randbytes(1), chance.randbytes(4)])
            elf.data[at:min(at + len(noise), end)] = noise[:end - at]
    return elf


@pytest.mark.parametrize("unwinder", ["cached", "libunwind"])
def test_seeded_damage(visit, library, home, unwinder):
    first = 0 if unwinder == "cached" else SEEDS
    paths = [mutate(Elf(library), seed).write(home / f"{seed}.so")
             for seed in range(first, first + SEEDS)]
    # Some lose their lines, and some do not.
    visit(paths, *EVERYTHING, "--unwinder", unwinder, until=lambda profile:
          profile.samples(symbol="alpha") and len(profile.values("dso", symbol=INLINED)) > 1)


def deflated_zeros(size):
    """Repeats one block, which is far quicker than packing them all."""
    packer, chunk = zlib.compressobj(), bytes(1 << 20)
    first, block = (packer.compress(chunk) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * (size // len(chunk) - 1) + b"\3\0" + struct.pack(">HH", size % 65521, 1)


def inflating(section, flags=0):
    return lambda elf: elf.replace(section, struct.pack("<IIQQ", 1, 0, GIGABYTE, 1) +
                                   deflated_zeros(GIGABYTE), flags=SHF_COMPRESSED | flags)


def inflating_by_name(elf):
    elf.replace(".debug_str", b"ZLIB" + struct.pack(">Q", GIGABYTE) + deflated_zeros(GIGABYTE))
    elf.rename(".debug_str", ".zdebug_str")


def hollow(section, **fields):
    def change(elf):
        elf.set(section, offset=1 << 20, size=GIGABYTE // 24 * 24, **fields)
        return 2 * GIGABYTE
    return change


def hollow_link(elf):
    elf.rename(".comment", ".gnu_debuglink")
    elf.rename(".debug_info", ".gone")
    return hollow(".comment")(elf)


def countless_sections(elf):
    struct.pack_into("<H", elf.data, 60, 0)
    elf.set(0, size=GIGABYTE // 64)
    return 2 * GIGABYTE


def names_that_overlap(elf):
    symbols, strings = elf.read(".symtab"), elf.read(".strtab")
    alpha = next(symbols[at + 4:at + 24] for at in range(0, len(symbols), 24) if
                 strings[struct.unpack_from("<I", symbols, at)[0]:].startswith(b"alpha\0"))
    elf.replace(".strtab", strings + b"x" * (1 << 20) + b"\0")
    elf.replace(".symtab", symbols + b"".join(struct.pack("<I", len(strings) + index) + alpha
                                              for index in range(20000)))


def units_that_share_ranges(elf):
    elf.replace(".debug_abbrev", bytes([1, 0x11, 0, 0x55, 0x17, 0, 0, 0]))
    elf.replace(".debug_info", struct.pack("<IHIBBI", 12, 4, 0, 8, 1, 0) * 20000)
    elf.replace(".debug_aranges", struct.pack("<QQ", 0x1000, 0x1001) * 20000 + bytes(16))
    elf.rename(".debug_aranges", ".debug_ranges")


# Each with whether its functions keep their names.
COSTLY = {
    "packed-dwarf": (inflating(".debug_str"), True),
    "packed-by-name": (inflating_by_name, True),
    "packed-strings": (inflating(".strtab"), False),
    "hollow-dwarf": (hollow(".debug_str"), True),
    "hollow-loaded-dwarf": (hollow(".debug_str", flags=2), True),
    "hollow-cfi": (hollow(".eh_frame"), True),
    "hollow-link": (hollow_link, True),
    "hollow-symbols": (hollow(".symtab"), False),
    "hollow-strings": (hollow(".strtab"), False),
    "hollow-notes": (hollow(".comment", type=7), False),
    "countless-sections": (countless_sections, False),
    "names-that-overlap": (names_that_overlap, True),
    "units-that-share-ranges": (units_that_share_ranges, True),
}


def test_small_files_that_claim_gigabytes(visit, library, home):
    paths = []
    for name, (change, _) in COSTLY.items():
        elf = Elf(library)
        paths.append(elf.write(home / name, change(elf)))
    named = {name for name, (_, named) in COSTLY.items() if named}

    def with_names(profile):
        return profile.values("dso", symbol="alpha") | profile.values("dso", symbol=INLINED)
    profile = visit(paths, *EVERYTHING, until=lambda profile: with_names(profile) >= named)
    assert with_names(profile) == named | {"sound"}


def substitution(index):
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "S_" if not index else \
        f"S{digits[(index - 1) // 36] * (index > 36)}{digits[(index - 1) % 36]}_"


def doubling(first, levels=60):
    """Function types, each of which takes the one before it twice."""
    return "1a" + "".join(f"Fv{substitution(first + level) * 2}E" for level in range(levels))


def rust_doubling():
    name, last = "INvC1a1fTuuE", 8
    for _ in range(60):
        digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
        reference = f"B{digits[(last - 1) // 62]}{digits[(last - 1) % 62]}_"
        last = len(name)
        name += f"T{reference * 2}E"
    return f"_R{name}E"


EXPLOSIVE = {
    "output": f"_Z1fI{doubling(1)}Evv",
    "pack-search": f"_Z1fIDpFv{doubling(1)}EEvv",
    "nesting": "_Z1fI" + "P" * 8000 + "iEvv",
    "stack": "_Z1fI1a" + "".join(f"Fv{'S_IE' * 30}{'RT_' * 40}E" for _ in range(32)) + "Evv",
    "length": "_Z100000" + "x" * 100000 + "v",
    "rust-output": rust_doubling(),
    "rust-loop": "_RNvB_1a",
    "rust-lifetimes": "_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f",
}


def test_names_that_explode_are_shortened_or_stay_as_they_are(ktop, visit, library, home):
    names = {**EXPLOSIVE, "word": "_RNvC3foo11CFGBuilder_"}
    if b"__tsan_init" in ktop.path.read_bytes():
        del names["pack-search"]  # ThreadSanitizer holds back the signal that ends it.
    for file, name in names.items():
        elf = Elf(library)
        elf.rename_symbols({b"alpha": name.encode()})
        elf.write(home / file)
    shown = {file: "f<...>" if name.startswith("_Z1fI") else name for file, name in names.items()}
    shown["word"] = "foo::CFGBuilder_"
    visit([home / file for file in names], until=lambda profile: all(
        profile.samples(dso=file, symbol=name) for file, name in shown.items()))


@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_a_frame_pointer_that_leads_to_itself(ktop, workloads, method):
    program = workloads.build("fp_cycle", ("-fno-omit-frame-pointer",
                                           "-fno-asynchronous-unwind-tables", "-g0"))
    workload = workloads.start(program)
    stacks = ktop.stacks("-p", workload.pid, f"--call-graph={method}", "--duration", 0.3,
                         under=capped(ktop)).ending_in("knot")
    assert stacks and all(stack.mark and len(stack.frames) <= 512 for stack in stacks)
