"""The shipped unit under a real systemd, on Debian's kernel. `make test-vm` runs it."""

import os
import re
import shutil
from pathlib import Path

import pytest

from guest import HERE, ROOT, output
from test_guest import new_guest
from test_interpreters import add_interpreters

# systemd cannot make mount namespaces of the initial file system.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir /new
mount -t tmpfs -o mode=755 none /new
for entry in /*; do [ $entry = /new ] || cp -a $entry /new; done
cd /new && mkdir -p proc sys dev run tmp var/tmp var/lib mnt out root usr
exec switch_root /new /bin/systemd --unit=script.service --log-target=console
"""
UNITS = {
    "script.service": "[Service]\nExecStart=/guest_init\nEnvironment=PATH=/bin HOME=/root\n"
                      "StandardOutput=file:/dev/console\n",
    "sysinit.target": "[Unit]\n",
    "basic.target": "[Unit]\n",
}
PROGRAMS = [("home/user/private", "spinner", "-DWORK=private"),
            ("home/user/lib.so", "spinner", "-DWORK=deleted", "-shared", "-fPIC"),
            ("contained", "spinner", "-DWORK=contained"),
            ("bin/jit", "jit")]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    if not os.environ.get("KTOP_TEST_VMLINUX"):
        pytest.skip("boots systemd, which is slow: run `make test-vm`")
    guest = new_guest(tmp_path_factory)
    for program in "/lib/systemd/systemd", shutil.which("systemctl"), shutil.which("setpriv"):
        guest.add_program(program)
    add_interpreters(guest, Path("/"), ["python"])
    http = output("gcc", "-print-file-name=libmicrohttpd.so.12").strip()
    guest.add_program(http)
    guest.add("lib/libmicrohttpd.so.12", Path(http).read_bytes())
    for path, source, *flags in PROGRAMS:
        output("gcc", "-O2", "-D_GNU_SOURCE", ROOT / f"tests/workloads/{source}.c", *flags,
               "-o", guest.add(path, b""))
        (guest.root / path).chmod(0o755)
    output("gcc", f"-L{guest.root}/home/user", "-l:lib.so", "-Wl,-rpath,/home/user",
           "-o", guest.root / "bin/caller")
    unit = (ROOT / "config/dist/ktop.service.in").read_text().replace("@BINDIR@", "/bin")
    unit = unit.replace("-d 1m", "--format=json -E 0 -d 2")
    unit = unit.replace(" setpriv ", " /bin/setpriv ")  # not busybox's own
    # The additions of the manual, with loopback for an address.
    additions = re.findall("```ini\n(.*?)```", (ROOT / "docs/servers.md").read_text(), re.S)
    for name, text in zip(["listening.conf", "smaller.conf"], additions, strict=True):
        guest.add(name, text.replace("10.0.0.7:", "").encode())
    watching = "[Service]\nStandardOutput=append:/out/reports\nStandardError=append:/out/log\n"
    for name, text in {**UNITS, "ktop.service": unit, "ktop.service.d/out.conf": watching}.items():
        guest.add(f"etc/systemd/system/{name}", text.encode())
    guest.add("etc/os-release", b"ID=guest\n")
    guest.add("guest_init", (HERE / "init").read_bytes()).chmod(0o755)
    guest.add("init", INIT.encode())
    return guest.run("service.sh", megabytes=1024)


def test_cap_sys_admin_is_kept_only_where_the_kernel_demands_it(service):
    assert service.text("paranoid") == "3\n"
    debian, lenient = (int(service.text(f"{run}.rights").split()[1], 16)
                       for run in ("debian", "lenient"))
    assert debian - lenient == 1 << 21
    assert "a service needs CAP_SYS_ADMIN" in service.text("refused.log")


@pytest.mark.parametrize("run", ["debian", "lenient"])
def test_the_recording_has_every_name(service, run):
    assert service.text(f"{run}.state") == "running\n", service.text(f"{run}.log")
    for name in "private", "deleted", "contained", "generated", "outer", "ksys_read", "p0_7":
        assert f'"symbol":"{name}"' in service.text(f"{run}.reports")
        assert name in service.text(f"{run}.recorded")


def test_it_serves_when_told_to(service):
    assert "\nktop_cpu_seconds_total " in service.text("lenient.metrics")
