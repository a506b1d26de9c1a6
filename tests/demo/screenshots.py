"""Runs ktop on the demo's shop in tmux, and draws what it shows. `make screenshots` calls this.

usage: screenshots.py KTOP FOLDER
"""

import ctypes
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import svg

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import ROOT, Children, Ktop, Terminal, Workloads  # noqa: E402

COLUMNS, LINES = 100, 22
HOME = Path("/srv")
CLONE_NEWNS, CLONE_NEWUTS = 0x20000, 0x4000000
RELEASE_AT = 64  # seconds, which fill the timeline; the shop makes a backup every 7

# Not before this second: press these keys, wait for this text, and save the picture by this name.
STEPS = [
    (57.3, [], "longest_match", "functions"),
    (0, ["4", "v"], "listener", "processes"),
    (0, ["3"], "handle_request", "flame"),
    (0, ["2"], "longest_match", "call-tree"),
    (0, ["1", "Home", "a"], r"old\[length\]", "annotate"),
    (62.3, ["1", "b"], "Change", None),
    (69.5, ["Home"], r"\+.*table_scan", "baseline"),
    (0, ["3"], "table_scan", "baseline-flame"),
]


def hide_this_machine():
    """Gives the host and the shop's files made-up names, for this process alone."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNS | CLONE_NEWUTS):
        sys.exit("the screenshots need root")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    socket.sethostname("web1")
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", HOME], check=True)


def build_shop():
    for name in "shop.c", "workload.h":
        shutil.copy(ROOT / "tests/workloads" / name, HOME)
    subprocess.run(["cc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-fno-optimize-sibling-calls",
                    "-o", "shop", "shop.c"], cwd=HOME, check=True)
    return HOME / "shop"


def take_pictures(binary, folder, children):
    terminal = Terminal(Ktop(binary, HOME, children), children)
    terminal.resize(COLUMNS, LINES)
    shop = Workloads(HOME, children).start(build_shop(), RELEASE_AT)
    began = time.monotonic()
    terminal.start("-g", "-p", shop.pid, before="export TERM=tmux-256color")
    for second, keys, text, name in STEPS:
        time.sleep(max(began + second - time.monotonic(), 0))
        for key in keys:
            terminal.press(key)
        terminal.until(text)
        time.sleep(0.1)  # the text may have been there before the keys
        if name:
            (folder / f"{name}.svg").write_text(svg.draw(terminal.text("-e", "-N"), COLUMNS))
    terminal.press("q")
    terminal.until_exit(0)


def main():
    binary, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    children = Children()
    hide_this_machine()
    try:
        take_pictures(binary, folder, children)
    finally:
        children.end_all()


if __name__ == "__main__":
    main()
