"""Names come from the very file that is mapped, wherever it is and whatever became of its path."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import NOBODY, needs_root, needs_sampling, needs_whole_system, wait_until
from harness.binaries import LIBRARY, NO_BUILD_ID, hottest, install, spinner, tool
from harness.processes import descriptors

pytestmark = needs_sampling

identities = pytest.mark.parametrize("identity", [(), NO_BUILD_ID], ids=["build id", "inode"])

SORT = ("--sort", "pid,comm,dso,symbol")


def contained(script, *options):
    """A prefix that runs the script in a mount namespace of its own, and then the program."""
    if subprocess.run(["unshare", "--mount", *options, "true"]).returncode:
        pytest.skip("needs namespaces")
    return ["unshare", "--mount", *options, "sh", "-ec", f'{script}; exec "$@"', "sh"]


def user_names(profile, dso):
    """Without the few samples that fall outside the spinning."""
    return {name for name in profile.values("symbol", dso=dso)
            if profile.samples(dso=dso, symbol=name) > profile.samples(dso=dso) / 10}


@identities
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_program_changed_before_ktop(ktop, workloads, home, identity, fate):
    path = install(spinner(workloads, "alpha", *identity), home / "spinner")
    task = workloads.start(path)
    path.unlink()
    if fate == "replaced":
        install(spinner(workloads, "omega", *identity), path)
    assert hottest(ktop, task) == "alpha"


@needs_root
@identities
@pytest.mark.parametrize("when", ["before", "after"])
def test_library_replaced(ktop, workloads, home, identity, when):
    path = install(spinner(workloads, "alpha", *LIBRARY, *identity), home / "lib.so")
    other = spinner(workloads, "omega", *LIBRARY, *identity)
    task = workloads.start("load_in_turn", path)
    task.read_line()
    if when == "before":
        install(other, path)
    run = ktop.watch("-p", task.pid)
    if when == "after":
        install(other, path)
    task.go()
    assert user_names(run.until_samples(50, dso="lib.so").stop().profile, "lib.so") == {"alpha"}


@identities
def test_library_overwritten_in_place(ktop, workloads, home, identity):
    path = install(spinner(workloads, "alpha", *LIBRARY, *identity), home / "lib.so")
    other = spinner(workloads, "omega", *LIBRARY, *identity)
    pause = spinner(workloads, "pause_", *LIBRARY)
    task = workloads.start("load_in_turn", pause, path, pause, path)
    run = ktop.watch("-p", task.pid)

    def take_turn(name):
        task.go()
        task.expect("done")
        run.until_samples(50, symbol=name)
        task.go()

    for name in "pause_", "alpha", "pause_", "omega":
        task.read_line()
        if name == "pause_" and run.profile.samples(symbol="alpha"):
            path.write_bytes(other.read_bytes())
        take_turn(name)
    profile = run.wait().profile
    assert profile.share("alpha", dso="lib.so") == pytest.approx(50, abs=15)


@identities
def test_a_lost_file_gets_no_name_from_its_successor(ktop, workloads, home, identity):
    path = install(spinner(workloads, "alpha", *identity), home / "spinner")
    other = spinner(workloads, "omega", *identity)
    relay = workloads.start("spin_then_exec", path, 100)
    run = ktop.watch("-p", relay.pid)
    run.process.send_signal(signal.SIGSTOP)
    relay.go()
    relay.go()
    relay.process.wait()
    path.write_bytes(other.read_bytes())
    run.process.send_signal(signal.SIGCONT)
    assert run.wait().profile.values("symbol", dso="spinner") == {"[unknown]"}
    assert "spinner is gone or has changed" in run.stderr


@needs_root
def test_a_file_that_we_may_not_read(ktop, workloads, home):
    path = install(spinner(workloads, "alpha", *LIBRARY), home / "lib.so")
    task = workloads.start("load_in_turn", path, user=NOBODY)
    task.read_line()
    path.chmod(0o700)
    run = ktop.watch("-p", task.pid, user=NOBODY)
    task.go()
    run.until_samples(100, dso="lib.so", symbol="[unknown]").stop()
    assert "lib.so may not be read" in run.stderr


def test_libraries_that_take_turns_at_one_address(ktop, workloads, home):
    paths = [install(spinner(workloads, name, *LIBRARY), home / f"{name}.so")
             for name in ("alpha", "omega")]
    task = workloads.start("load_in_turn", *paths, *paths)
    run = ktop.watch("-p", task.pid)
    addresses = set()
    for _ in range(4):
        addresses.add(task.read_line())
        task.go()
        task.expect("done")
        task.go()
    profile = run.wait().profile
    assert len(addresses) == 1
    for name in "alpha", "omega":
        assert user_names(profile, f"{name}.so") == {name}
        assert profile.share(name) == pytest.approx(50, abs=12)


@identities
def test_memfd(ktop, workloads, identity):
    with open(os.memfd_create("spinner"), "wb") as memory:
        memory.write(spinner(workloads, "alpha", *identity).read_bytes())
        memory.flush()
        reader = os.open(f"/proc/self/fd/{memory.fileno()}", os.O_RDONLY)
    task = workloads.start(Path(f"/proc/{os.getpid()}/fd/{reader}"))
    os.close(reader)
    assert hottest(ktop, task, dso="memfd:spinner") == "alpha"


@pytest.mark.parametrize("folder", ["a b\tc", "new\nline", "x (deleted)", "back\\012", "é\udcff"],
                         ids=["spaces", "newline", "deleted", "backslash", "not UTF-8"])
def test_odd_path(ktop, workloads, home, folder):
    path = install(spinner(workloads, "alpha"), home / folder / "spinner")
    assert hottest(ktop, workloads.start(path)) == "alpha"


@needs_root
@identities
@pytest.mark.parametrize("kind", ["bind", "overlay", "chroot"])
def test_another_file_under_our_path(ktop, workloads, home, identity, kind):
    ours = install(spinner(workloads, "omega", "-static", *identity), home / "app/spinner")
    theirs = install(spinner(workloads, "alpha", "-static", *identity),
                     home / "root" / ours.relative_to("/")).parent
    under = {
        "bind": lambda: contained(f"mount --bind {theirs} {ours.parent}"),
        "overlay": lambda: contained(
            f"mount -t overlay -o lowerdir={theirs}:{ours.parent} overlay {ours.parent}"),
        "chroot": lambda: ["chroot", home / "root"],
    }[kind]()
    assert hottest(ktop, workloads.start(ours, under=under)) == "alpha"
    relay = workloads.start("spin_then_exec", "/usr/bin/env", *under, ours)
    run = ktop.watch("-p", relay.pid)
    relay.go()
    relay.go()
    assert user_names(run.until_samples(40, dso="spinner").stop().profile, "spinner") == {"alpha"}


@needs_whole_system
def test_pid_namespace(ktop, workloads, home):
    under = contained(f"mount -t tmpfs none {home}; cp {spinner(workloads, 'alpha')} {home}/inside",
                      "--pid", "--kill-child", "--mount-proc")
    workloads.start(home / "inside", under=under).go()
    profile = ktop.sample("-a", count=40, where={"dso": "inside"})
    assert user_names(profile, "inside") == {"alpha"}


@needs_root
def test_reused_pid(ktop, workloads, home):
    paths = [install(spinner(workloads, name, "-no-pie"), home / name)
             for name in ("alpha", "omega")]
    task = workloads.start("same_pid", *paths)
    profile = ktop.follow(task, *SORT)
    pid = int(task.read_line())
    for name in "alpha", "omega":
        assert profile.share(name, pid=pid, comm=name, dso=name) > 90
        assert profile.values("comm", symbol=name) == {name}


def run_briefly(ktop, workloads, command, before=lambda: None):
    """Profiles 20 runs of a spinner for 5 ms each. All have ended before ktop hears of any."""
    loop = f"for i in $(seq 20); do {command} 5; done </dev/null >/dev/null"
    shell = workloads.start(Path("/bin/sh"), "-c", f"echo ready; read _; {loop}; echo done; read _")
    run = ktop.watch("-p", shell.pid)
    before()
    run.process.send_signal(signal.SIGSTOP)
    shell.go()
    shell.expect("done")
    run.process.send_signal(signal.SIGCONT)
    return run.until_samples(50, dso="spinner")


@identities
def test_short_lives(ktop, workloads, identity):
    run = run_briefly(ktop, workloads, spinner(workloads, "alpha", *identity))
    assert user_names(run.stop().profile, "spinner") == {"alpha"}


def start_container(workloads, home, *identity):
    """An idle process in a namespace that alone has HOME/mount/spinner."""
    folder = home / "mount"
    folder.mkdir()
    script = f"mount -t tmpfs none {folder}; cp {spinner(workloads, 'alpha', *identity)} {folder}"
    return workloads.start(spinner(workloads, "omega"), under=contained(script))


def held_namespaces(run):
    return set(descriptors(run.pid).values())


@needs_root
@identities
def test_short_lives_in_a_container_that_starts_later(ktop, workloads, home, identity):
    def start():
        (home / "pid").write_text(str(start_container(workloads, home, *identity).pid))

    run = run_briefly(ktop, workloads, f"nsenter -m -t $(cat {home}/pid) {home}/mount/spinner",
                      start)
    assert user_names(run.stop().profile, "spinner") == {"alpha"}


@needs_root
def test_short_lives_in_a_chroot(ktop, workloads, home):
    install(spinner(workloads, "alpha", "-static"), home / "root/bin/spinner")
    install(spinner(workloads, "omega", "-static"), home / "root/bin/idle")
    workloads.start(Path("/bin/idle"), under=["chroot", home / "root"])
    run = run_briefly(ktop, workloads, f"chroot {home}/root /bin/spinner")
    assert user_names(run.stop().profile, "spinner") == {"alpha"}


@needs_root
def test_a_root_is_remembered_for_a_while_after_its_last_process(ktop, workloads, home):
    (home / "mount").mkdir()
    path = home / "mount/spinner"
    script = f"mount -t tmpfs none {path.parent}; cp {spinner(workloads, 'alpha')} {path}"
    idle = workloads.start(spinner(workloads, "omega"))
    task = workloads.start("spin_then_exec", path, 100, under=contained(script))
    namespace = os.readlink(f"/proc/{task.pid}/ns/mnt")
    run = ktop.watch("-p", f"{task.pid},{idle.pid}")
    run.until(lambda: namespace in held_namespaces(run), "ktop to know the container")
    run.process.send_signal(signal.SIGSTOP)
    task.go()
    task.go()
    task.process.wait()
    run.process.send_signal(signal.SIGCONT)
    assert user_names(run.until_samples(50, dso="spinner").profile, "spinner") == {"alpha"}
    run.until(lambda: namespace not in held_namespaces(run), "ktop to let go")


@needs_root
def test_a_remembered_root_can_be_unmounted(ktop, workloads, home):
    holder = start_container(workloads, home, "-static")
    enter = ["nsenter", "-m", "-t", holder.pid]
    task = workloads.start(Path("/spinner"), under=[*enter, "chroot", home / "mount"])
    task.go()
    run = ktop.watch("-p", f"{task.pid},{holder.pid}").until_samples(200, symbol="alpha")
    namespace = os.readlink(f"/proc/{holder.pid}/ns/mnt")
    wait_until(lambda: namespace in held_namespaces(run), "ktop to know the chroot")
    task.process.kill()
    task.process.wait()
    tool(*enter, "umount", home / "mount")
    run.stop()


@needs_whole_system
def test_a_container_is_known_before_its_first_sample(ktop, workloads, home):
    run = ktop.watch("-a", "-F", 1)
    namespace = os.readlink(f"/proc/{start_container(workloads, home).pid}/ns/mnt")
    run.until(lambda: namespace in held_namespaces(run), "ktop to know the container").stop()
