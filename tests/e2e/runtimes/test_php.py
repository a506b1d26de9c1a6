"""PHP's functions by name: on the command line, and in the workers of a server."""

import re
import socket
import struct
import threading
from pathlib import Path

import pytest

from harness import ROOT, needs_program, needs_root, needs_sampling, wait_until
from harness.interpreters import as_stacks, assert_paths, interpreters, record_script
from harness.scenes import assert_two_lines, contained, script_stacks

pytestmark = [needs_sampling, needs_root]

WORKLOADS = ROOT / "tests/workloads/php"
PAGES = 8


@pytest.fixture(params=interpreters("php"))
def php(request):
    return request.param


def opcache(php, enabled, *settings):
    """From 8.5 on it is built in."""
    load = [] if php.build == "8.5" else ["zend_extension=opcache"]
    settings = [*load, "opcache.enable_cli=1", "opcache.file_update_protection=0", *settings] \
        if enabled else ["opcache.enable=0"]
    return ["-n", *(word for setting in settings for word in ("-d", setting))]


@pytest.mark.parametrize("jit", [False, True])
def test_paths_that_change_every_10_microseconds(ktop, workloads, php, jit):
    if jit and php.build == "7.4":
        pytest.skip("PHP 7.4 has no JIT")
    flags = opcache(php, jit, "opcache.jit=tracing", "opcache.jit_buffer_size=16M")
    workload = workloads.start(php.path, *flags, WORKLOADS / "paths.php")
    assert_paths(as_stacks(record_script(ktop, "php", "-g", "-p", workload.pid)), "main", 0.99)


def test_code_from_a_jit_gets_no_advice_on_unwind_tables(ktop, workloads, php):
    code = r'$s = str_repeat("ab", 500) . "c"; echo "ready\n"; ' \
        r'for (;;) preg_match("/(a|b)*c\d/", $s);'
    workload = workloads.start(php.path, "-n", "-r", code)
    run = ktop.start("-g", "-d", 0.3, "-p", workload.pid)
    run.until(lambda: "hides its native callers" in run.stdout + run.stderr, "the reason").stop()
    assert "without unwind tables" not in run.stdout + run.stderr


def test_each_kind_of_call(ktop, workloads, php):
    script = WORKLOADS / "scenes.php"
    workload = workloads.start(php.path, "-n", script)
    samples = record_script(ktop, "php", "--call-graph=dwarf,32768", "-p", workload.pid)
    closure = r"{closure:Shop\Cart::make():28}" if php.build == "8.5" else \
        r"Shop\Cart::{closure}"
    expected = {
        (r"Shop\Cart::total",), (r"Shop\Cart::price",), (r"Shop\Cart::__get",),
        (r"Shop\Cart::__call",), (r"Shop\Cart::__destruct",), (r"Shop\Cart::make", closure),
        ("class@anonymous::run",), (r"Shop\sort_items", "usort", r"Shop\compare"),
        (r"Shop\consume", r"Shop\outer", r"Shop\middle", r"Shop\inner"), ("{eval}",),
        (r"Shop\fail",)}
    expected = {("{main}", r"Shop\main", *frames, r"Shop\spin") for frames in expected}
    if php.build not in ("7.4", "8.0"):
        expected.add((r"Shop\in_fiber", r"Shop\spin"))
    stacks = script_stacks(samples, "[php]")
    assert {stack.frames for stack in stacks.ending_in(r"Shop\spin")} == expected
    assert stacks.ending_in(r"Shop\digest", "md5")
    assert not stacks.ending_in(r"Shop\spin").where(lambda stack: stack.mark)
    assert_two_lines(samples, script, r"Shop\two_lines")


def write_pages(folder):
    """They differ only in their names, so each gets the addresses of the one before."""
    for page in range(PAGES):
        (folder / f"page{page}.php").write_text(f"""<?php
            class Page{page} {{
                static function p{page}_0() {{ p{page}_1(); }}
            }}
            function p{page}_1() {{ for ($i = 0; $i < 100000; $i++); }}
            Page{page}::p{page}_0();
            echo "done";""")


def fastcgi_get(address, script):
    def record(kind, body):
        return struct.pack(">BBHHH", 1, kind, 1, len(body), 0) + body

    values = {b"SCRIPT_FILENAME": bytes(script), b"REQUEST_METHOD": b"GET",
              b"REDIRECT_STATUS": b"200"}
    names = b"".join(bytes([len(name), len(value)]) + name + value
                     for name, value in values.items())
    with socket.create_connection(address) as server:
        server.sendall(record(1, struct.pack(">H6x", 1)) + record(4, names) + record(4, b"") +
                       record(5, b""))
        return server.makefile("rb").read()


def server_command(php, home, address):
    """conda-forge has no FPM, but the same kind of workers in php-cgi."""
    if php.build != "debian":
        return ["env", "PHP_FCGI_CHILDREN=2", php.path.with_name("php-cgi"), "-b", address]
    fpm = next(Path("/usr/sbin").glob("php-fpm*"), "php-fpm")
    needs_program(str(fpm))
    config = home / "fpm.conf"
    config.write_text(f"[global]\nerror_log = {home}/fpm.log\n[www]\nuser = nobody\n"
                      f"listen = {address}\npm = static\npm.max_children = 2\n")
    return [fpm, "-F", "-y", config]


@pytest.mark.parametrize("cached", [False, True])
def test_requests_that_reuse_addresses(ktop, children, cgroup, home, php, cached):
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        address = placeholder.getsockname()
    write_pages(home)
    children.start([*contained(cgroup), *server_command(php, home, "%s:%d" % address),
                    *opcache(php, cached)])

    def is_up():
        with socket.socket() as probe:
            return not probe.connect_ex(address)

    def load():
        while not done.is_set():
            for page in range(PAGES):
                assert b"done" in fastcgi_get(address, home / f"page{page}.php")

    wait_until(is_up, "the server")
    done = threading.Event()
    client = threading.Thread(target=load)
    client.start()
    try:
        samples = record_script(ktop, "php", "-g", "-G", cgroup)
    finally:
        done.set()
        client.join()
    assert_paths(script_stacks(samples, "[php]"), "{main}", 0.99)
    found = {(frame.name, frame.file, frame.line) for sample in samples for frame in sample.frames
             if re.search(r"p\d_\d$", frame.name) and frame.line}
    assert found == {(name.format(page), f"{home}/page{page}.php", line) for page in range(PAGES)
                     for name, line in (("Page{0}::p{0}_0", 3), ("p{}_1", 5))}
