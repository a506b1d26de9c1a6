"""Each view and format, on the frames of Java and node."""

import re
import shutil
from collections import namedtuple

import pytest

from harness import needs_root, needs_sampling
from harness.interpreters import Interpreter
from harness.java import QUIET, compile_java
from harness.pprof import Pprof
from harness.sanitizer import not_under
from harness.workloads import SOURCES

pytestmark = [needs_sampling, needs_root]

Cart = namedtuple("Cart", "pid dso source total main")


def java(workloads, home):
    """Its source is where Maven keeps it."""
    folder = home / "src/main/java/shop"
    folder.mkdir(parents=True)
    source = shutil.copy(SOURCES / "java/shop/Cart.java", folder)
    classes = compile_java(home / "classes", "shop/Cart")
    process = workloads.start(Interpreter("java", "debian").path, *QUIET, "-XX:-Inline",
                              "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints",
                              "-cp", classes, "shop.Cart", under=("env", "-C", home))
    return Cart(process.pid, "[java]", folder / source, "shop.Cart.total", "shop.Cart.main")


def node(workloads, home):
    """Its jitdump, which lags behind in a buffer, must name nothing."""
    source = SOURCES / "node/cart.js"
    process = workloads.start(Interpreter("node", "debian").path, "--perf-prof",
                              "--no-turbo-inlining", source,
                              under=("env", "-C", home))
    return Cart(process.pid, "[node]", source, "total", "main")


@pytest.fixture(params=[java, pytest.param(node, marks=not_under(
    "TSan", because="node's tables take longer than a sample is parked"))])
def cart(request, workloads, home):
    return request.param(workloads, home)


def test_reports_a_replay_and_the_source_agree(ktop, terminal, cart):
    lines = cart.source.read_text().splitlines()
    first, hot, last = (next(number for number, line in enumerate(lines, 1) if text in line)
                        for text in (" total(int" if cart.dso == "[java]" else "function total",
                                     "// hot", "// end"))
    hot_row = {"dso": cart.dso, "symbol": cart.total, "srcline": f"{cart.source.name}:{hot}"}
    keys = "--sort", "dso,symbol,srcline"

    run = ktop.watch("-g", "-p", cart.pid, *keys, "--record", "night")
    live = run.until_samples(100, **hot_row).stop().profile
    assert live.rows(dso="[jit]") == [] and "JIT" not in run.stderr

    replay = ktop.profile("--input", "night", *keys, "--no-children")
    assert replay.samples(**hot_row) == live.samples(**hot_row)
    assert ktop.stacks("--input", "night").ending_in(cart.main, cart.total)
    assert f'["{cart.total}","{cart.dso}","{cart.dso[1:-1]}"]' in \
        ktop.report("--input", "night", "--format=html")
    ktop.run("--input", "night", "-o", "out.pb.gz")
    assert any(name == cart.total and file.endswith(cart.source.name) and line == hot
               for sample in Pprof.read(ktop.home / "out.pb.gz").samples
               for name, file, line, *_ in sample.frames[:1])

    terminal.start("-d", 0.2, "-p", cart.pid)
    terminal.until(rf"Symbol\n.*{re.escape(cart.dso)} +{re.escape(cart.total)}$")
    terminal.press("a")
    terminal.until(rf" {first}: .*total(.*\n)+.*\d\.\d+% +{hot}: +for(.*\n)+ +{last}: .*// end")
    assert "unused" not in terminal.text()
