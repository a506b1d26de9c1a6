"""A read-only FUSE file system of one folder, which can stop answering one program."""

import contextlib
import ctypes
import errno
import os
import select
import stat
import struct
import threading

import pytest

LOOKUP, FORGET, GETATTR, OPEN, READ, STATFS, RELEASE, INIT, INTERRUPT, BATCH_FORGET = \
    1, 2, 3, 14, 15, 17, 18, 26, 36, 42
EVERYTHING = (LOOKUP, GETATTR, OPEN, READ, STATFS)
ROOT_NODE = 1
MNT_DETACH = 2


class Fuse:
    """Serves `files`, bytes by name. It takes the requests in `hung` from `victim`, an executable,
    and leaves them unanswered. `before_read` is called with the name for each of its reads."""

    def __init__(self, folder, files, victim):
        self.folder, self.files, self.victim = folder, files, str(victim)
        self.hung = ()
        self.before_read = lambda name: None
        self.held = []
        self._libc = ctypes.CDLL(None)
        self._ending = False
        if os.readlink("/proc/self/ns/mnt") == os.readlink(f"/proc/{os.getppid()}/ns/mnt") or \
                not os.access("/dev/fuse", os.W_OK):
            pytest.skip("needs /dev/fuse and a mount namespace of its own")
        self._device = os.open("/dev/fuse", os.O_RDWR | os.O_NONBLOCK)
        folder.mkdir()
        options = f"fd={self._device},rootmode=40000,user_id=0,group_id=0,allow_other"
        if self._libc.mount(b"ktop-test", bytes(folder), b"fuse", 0, options.encode()):
            os.close(self._device)
            pytest.skip("may not mount FUSE")
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self):
        """Ends every request that is held, with an error."""
        if not self._ending:
            self._ending = True
            self._thread.join()
            os.close(self._device)
            self._libc.umount2(bytes(self.folder), MNT_DETACH)

    def resume(self):
        self.hung = ()

    def _is_victim(self, tid):
        with contextlib.suppress(OSError):
            return os.readlink(f"/proc/{tid}/exe") == self.victim

    def _serve(self):
        while not self._ending:
            while self.held and not self.hung:
                self._reply(*self.held.pop())
            if select.select([self._device], [], [], 0.02)[0]:
                with contextlib.suppress(OSError):
                    self._take(os.read(self._device, 1 << 20))

    def _take(self, request):
        _, kind, unique, node, _, _, tid = struct.unpack_from("<IIQQIII", request)
        if kind == READ and self._is_victim(tid):
            self.before_read(list(self.files)[node - 2])
        if kind in self.hung and self._is_victim(tid):
            self.held.append((kind, unique, node, request[40:]))
        elif kind not in (FORGET, BATCH_FORGET, INTERRUPT):
            self._reply(kind, unique, node, request[40:])

    def _reply(self, kind, unique, node, body):
        answer = self._answer(kind, node, body)
        error, answer = (-answer, b"") if isinstance(answer, int) else (0, answer)
        os.write(self._device, struct.pack("<IiQ", 16 + len(answer), error, unique) + answer)

    def _data(self, node):
        return list(self.files.values())[node - 2]

    def _attributes(self, node):
        size, kind = (0, stat.S_IFDIR) if node == ROOT_NODE else \
            (len(self._data(node)), stat.S_IFREG)
        return struct.pack("<3Q36x2I20x", node, size, size // 512, kind | 0o755, 1)

    def _answer(self, kind, node, body):
        if kind == INIT:
            return struct.pack("<4I2HI40x", 7, 31, 0, 0, 0, 0, 4096)
        if kind == LOOKUP:
            name = body.rstrip(b"\0").decode()
            if name not in self.files:
                return errno.ENOENT
            node = list(self.files).index(name) + 2
            return struct.pack("<4Q8x", node, 0, 1000, 1000) + self._attributes(node)
        if kind == GETATTR:
            return struct.pack("<Q8x", 1000) + self._attributes(node)
        if kind == READ:
            _, offset, size = struct.unpack_from("<QQI", body)
            return self._data(node)[offset:offset + size]
        return {OPEN: bytes(16), STATFS: bytes(80), RELEASE: b""}.get(kind, errno.ENOSYS)
