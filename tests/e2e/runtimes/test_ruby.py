"""Ruby's frames: their names, lines and order."""

import re
import shutil
import subprocess

import pytest

from harness import ROOT, needs_program, needs_root, needs_sampling
from harness.interpreters import assert_paths, interpreters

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
ELSEWHERE = {"Shop::Cart#evaluated": "template.erb:7", "Shop::Cart#long": "long.rb:402"}


@pytest.fixture(params=interpreters("ruby"))
def ruby(request):
    return request.param.path


def sample(ktop, workload, *args, seconds=0.5):
    return ktop.stacks("-g", "-F", 4000, "-p", workload.pid, "--duration", seconds, *args)


def line_of(text):
    lines = SHOP.read_text().splitlines()
    return f"shop.rb:{next(number for number, line in enumerate(lines, 1) if text in line)}"


def in_order(frames, *names):
    rest = iter(frames)
    return all(name in rest for name in names)


@pytest.mark.parametrize("flags", [(), ("--yjit",)], ids=["interpreted", "yjit"])
def test_paths_that_change_quickly_are_right(ktop, workloads, ruby, flags):
    if flags and subprocess.run([ruby, *flags, "-e", "exit RubyVM::YJIT.enabled?"],
                                capture_output=True).returncode:
        pytest.skip("this Ruby has no YJIT")
    workload = workloads.start(ruby, *flags, WORKLOADS / "paths.rb")
    assert_paths(sample(ktop, workload), "Object#main", 0.99)


@pytest.mark.parametrize("age", ["young", "old"])
def test_each_kind_of_function_has_its_name_and_line(ktop, workloads, ruby, age):
    expected = {name: line_of(text) for name, text in CALLERS.items()} | ELSEWHERE
    run = ktop.watch("-g", "-F", 4000, "-p", workloads.start(ruby, SHOP, age).pid,
                     "--sort", "dso,symbol,srcline")
    run.until_samples(100, dso="[ruby]", symbol="Object#spin", srcline=line_of("# spins"))

    def found():
        return {(row["symbol"], row["srcline"]) for row in run.profile.rows()}

    run.until(lambda: found() >= set(expected.items()), f"the rows {expected}").stop()


def test_stacks_run_through_c_methods_threads_and_fibers(ktop, workloads, ruby):
    stacks = sample(ktop, workloads.start(ruby, SHOP), "--runtimes=all")
    stacks = stacks.through("Object#spin")
    for name in *CALLERS, *ELSEWHERE:
        assert stacks.through(name), name
    for stack in stacks.through("block in Shop::Cart#sorted"):
        assert in_order(stack.frames, "<main>", "Shop::Cart#sorted", "Array#sort!",
                        "rb_ary_sort_bang", "block in Shop::Cart#sorted", "Object#spin")
    for stack in stacks.through("Shop::Cart#save"):
        assert in_order(stack.frames, "Logged#save", "Shop::Cart#save")
    for name in "Object#in_thread", "Object#in_fiber":
        assert not stacks.through(name).through("<main>")


def test_classes_that_are_freed_never_lend_their_names(ktop, workloads, ruby):
    stacks = sample(ktop, workloads.start(ruby, WORKLOADS / "churn.rb"), seconds=1)
    named = 0
    for stack in stacks:
        if not (via := re.search(r"Object#via(\d);(.*)", ";".join(stack.frames))):
            continue
        numbers = {int(number) for number in re.findall(r"\b[Cm](\d{4})\b", via[2])}
        assert len(numbers) <= 1 and all(n % 8 == int(via[1]) for n in numbers), stack
        named += stack.count * len(numbers)
    assert named


def test_a_flat_run_of_a_stripped_ruby_names_a_forked_worker(ktop, workloads, ruby, home):
    needs_program("strip")
    libraries = subprocess.run(["ldd", ruby], capture_output=True, text=True, check=True).stdout
    library = shutil.copy(re.search(r"libruby\S* => (\S+)", libraries)[1], home)
    subprocess.run(["strip", library], check=True)
    script = "def work = (i = 0; i += 1 while i < 10**7); Process.wait(fork { work })"
    profile = ktop.profile("--sort", "dso,symbol", "--", "env", f"LD_PRELOAD={library}", ruby,
                           "--disable-gems", "-e", script)
    assert profile.samples(dso="[ruby]", symbol="Object#work") > 0.5 * profile.samples()
