"""Marks that skip a test where the kernel will not sample. They ask the kernel, not ktop."""

import ctypes
import os
import platform
import struct

import pytest

from .processes import paranoid_level

SYS_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[platform.machine()]
PERF_TYPE_SOFTWARE = 1
PERF_COUNT_SW_CPU_CLOCK = 0
PERF_ATTR_SIZE_VER0 = 64
EXCLUDE_KERNEL = 1 << 5


def may_open(pid, cpu, flags=0):
    attr = struct.pack("IIQ24xQ16x", PERF_TYPE_SOFTWARE, PERF_ATTR_SIZE_VER0,
                       PERF_COUNT_SW_CPU_CLOCK, flags)
    fd = ctypes.CDLL(None).syscall(SYS_PERF_EVENT_OPEN, ctypes.create_string_buffer(attr),
                                   *map(ctypes.c_long, (pid, cpu, -1, 0)))
    if fd >= 0:
        os.close(fd)
    return fd >= 0


_own_code = may_open(0, -1, EXCLUDE_KERNEL)
_everything = os.geteuid() == 0 and may_open(-1, min(os.sched_getaffinity(0)))

needs_sampling = pytest.mark.skipif(not _own_code, reason="perf_event_open is refused")
needs_whole_system = pytest.mark.skipif(not _everything, reason="needs root with perf_event_open")
needs_user_sampling_only = pytest.mark.skipif(
    not _own_code or paranoid_level() != 2, reason="needs perf_event_paranoid = 2")
