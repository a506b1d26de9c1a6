"""A signal ends every phase, and what is missing never passes for whole."""

import fcntl
import os
import signal
import subprocess
import termios
import time

import pytest

from harness import needs_sampling, state_of, wait_until
from harness.ktop import STOPPED
from harness.processes import thread_files
from harness.server import Server

OLD = "an earlier report\n"


def plant(path):
    path.write_text(OLD)
    return path


def temporary_files(folder):
    return list(folder.glob(".ktop-*"))


def unread(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), "little")


@pytest.mark.parametrize("name", ["out.html", "out.json", "-"])
def test_a_conversion_is_abandoned(ktop, home, stalled, stuck_input, name):
    old = plant(home / name)
    run = ktop.start("--batch", "--input", stuck_input, stalled.flag, "-o", name)
    run.until(stalled.was_called, "a request").stop(signal.SIGTERM, 1)
    loss = "the output is incomplete" if name == "-" else f"{name} is not written"
    assert run.stderr == f"ktop: interrupted before the end of the input; {loss}\n"
    assert old.read_text() == OLD and not temporary_files(home) and not run.stdout


def test_a_baseline_is_abandoned_before_the_command_runs(ktop, home, stalled, stuck_input):
    run = ktop.start("--baseline", stuck_input, stalled.flag, "touch", "ran")
    run.until(stalled.was_called, "a request").stop(status=1)
    assert "interrupted" in run.stderr and not (home / "ran").exists()


def test_a_server_ends_while_it_reads_its_input(ktop, stalled, stuck_input):
    run = ktop.start("--input", stuck_input, stalled.flag, "--listen", "127.0.0.1:0")
    run.until(stalled.was_called, "a request").stop(signal.SIGTERM)


@pytest.mark.parametrize("flags, status", [
    (["--probe", "alpha", "--dry-run"], 1),
    pytest.param(["--probe", "alpha"], 0, marks=needs_sampling),
    pytest.param(["--latency", "alpha", "touch", "ran"], STOPPED, marks=needs_sampling)])
def test_setting_up_a_probe_is_abandoned(ktop, home, stalled, stripped, flags, status):
    run = ktop.start("-x", stripped[0], stalled.flag, *flags)
    run.until(stalled.was_called, "a request").stop(status=status)
    assert "interrupted" in run.stderr and not run.stdout and not (home / "ran").exists()


def test_half_of_a_profile_from_a_pipe_is_no_profile(ktop):
    run = ktop.start("--input", "-", "--format=folded", stdin=subprocess.PIPE, bufsize=0)
    run.process.stdin.write(b"main;parse 1\n" * 10)
    run.until(lambda: not unread(run.process.stdin), "ktop to read").stop(status=1)
    assert "the output is incomplete" in run.stderr and not run.stdout


def test_samples_from_a_pipe_are_reported_though_a_download_stalls(ktop, stalled, stripped):
    run = ktop.start("--input", "-", "--format=json", stalled.flag, stdin=subprocess.PIPE,
                     bufsize=0)
    run.process.stdin.write(stripped[1].as_pipe())
    run.until(stalled.was_called, "a request").stop()
    assert run.profile.samples() and "before the end of the input" in run.stderr


@needs_sampling
def test_a_second_signal_abandons_the_output(ktop, home, hung_disk):
    old = plant(home / "out.html")
    run = ktop.start("-o", old, "sh", "-c", "echo $$; exec sleep 600", env=hung_disk)
    run.until(lambda: "\n" in run.stdout, "the command").process.send_signal(signal.SIGTERM)
    run.until(lambda: temporary_files(home), "the report to be written")
    assert "out.html is not written" in run.abandon().stderr
    assert old.read_text() == OLD and not temporary_files(home)
    wait_until(lambda: state_of(int(run.stdout)) is None, "the command to end")


@needs_sampling
def test_signals_of_scripts_that_clean_up_lose_nothing(ktop, home, hung_disk):
    """After Ctrl-C, a wrapper sends SIGTERM, and so does the command to its whole group."""
    script = "trap '' INT TERM; echo; read line; kill 0; kill -INT 0; echo sent; read line"
    run = ktop.start("-o", "out.html", "sh", "-c", script, env=hung_disk,
                     stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
    run.until(lambda: "\n" in run.stdout, "the command").process.send_signal(signal.SIGINT)
    run.until(lambda: temporary_files(home), "the report to be written")
    time.sleep(0.25)
    run.process.send_signal(signal.SIGTERM)
    time.sleep(0.25)
    run.process.stdin.write(b"\n")
    run.until(lambda: "sent" in run.stdout, "the command's signals")
    time.sleep(0.05)
    run.process.stdin.close()
    (home / "hang").unlink()
    run.process.wait()
    assert "interrupted" not in run.stderr and "</html>" in (home / "out.html").read_text()


@needs_sampling
def test_an_answer_that_is_being_printed_is_not_waited_for(ktop, home, workloads):
    server = Server(ktop, "--format=json", "-p", workloads.start("chain").pid,
                    env={"LD_PRELOAD": workloads.build("hung_deflate", ("-shared", "-fPIC"))})
    with server.send("GET /debug/pprof/profile?since=-1m HTTP/1.0\r\n\r\n"):
        server.run.until((home / "deflating").exists, "the answer to be packed")
        assert "interrupted" not in server.run.stop(signal.SIGTERM).stderr


@needs_sampling
def test_a_second_signal_abandons_the_recorder(ktop, home, workloads, hung_disk):
    run = ktop.start("--record", "folder", "-p", workloads.start("chain").pid, env=hung_disk)
    run.until(lambda: temporary_files(home / "folder") and
              "ktop-collector\n" in thread_files(run.pid, "comm").values(), "a file to be written")
    assert "may lack its last seconds" in run.abandon().stderr
    assert not temporary_files(home / "folder")


@needs_sampling
def test_two_signals_at_once_are_one(ktop, workloads):
    """timeout(1) signals its command, and then its whole group."""
    run = ktop.watch("-p", workloads.start("chain").pid)
    run.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, run.pid, os.WSTOPPED)
    run.process.send_signal(signal.SIGINT)
    run.process.send_signal(signal.SIGTERM)
    assert "interrupted" not in run.stop(signal.SIGCONT).stderr


def test_progress_is_a_line_of_a_terminal_and_leaves_no_trace(terminal, stalled, stuck_input):
    terminal.start("--batch", "--input", stuck_input, stalled.flag)
    terminal.until(r"^ktop: downloading debug information: \d+ s$")
    terminal.press("C-c")
    terminal.until_exit(1)
    assert "downloading" not in terminal.text() and "interrupted" in terminal.text()


def test_progress_reaches_no_log(ktop, stalled, stuck_input):
    run = ktop.start("--input", stuck_input, stalled.flag, env={"TERM": "xterm"})
    run.until(stalled.was_called, "a request")
    names = thread_files(run.pid, "comm").values()
    assert "ktop-signals\n" in names and "ktop-progress\n" not in names
