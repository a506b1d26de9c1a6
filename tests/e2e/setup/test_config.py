"""Flags and config files, through the real binary. Nothing here needs access to perf events."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
KTOP = Path(os.environ.get("KTOP", ROOT / "build/test/ktop")).resolve()


class Home:
    """A home folder with no config files but those that the test writes."""

    def __init__(self, path):
        self.path = path

    def write(self, text, name=".perfconfig"):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    def run(self, *flags, **variables):
        env = {"HOME": self.path, "PERF_CONFIG_NOSYSTEM": "1", **variables}
        return subprocess.run([KTOP, *flags], env=env, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=20)

    def show(self, *flags, warning=None, **variables):
        """Maps each name of --show-config to (value, origin)."""
        result = self.run("--show-config", *flags, **variables)
        assert result.returncode == 0, result.stderr
        assert warning in result.stderr if warning else result.stderr == ""
        rows = re.findall(r"^(\S+) += (.*?) +# (.*)$", result.stdout, re.MULTILINE)
        return {name: (value, origin) for name, value, origin in rows}

    def refusal(self, *flags, **variables):
        result = self.run("--show-config", *flags, **variables)
        assert (result.returncode, result.stdout) == (2, "")
        return result.stderr

    def callchain(self, *flags):
        stderr = self.run("-v", "--duration=10ms", *flags).stderr
        return [line for line in stderr.splitlines() if line.startswith("callchain:")]


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def test_help_is_short_and_survives_a_broken_config(home):
    home.write("[broken")
    result = home.run("-h")
    lines = result.stdout.splitlines()
    assert (result.returncode, result.stderr) == (0, "")
    assert lines[2].startswith("  ktop ")
    assert len(lines) <= 80 and max(map(len, lines)) <= 80
    assert re.fullmatch(r"ktop \d+\.\d+\.\d+\n", home.run("--version").stdout)


def test_the_manual_has_every_flag_and_key(home):
    reference = (ROOT / "docs/reference.md").read_text()
    flags = re.findall(r"^  (?:-\w,|   ) (--\S+)", home.run("-h", "-v").stdout, re.MULTILINE)
    assert len(flags) > 30
    assert [flag for flag in flags if flag not in reference] == []
    assert [key for key in home.show() if f"`{key.split('.')[1]}`" not in reference] == []


def test_tops_flags_end_with_a_hint(home):
    assert home.refusal("-b", "-n", "3").endswith("--batch --iterations 3\n")


def test_later_files_win_and_flags_win_over_all(home):
    perf = home.write("[ktop]\nfreq = 1\ndelay = 1\nentries = 1\n")
    own = home.write("[ktop]\ndelay = 2\nentries = 2\n", ".config/ktop/config")
    shown = home.show("-E", "3")
    assert shown["ktop.freq"] == ("1", f"{perf}:2")
    assert shown["ktop.delay"] == ("2", f"{own}:2")
    assert shown["ktop.entries"] == ("3", "flag -E")
    assert shown["ktop.max-stack"] == ("512", "default")


def test_the_environment_chooses_files(home):
    home.write("[ktop]\nfreq = 1\nentries = 1\n")
    home.write("[ktop]\nfreq = 2\n", "xdg/ktop/config")
    named = home.write("[ktop]\nfreq = 3\n", "named")
    flagged = home.write("[ktop]\nfreq = 4\n", "flagged")
    assert home.show(XDG_CONFIG_HOME=home.path / "xdg")["ktop.freq"][0] == "2"
    assert home.show(PERF_CONFIG_NOGLOBAL="1")["ktop.freq"][1] == "default"
    assert home.show(PERF_CONFIG="/dev/null")["ktop.freq"][1] == "default"
    shown = home.show(PERF_CONFIG=named)
    assert (shown["ktop.freq"][0], shown["ktop.entries"][1]) == ("3", "default")
    assert home.show("--config", flagged, PERF_CONFIG=named)["ktop.freq"][0] == "4"


def test_a_flag_displaces_what_it_conflicts_with(home):
    file = home.write("[ktop]\nfreq = 99\nhide_user_symbols = on\nidle = 1\ncomms = a\n")
    shown = home.show("-c", "1000", "-K", "--no-idle", "--comms=b")
    assert shown["ktop.freq"] == ("(not set)", "default")
    assert shown["ktop.hide_user_symbols"][0] == shown["ktop.idle"][0] == "false"
    assert shown["ktop.comms"][0] == "b"
    home.write("[ktop]\nfreq = 99\ncount = 5\n")
    assert f"freq ({file}:2) and count ({file}:3) conflict" in home.refusal()


FP = ["callchain: type FP"]


def dwarf(size):
    return ["callchain: type DWARF", f"callchain: stack dump size {size}"]


@pytest.mark.parametrize("config, flags, lines", [
    ("", [], []),
    ("", ["-g"], dwarf(8192)),
    ("", ["--call-graph=dwarf,4001"], dwarf(4008)),
    ("[top]\ncall-graph = fp", [], []),
    ("[ktop]\ncall-graph = fp", [], []),
    ("[top]\ncall-graph = fp", ["-g"], FP),
    ("[TOP]\nCall-Graph = fp", ["-g"], FP),
    ("[top]\ncall-graph = none", ["-g"], dwarf(8192)),
    ("[top]\ncall-graph = fp", ["--call-graph=dwarf,4096"], dwarf(4096)),
    ("[top]\ncall-graph = dwarf,4096", ["-g"], dwarf(4096)),
    ("[top]\ncall-graph = dwarf,4096", ["--call-graph=fp"], FP),
    ("[top]\ncall-graph = dwarf,4096", ["--call-graph=dwarf"], dwarf(8192)),
    ("[call-graph]\nrecord-mode = fp", ["-g"], FP),
    ("[call-graph]\ndump-size = 16k\nrecord-mode = dwarf", ["--call-graph=dwarf"], dwarf(16384)),
    ("[record]\ncall-graph = fp", ["-g"], dwarf(8192)),
])
def test_config_picks_the_method_and_flags_turn_stacks_on(home, config, flags, lines):
    home.write(config)
    assert home.callchain(*flags) == lines


def test_perfs_other_keys_pass_in_silence(home):
    defaults = home.show()
    home.write("[colors]\ncode = red, default\n[annotate]\nobjdump = /bin/objdump\n"
               "[call-graph]\nsort-key = function\n"
               "[report]\nchildren = false\n[tui]\ntop = off\n"
               "[gtk]\ntop = off\n[stat]\nbig-num = false\n[top \"x\"]\nchildren = 0\n")
    assert home.show() == defaults


def test_a_bad_value_names_file_line_and_key(home):
    file = home.write("# mine\n[top]\n\tchildren = maybe\n")
    assert home.refusal() == (
        f"ktop: {file}:3: bad value 'maybe' for top.children: expected true or false\n")


@pytest.mark.parametrize("config, advice", [
    ("[top]\ncallgraph = fp", "did you mean call-graph?"),
    ("[ktop]\nfrq = 5", "did you mean freq?"),
    ("[top]\nfreq = 5", "it belongs in [ktop]"),
    ("[top]\ndump-size = 64", "did you mean dump-size in [call-graph]?"),
    ("[ktop]\nno-children = true", "write children = false"),
    ("[ktop]\noutput = /tmp/x", "--output works only as a flag"),
    ("[ktop]\npid = 1", "--pid works only as a flag"),
    ("[callgraph]\nrecord-mode = fp", "did you mean [call-graph]?"),
    ("\nfreq = 5", "above the first [section]"),
])
def test_a_mistyped_key_warns_and_changes_nothing(home, config, advice):
    defaults = home.show()
    file = home.write(config)
    assert home.show(warning=advice) == defaults
    assert f"{file}:2: " in home.run("--show-config").stderr


def test_unfit_files_are_refused_at_once(home):
    os.mkfifo(home.path / "fifo")
    huge = home.write("", "huge")
    os.truncate(huge, 1 << 32)
    wide = home.write("[top]\n".encode("utf-16"), "wide")
    assert "a pipe" in home.refusal("--config", home.path / "fifo")
    assert "a folder" in home.refusal("--config", home.path)
    assert "too large" in home.refusal("--config", huge)
    assert "UTF-16" in home.refusal("--config", wide)
    assert "No such file" in home.refusal("--config", home.path / "missing")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_root_obeys_no_file_of_another_user(home):
    file = home.write("[ktop]\nfreq = 7\n")
    os.chown(file, 12345, -1)
    link = home.path / "link"
    link.symlink_to(file)
    assert home.show(warning="uid 12345")["ktop.freq"][1] == "default"
    assert home.show(warning="uid 12345", PERF_CONFIG=link)["ktop.freq"][1] == "default"
    assert "another user (uid 12345) owns it" in home.refusal("--config", file)


def test_the_example_config_is_valid(home):
    file = home.write((ROOT / "config/dist/config.example").read_text())
    shown = home.show()
    assert shown["ktop.freq"][0] == "499"
    assert shown["call-graph.dump-size"] == ("16384", f"{file}:5")


def test_the_keys_that_shape_the_look(home):
    home.write("[Annotate]\nShow_Linenr = yes\ndisassembler_style = Intel\nobjdump = x\n"
               "[call-graph]\nprint-type = fractal\n[colors]\ntop = Blue , white\n")
    shown = home.show()
    assert shown["annotate.show_linenr"][0] == "true"
    assert shown["ktop.disassembler-style"][0] == "Intel"
    assert shown["call-graph.print-type"][0] == "fractal"
    assert shown["colors.top"][0] == "Blue , white"


@pytest.mark.parametrize("text", ["[colors]\ntop = pink, red", "[annotate]\noffset_level = 9",
                                  "[annotate]\ndisassembler_style = no-aliases",
                                  "[call-graph]\norder = sideways"])
def test_a_bad_look_is_only_a_warning(home, text):
    home.write(text)
    assert home.show(warning="using the default")


def test_text_pasted_from_a_web_page_or_joined_from_two_files(home):
    home.write('[ktop]\n\xa0 freq\xa0=\xa09\xa0\nsymfs = "a\xa0b"\n\ufeff[top]\nchildren = no\n')
    shown = home.show()
    values = [shown[f"ktop.{key}"][0] for key in ("freq", "symfs", "children")]
    assert values == ["9", "a\xa0b", "false"]
    for quoted in "'nginx'", "\u201cnginx\u201d":
        home.write(f"[ktop]\ncomms = {quoted}\n")
        assert home.show(warning=":2: the quotes in ")
