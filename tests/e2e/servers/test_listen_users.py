"""Which local users --listen serves. Each ktop has a network namespace of its own."""

import grp
import os
import pwd
import subprocess

import pytest

from harness import NOBODY, needs_program, needs_whole_system
from harness.processes import PATIENCE

pytestmark = needs_whole_system

PYTHON = "/usr/bin/python3"
OWN_ADDRESS = "10.1.2.3"
GROUP = 3_999_999

CLIENT = """if True:
    import socket, sys
    with socket.create_connection((sys.argv[1], 6060)) as client:
        client.sendall(b"GET " + sys.argv[2].encode() + b" HTTP/1.0\\r\\n\\r\\n")
        sys.stdout.buffer.write(client.makefile("rb").read())
"""


class Listener:
    def __init__(self, ktop, address, *args, under=()):
        needs_program("ip")
        if subprocess.run(["unshare", "-n", "true"]).returncode:
            pytest.skip("needs a network namespace")
        if "[" in address and not os.path.exists("/proc/net/if_inet6"):
            pytest.skip("needs IPv6")
        script = f'ip link set lo up && ip address add {OWN_ADDRESS} dev lo && exec "$@"'
        self.run = ktop.start("--listen", f"{address}:6060", "-d", 0.1, *args, "--", "sleep", 60,
                              under=["unshare", "-n", "sh", "-c", script, "sh", *under])
        self.run.until(lambda: "listening" in self.run.stderr, "the address")

    def python(self, script, *args, uid, groups=()):
        groups = f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"
        return subprocess.run(
            ["nsenter", "-n", "-t", str(self.run.pid), "setpriv", f"--reuid={uid}",
             f"--regid={GROUP - 1}", groups, PYTHON, "-IS", "-c", script, *args],
            stdout=subprocess.PIPE, check=True, timeout=PATIENCE, cwd="/").stdout

    def get(self, uid, host="127.0.0.1", path="/metrics", groups=()):
        return self.python(CLIENT, host, path, uid=uid, groups=groups).decode(errors="replace")

    def serves(self, *args, **options):
        status = self.get(*args, **options).split()[1]
        assert status in ("200", "403")
        return status == "200"


@pytest.fixture
def listen(ktop):
    listeners = []

    def start(*args, **options):
        listeners.append(Listener(ktop, *args, **options))
        return listeners[-1]

    yield start
    for listener in listeners:
        listener.run.process.terminate()
        listener.run.wait(None)


def test_another_user_gets_no_route_and_is_told_the_flag(listen):
    listener = listen("localhost")
    for path in "/", "/metrics", "/debug/pprof/profile?seconds=1":
        reply = listener.get(NOBODY.pw_uid, path=path)
        assert reply.split()[1] == "403" and f"--listen-allow {NOBODY.pw_uid}" in reply
    assert "ktop_samples_total" in listener.get(0)


ADDRESSES = [
    ("[::1]", ["::1"]),
    ("[::ffff:127.0.0.1]", ["127.0.0.1"]),
    ("0.0.0.0", ["127.0.0.2", "::ffff:127.0.0.1", OWN_ADDRESS]),
    ("[::]", ["::1", "127.0.0.1", OWN_ADDRESS]),
]


@pytest.mark.parametrize("address, hosts", ADDRESSES)
def test_no_address_leads_around_it(listen, address, hosts):
    listener = listen(address)
    for host in hosts:
        assert listener.serves(0, host) and not listener.serves(NOBODY.pw_uid, host), host


def test_without_netlink_the_user_is_found_in_proc(listen, workloads):
    listener = listen("[::]", under=[workloads.build("no_netlink")])
    for host in "::1", "127.0.0.1", "::ffff:127.0.0.1":
        assert listener.serves(0, host), host
        assert f"user {NOBODY.pw_uid} " in listener.get(NOBODY.pw_uid, host), host


def test_an_outward_address_is_open_to_all(listen):
    assert listen(OWN_ADDRESS).serves(NOBODY.pw_uid, OWN_ADDRESS)


def test_ktops_own_user_is_served(listen, stranger):
    uid = stranger.pw_uid
    listener = listen("localhost",
                      under=["setpriv", f"--reuid={uid}", "--inh-caps=+sys_admin",
                             "--ambient-caps=+sys_admin"])
    assert listener.serves(uid) and listener.serves(0) and not listener.serves(NOBODY.pw_uid)


def test_users_by_name_and_number(listen, stranger):
    listener = listen("localhost", "--listen-allow", f"{NOBODY.pw_name},{stranger.pw_uid}")
    assert listener.serves(NOBODY.pw_uid) and listener.serves(stranger.pw_uid)
    assert not listener.serves(stranger.pw_uid + 1)


def test_all(listen, stranger):
    assert listen("localhost", "--listen-allow", "all").serves(stranger.pw_uid)


def test_groups_of_the_user_database_and_of_the_process(listen, stranger, children):
    name = grp.getgrgid(NOBODY.pw_gid).gr_name
    if any(user.pw_name == name for user in pwd.getpwall()):
        name = "@" + name
    listener = listen("localhost", "--listen-allow", name, "--listen-allow", f"@{GROUP}")
    assert listener.serves(NOBODY.pw_uid)
    assert listener.serves(stranger.pw_uid, groups=[7, GROUP])
    # Another process of that user lends it no group.
    children.start(["setpriv", "--pdeathsig=KILL", f"--reuid={stranger.pw_uid}",
                    f"--groups={GROUP}", "sleep", 60])
    assert not listener.serves(stranger.pw_uid, groups=[7])


def test_a_client_that_has_closed_does_not_pass_for_root(listen):
    """No socket is left to take the reply, so the test reads it off its own interface."""
    listener = listen("localhost")
    script = """if True:
        import os, signal, socket, sys, time
        tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(0x800))
        ktop = int(sys.argv[1])
        os.kill(ktop, signal.SIGSTOP)
        os.seteuid(65534)
        with socket.create_connection(("127.0.0.1", 6060)) as client:
            client.sendall(b"GET /metrics HTTP/1.0\\r\\n\\r\\n")
        os.seteuid(0)
        time.sleep(0.1)
        os.kill(ktop, signal.SIGCONT)
        while b"HTTP/1.1 " not in (packet := tap.recv(65536)):
            pass
        sys.stdout.buffer.write(packet.split(b"HTTP/1.1 ")[1][:3])
    """
    assert listener.python(script, str(listener.run.pid), uid=0) == b"403"


@pytest.mark.parametrize("args, words", [
    (["--listen", 0, "--listen-allow", "no-such-user-here"], "no-such-user-here"),
    (["--listen", 0, "--listen-allow", "@"], "no user or group"),
    (["--listen-allow", "all"], "needs --listen"),
])
def test_usage_errors(ktop, args, words):
    assert words in ktop.run(*args, "true", status=2).stderr
