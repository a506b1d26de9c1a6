"""The annotation on the screen, as seen through tmux."""

import platform
import re
import subprocess

import pytest

from harness import FRAME_POINTERS, needs_sampling, wait_until
from harness.elf_patching import Elf
from harness.processes import descriptors

pytestmark = [needs_sampling,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="knows x86-64 code")]

SOURCE = r"value = ~\(value"


@pytest.fixture
def annotate(terminal, workloads):
    """Opens the top row of a divider, which is divide()."""
    def start(*args, flags=(), **options):
        workload = workloads.start(workloads.build("divider", [*FRAME_POINTERS, *flags]))
        terminal.start("-e", "cpu-clock", "-d", 0.2, "-p", workload.pid, *args, **options)
        terminal.until(r"Symbol\n.* divide$")
        terminal.press("a")
        terminal.until(r"divide  \d+ samples, [\d.]+% of all")
    return start


def until_selected(terminal, pattern):
    wait_until(lambda: re.search(pattern, re.sub(r"\033\[[\d;]*m", "", terminal.selected())),
               f"the cursor on {pattern}")


def test_it_opens_on_the_hottest_instruction_and_stays_live(terminal, annotate):
    annotate()
    terminal.until(rf"{SOURCE}(.*\n)*.*│ +div +%r(.*\n)*.*└─+ +↑ j\w+ +[\da-f]+$")
    until_selected(terminal, r"^ *([4-9]\d|100)\.\d\d%")
    samples = re.search(r"divide  \d+ ", terminal.text())[0]
    terminal.until(samples, present=False)

    terminal.press("Home")
    until_selected(terminal, r"divide  divider  0x\w+, \d+ bytes")
    terminal.press("Tab")
    until_selected(terminal, r"^ *([4-9]\d|100)\.\d\d%")
    terminal.press("Escape")
    terminal.until(r"Symbol\n.* divide$")


def test_jumps_and_calls_are_followed_and_come_back_from(terminal, annotate):
    annotate()
    terminal.until(SOURCE)
    terminal.press("/", "je ", "Enter")
    until_selected(terminal, r"↓ je ")
    target = re.search(r"je +([\da-f]+)", terminal.text())[1]
    terminal.press("Enter")
    until_selected(terminal, rf" {target}: ")
    terminal.press("/", "C-u", "puts@", "Enter")
    until_selected(terminal, "→ call +puts@plt")
    terminal.press("Right")
    terminal.until(r"puts@plt  0 samples(.*\n)*.*jmp +\*0x\w+\(%rip\)  # puts@got")
    terminal.press("Left", "Left")
    until_selected(terminal, "puts@plt")
    terminal.press("Left")
    until_selected(terminal, r"↓ je ")


def test_opening_it_again_reads_no_dwarf(terminal, workloads, home):
    program, debug = home / "divider", home / "divider.debug"
    subprocess.run(["objcopy", "--only-keep-debug", workloads.build("divider"), debug], check=True)
    subprocess.run(["objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}",
                    workloads.build("divider"), program], check=True)
    terminal.start("-e", "cpu-clock", "-d", 0.2, "-p", workloads.start(program).pid)
    for _ in range(2):
        terminal.until(r"Symbol\n.* divide$")
        terminal.press("a")
        terminal.until(SOURCE)
        debug.unlink(missing_ok=True)
        terminal.press("Escape")


def test_a_file_with_large_dwarf_does_not_stay_open(terminal, workloads, home):
    elf = Elf(workloads.build("divider"))
    elf.replace(".debug_info", elf.read(".debug_info") + bytes(33 << 20))
    program = elf.write(home / "divider")
    program.chmod(0o755)
    terminal.start("-e", "cpu-clock", "-d", 0.2, "-p", workloads.start(program).pid)
    terminal.until(r"Symbol\n.* divide$")
    terminal.press("a")
    terminal.until(SOURCE)
    wait_until(lambda: str(program) not in descriptors(terminal.pid).values(), "the file to close")


def test_keys_change_the_looks(terminal, annotate):
    annotate()
    terminal.until(SOURCE)
    for key, pattern in (("k", rf"\d+ {SOURCE}"), ("M", r"div +r\w+$"), ("t", "Period"),
                         ("t", "Samples"), ("p", "% of all$"), ("J", r" 1 +\S*► "),
                         ("o", r"1[\da-f]{3}: +div"), ("x", r"4. f7 f. +div")):
        assert not re.search(pattern, terminal.text().split("\n", 5)[5], re.M), key
        terminal.press(key)
        terminal.until(pattern)
    for key, pattern in ("j", "►"), ("s", "value"):
        terminal.until(pattern)
        terminal.press(key)
        terminal.until(pattern, present=False)


def test_the_config_and_an_ascii_locale(ktop, terminal, annotate):
    ktop.config.write_text("[annotate]\nhide_src_code = true\ndisassembler_style = intel\n"
                           "offset_level = 3\nshow_nr_samples = true\n")
    annotate(before="export LC_ALL=C")
    terminal.until(r"Self Samples(.*\n)*.*,-*> +\w+:(.*\n)*.*\| +\w+: +div +r\w+$"
                   r"(.*\n)*.*`-+ +\w+: \^ j")
    assert terminal.text().isascii() and "value" not in terminal.text()


def test_a_note_stays_in_sight_at_any_size(terminal, annotate):
    annotate(flags=["-g0"])
    for width, height in (1, 1), (3, 6), (20, 7), (200, 8):
        terminal.resize(width, height)
        terminal.press("End", "H", "Enter", "PageUp")
    terminal.resize(40, 20)
    terminal.until(r"No source: no DWARF(.*\n)*.*package\.$")
    terminal.press("q")
    terminal.until_exit(0)
