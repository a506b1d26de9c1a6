"""run_in_guest.py COMMAND...: runs a command on Debian's stock kernel, and tells what that logs.

The guest sees this machine's files, read-only, and keeps its own changes in memory. It is some
twenty times slower, so a test that judges a time or a rate may fail there. Only a warning of the
kernel, or a guest that does not finish, makes this fail.
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from guest import HERE, ROOT, kernel_warnings, pack_initrd, read_module
from packages import Apt

LOG = ROOT / "build/vm/run-in-guest.log"


def add_module(kernel, name, folder):
    """With all that it depends on. The names of the files give the order to load them in."""
    paths = list(kernel.rglob(f"{name}.ko*"))
    if not paths or any(folder.glob(f"*-{name}.ko")):
        return
    image = read_module(paths[0])
    for needed in re.search(rb"\0depends=([^\0]*)", image)[1].decode().split(","):
        add_module(kernel, needed, folder)
    (folder / f"{len(list(folder.iterdir())):02}-{name}.ko").write_bytes(image)


def make_initrd(kernel, command, root):
    (root / "modules").mkdir(parents=True)
    for name in "virtio_pci", "9pnet_virtio", "9p", "overlay":
        add_module(kernel, name, root / "modules")
    shutil.copy(shutil.which("busybox"), root)
    shutil.copy(HERE / "host_root_init", root / "init")
    (root / "command").write_text(f"cd {shlex.quote(str(ROOT))} && {shlex.join(command)}\n")
    pack_initrd(root, root / "initrd")
    return root / "initrd"


def main(command):
    apt = Apt()
    package, = apt.depends("linux-image-amd64", r"linux-image-\S+")
    kernel = apt.unpacked(package, "./boot/vmlinuz-*", "*/kernel/fs/*", "*/kernel/net/9p/*",
                          "*/kernel/drivers/virtio/*")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["qemu-system-x86_64", "-accel", "tcg,thread=single", "-cpu", "max", "-smp", "2",
             "-m", "4G", "-nic", "none", "-nodefaults", "-display", "none", "-no-reboot",
             "-kernel", next(kernel.rglob("vmlinuz*")),
             "-initrd", make_initrd(kernel, command, Path(folder)),
             "-append", "console=ttyS0 no_timer_check panic=-1",
             "-serial", f"file:{LOG}", "-serial", "stdio", "-virtfs",
             "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"],
            stdin=subprocess.DEVNULL, check=True)
    log = LOG.read_text(errors="replace")
    warnings, ended = kernel_warnings(log), re.search(r"the command ended with \d+", log)
    print(*warnings, ended[0] if ended else "the guest did not finish", sep="\n")
    print(f"{package} logged {len(warnings)} warnings; its log is {LOG}")
    return bool(warnings or not ended)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
