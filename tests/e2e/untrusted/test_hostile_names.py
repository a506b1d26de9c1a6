"""One process whose every name holds each kind of odd text, shown in every way there is."""

import gzip
import json
import os
import platform
import re
import unicodedata
import urllib.request
from pathlib import Path

import pytest

from harness import FRAME_POINTERS, needs_sampling, wait_until
from harness.pprof import Pprof
from harness.processes import PATIENCE
from harness.elf_patching import Elf

pytestmark = [needs_sampling,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="generates x86-64 code")]

# An escape code, a bell, CSI as a character and as a byte, a bidi override, and invalid UTF-8.
CONTROLS = b"\033]0;Z\a\xc2\x9b\x9b\xe2\x80\xae\xff\r\t"
ODD = b"=ODD" + CONTROLS + b";'\"\\<!--%n%s\nFORGED 1"
SYMBOL = ODD + b"</script>"
THREADS = [b"=" + CONTROLS[:14], b"+\r\t;\"\nFORGED 1", b"-</script>\\", b"@a) R \xe2\x80\xa8"]
KEYS = ("--sort", "comm,cgroup,dso,symbol,srcline")


@pytest.fixture
def odd(workloads, home, cgroup, children):
    source = home / os.fsdecode(ODD + b".c")
    source.write_bytes((b"text " + SYMBOL.replace(b"\n", b"") + b"\n") * 9)
    os.utime(source, (0, 0))
    # Relative to the folder that it is built in, so that one build serves all tests.
    shared = home.parent / source.name
    source.replace(shared)
    literal = "".join(f"\\{byte:03o}" for byte in bytes(shared))
    elf = Elf(workloads.build("odd_names", (*FRAME_POINTERS, f'-DSOURCE="{literal}"')))
    elf.rename_symbols({b"victim": SYMBOL})
    workload = workloads.start(elf.write(home / os.fsdecode(ODD)), *map(os.fsdecode, THREADS))
    # The kernel allows a cgroup every byte but the newline.
    group = cgroup / os.fsdecode(ODD.replace(b"\n", b""))
    group.mkdir()
    (group / "cgroup.procs").write_text(str(workload.pid))
    jit_map = Path(f"/tmp/perf-{workload.pid}.map")
    jit_map.write_bytes(b"10000000 100 @JIT" + SYMBOL.replace(b"\n", b"") + b"\n")
    yield workload
    jit_map.unlink()
    children.end_all()
    group.rmdir()


def harmless(data, allowed="\n"):
    """Returns the text, which must be UTF-8 with no control in it and no line of a name's."""
    text = data.decode()
    assert not {character for character in set(text) - set(allowed)
                if unicodedata.category(character) in ("Cc", "Cf", "Zl", "Zp")}, text
    assert not re.search(r"^\s*FORGED", text, re.M), text
    return text


def check_tsv(data):
    rows = [line.split("\t") for line in harmless(data, "\n\t").splitlines()]
    assert len({len(row) for row in rows}) == 1
    assert not [cell for row in rows for cell in row if re.match(r'[=+@"]|-[^\d]', cell)]


def check_json(data):
    assert [json.loads(line) for line in harmless(data).splitlines()]


def check_folded(data):
    for line in harmless(data).splitlines():
        assert re.fullmatch(r".* \d+", line) and ";'" not in line and ';"' not in line


def check_html(data):
    text = harmless(data, "\n\t")
    assert text.count("</script>") == text.count("<script") and "<!--%" not in text


def check_pprof(data):
    """It is binary, and its strings must only be UTF-8."""
    assert b"\xff\r" not in gzip.decompress(data) and Pprof(data).total()


def check_text(data):
    """A trace indents its frames with a tab."""
    harmless(data.replace(b"\n\t", b"\n"))


CHECKS = {"text": check_text, "tsv": check_tsv, "json": check_json, "folded": check_folded,
          "html": check_html, "pprof": check_pprof}
