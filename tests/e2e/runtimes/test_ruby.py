"""Ruby's frames: their names, lines and order."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, needs_program, needs_root, needs_sampling
from harness.interpreters import as_stacks, assert_paths, interpreters, record_script

pytestmark = [needs_sampling, needs_root]

WORKLOADS = ROOT / "tests/workloads/ruby"
SHOP = WORKLOADS / "shop.rb"
LONG_NAME = "a_name_that_is_too_long_to_be_embedded_in_a_string_of_the_smallest_size_at_all"

# Each function of shop.rb that calls Object#spin, with the text of the line where it does.
CALLERS = {
    "Shop::Cart#total": "def total",
    "Shop::Cart.total": "def self.total",
    "Discount#rate": "def rate",
    "Discount.table": "def self.table",
    "Shop::Cart#save": "def save = spin",
    "Shop::Cart#+": "def +",
    "Shop::Cart#größe": "def größe",
    f"Shop::Cart#{LONG_NAME}": "def a_name",
    "Shop::Cart#original": "def original",
    "Shop::Cart#made": "define_method",
    "block (2 levels) in Shop::Cart#items": "each_entry",
    "Shop::Cart#matched": "spin # after a match",
    "rescue in Shop::Cart#rescued": "spin # after an error",
    "block in Shop::Cart#sorted": "def sorted",
    "Shop::Late#work": "def work",
    "nameless": "def nameless",
    "single": "def lonely.single",
    "block in Object#in_fiber": "def in_fiber",
    "Object#in_thread": "def in_thread",
}
ELSEWHERE = {("Shop::Cart#evaluated", "template.erb", 7), ("Shop::Cart#long", "long.rb", 402)}


@pytest.fixture(params=interpreters("ruby"))
def ruby(request):
    return request.param.path


def record(ktop, workload, *args):
    return record_script(ktop, "ruby", "-g", "-p", workload.pid, *args, count=1500)


def line_of(text):
    return next(n for n, line in enumerate(SHOP.read_text().splitlines(), 1) if text in line)


def place_of(frame):
    return frame.name, Path(frame.file).name, frame.line


def in_order(frames, *names):
    rest = iter(frames)
    return all(name in rest for name in names)


@pytest.mark.parametrize("flags", [(), ("--yjit",)], ids=["interpreted", "yjit"])
def test_paths_that_change_every_10_microseconds(ktop, workloads, ruby, flags):
    if flags and subprocess.run([ruby, *flags, "--disable-gems", "-e", "RubyVM::YJIT.enabled?"],
                                capture_output=True).returncode:
        pytest.skip("this Ruby has no YJIT")
    workload = workloads.start(ruby, "--disable-gems", *flags, WORKLOADS / "paths.rb")
    stacks = as_stacks(record(ktop, workload))
    assert_paths(stacks, "Object#main", 0.99)
    assert stacks.where(lambda stack: stack.mark == "broken").total < 0.02 * stacks.total


@pytest.mark.parametrize("age", ["young", "old"])
def test_each_kind_of_function_has_its_name_line_and_place(ktop, workloads, ruby, age):
    samples = record(ktop, workloads.start(ruby, "--disable-gems", SHOP, age))
    spinning = [sample for sample in samples if "Object#spin" in sample.names]
    callers = {place_of(sample.frames[sample.names.index("Object#spin") + 1])
               for sample in spinning}
    assert callers == ELSEWHERE | {(name, "shop.rb", line_of(text))
                                   for name, text in CALLERS.items()}
    hot = [sample for sample in spinning
           if place_of(sample.frames[0]) == ("Object#spin", "shop.rb", line_of("# spins"))]
    assert as_stacks(hot).total > 0.8 * as_stacks(spinning).total

    stacks = as_stacks(spinning)
    for stack in stacks.through("block in Shop::Cart#sorted"):
        assert in_order(stack.frames, "<main>", "Shop::Cart#sorted", "Array#sort!", "qsort_r",
                        "block in Shop::Cart#sorted"), stack
    for stack in stacks.through("Shop::Cart#save"):
        assert in_order(stack.frames, "Logged#save", "Shop::Cart#save"), stack
    for name in "Object#in_thread", "Object#in_fiber":
        assert not stacks.through(name).through("<main>")


def test_classes_that_are_freed_never_lend_their_names(ktop, workloads, ruby):
    named = 0
    for sample in record(ktop, workloads.start(ruby, "--disable-gems", WORKLOADS / "churn.rb")):
        text = " ".join(f"{frame.name} {frame.file}" for frame in reversed(sample.frames))
        if via := re.search(r"Object#via(\d) (.*)", text):
            numbers = {int(number) for number in re.findall(r"\b[Cmf](\d{4})\b", via[2])}
            assert len(numbers) <= 1 and all(n % 8 == int(via[1]) for n in numbers), text
            named += len(numbers)
    assert named


def test_the_program_that_calls_libruby_needs_no_debug_symbols(ktop, workloads, ruby):
    workload = workloads.start(ruby, "--disable-gems", WORKLOADS / "paths.rb")
    run = ktop.watch("-g", "-p", workload.pid).until_samples(300, dso="[ruby]").stop()
    assert not re.search(r"\bruby\S* is stripped", run.stderr)


def test_a_flat_run_names_a_forked_worker_of_a_stripped_ruby(ktop, ruby, home):
    needs_program("strip")
    libraries = subprocess.run(["ldd", ruby], capture_output=True, text=True, check=True).stdout
    library = shutil.copy(re.search(r"libruby\S* => (\S+)", libraries)[1], home)
    subprocess.run(["strip", library], check=True)
    script = "def work(parent) = (i = 0; i += 1 while i % 10**6 > 0 || Process.ppid == parent)\n" \
             "parent = Process.pid; Process.wait(fork { work(parent) })"
    ktop.watch("--sort", "dso,symbol", "--", "env", f"LD_PRELOAD={library}", ruby, "--disable-gems",
               "-e", script).until_samples(20, dso="[ruby]", symbol="Object#work").stop(status=None)