ANNOTATE = ("--sym-annotate", os.fsdecode(SYMBOL))
REPORTS = [
    *((name, "-g", *KEYS) for name in ("text", "tsv", "json")),
    *((name, "-g", "--inline") for name in ("folded", "html", "pprof")),
    ("text", "--hierarchy", "-v", *KEYS),
    *((name, "--processes") for name in ("text", "tsv", "json")),
    *((name, "--trace", "-g") for name in ("text", "json")),
    *((name, *ANNOTATE) for name in ("text", "json")),
]


def test_every_format(ktop, odd, home):
    runs = [ktop.start("-p", odd.pid, "--duration", 1, "-d", 10, "-F", 300, "-o", home / str(index),
                       "--format", *report) for index, report in enumerate(REPORTS)]
    for index, (run, report) in enumerate(zip(runs, REPORTS)):
        harmless(run.wait().stderr.encode())
        data = (home / str(index)).read_bytes()
        CHECKS[report[0]](data)
        assert report[0] == "pprof" or b"FORGED" in data, report

    # What was stored comes back as harmless as it was live.
    for stored in "3", "5":
        ktop.run("--input", stored, "-o", "again", "--format=tsv")
        check_tsv((home / "again").read_bytes())


def test_messages(ktop, home):
    name = os.fsdecode(ODD)
    (home / name).write_bytes(b"\0" + ODD)
    for args in (("--input", name), ("-e", name), ("--sort", name), ("-G", name),
                 ("--", home / name)):
        with open(home / "said", "wb") as said:
            assert ktop.start(*args, stderr=said).wait(None).status
        said = (home / "said").read_bytes()
        assert all(line.startswith((b"ktop: ", b"  ")) for line in said.splitlines())
        assert "ODD" in harmless(said.replace(b"\n  ", b" "))


def test_the_server(ktop, odd):
    run = ktop.start("-p", odd.pid, "-g", "--listen", 0, "-d", 0.2)
    run.until(lambda: "listening on" in run.stderr, "the address")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with opener.open(re.search(r"http://\S+/", run.stderr)[0] + path, None, PATIENCE) as reply:
            return reply.read()
    wait_until(lambda: b"@JIT" in get("metrics"), "the names")
    label = r'\w+="(?:[^"\\]|\\["\\])*"'
    for line in harmless(get("metrics")).splitlines():
        assert re.fullmatch(rf"#.*|\w+(\{{{label}(,{label})*\}})? \S+", line)
    check_html(wait_until(lambda: b"ODD" in (page := get("")) and page, "the page"))


# Keys, and what then shows.
VIEWS = [("Enter", None), ("Escape", None), ("n", "FORGED"), ("Escape", None), ("c", "ODD"),
         ("Escape", None), ("a", "text =ODD"), ("Escape", None), ("d", "ODD"), ("d", None),
         ("2", "FORGED"), ("3", "ODD"), ("4", "ODD"), ("i", None), ("Escape", None), ("1", "ODD")]
SAVED = {"html": check_html, "txt": check_text, "folded": check_folded, "pb.gz": check_pprof}


def test_every_view(terminal, odd, home):
    """Judges the bytes that reach the terminal, since tmux would hide what it has obeyed."""
    terminal.resize(250, 40)
    terminal.tmux("pipe-pane", f"cat > {home}/wire")
    terminal.start("-p", odd.pid, "-g", "-d", 0.2, "--no-children", *KEYS)
    terminal.until("@JIT")
    terminal.press("/", "ODD", "Enter")
    for key, shown in VIEWS:
        terminal.press(key)
        terminal.until(shown or ".")
    for choice, (suffix, check) in enumerate(SAVED.items()):
        terminal.press("P", "Home", *["Down"] * choice, "Enter")
        terminal.until(rf"Saved .*\.{suffix}")
        check(next(home.glob(f"ktop-*.{suffix}")).read_bytes())
    terminal.press("q")
    terminal.until_exit(0)
    wire = (home / "wire").read_bytes()
    wire = re.sub(rb"\033(\[[\d;?<>]*[ -/]?[@-~]|[()][0B]|[=>78M])", b"", wire)
    assert "\\x1b]0;Z" in harmless(wire.replace(b"\n", b" "), "\r\b\t\x0e\x0f")
