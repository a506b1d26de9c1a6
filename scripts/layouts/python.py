#!/usr/bin/python3
"""python.py INCLUDE_FOLDER...: writes CPython's table of offsets from the headers of each version.

A folder is one like /usr/include/python3.11. From 3.13 on it also gives the free-threaded row.
x86-64 and arm64 share the table: with CC set to a cross compiler, it must come out the same.
"""

import os
import sys

from common import Row, evaluate, write_table

PRELUDE = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_pystate.h>
#if PY_MINOR_VERSION >= 9
#include <internal/pycore_interp.h>
#endif
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif
#define BIT(member) ({ \\
    union { typeof(((PyASCIIObject *)0)->state) state; unsigned int bits; } all = { .bits = 0 }; \\
    all.state.member = 1; \\
    __builtin_ctz(all.bits); })
"""

# Where a process of 3.13 or later tells an offset, in the _Py_DebugOffsets that start _PyRuntime.
TOLD = {
    "runtime.interpreters": "runtime_state.interpreters_head",
    "interpreter.next": "interpreter_state.next",
    "interpreter.threads": "interpreter_state.threads_head",
    "thread.prev": "thread_state.prev",
    "thread.next": "thread_state.next",
    "thread.interpreter": "thread_state.interp",
    "thread.id": "thread_state.thread_id",
    "thread.frame": "thread_state.current_frame",
    "frame.size": "interpreter_frame.localsplus",
    "frame.previous": "interpreter_frame.previous",
    "frame.code": "interpreter_frame.executable",
    "frame.instruction": "interpreter_frame.instr_ptr",
    "frame.owner": "interpreter_frame.owner",
    "frame.bytecode_index": "interpreter_frame.tlbc_index",
    "code.size": "code_object.co_code_adaptive",
    "code.name": "code_object.qualname",
    "code.file": "code_object.filename",
    "code.lines": "code_object.linetable",
    "code.first_line": "code_object.firstlineno",
    "code.bytecodes": "code_object.co_tlbc",
}


def offsets(minor: int, free_threaded: bool) -> dict[str, str]:
    def at(structure: str, *members: tuple[int, str] | str) -> str:
        """A member may come with the version that brought it. The last one that applies counts."""
        dated = [member if isinstance(member, tuple) else (0, member) for member in members]
        names = [name for since, name in dated if since <= minor]
        return f"offsetof({structure}, {names[-1]})" if names else "0"

    frame = "_PyInterpreterFrame" if minor >= 11 else "PyFrameObject"
    code, thread, interpreter = "PyCodeObject", "PyThreadState", "PyInterpreterState"
    has_cframe = minor in (11, 12)
    return {
        "runtime.interpreters": at("_PyRuntimeState", "interpreters.head"),
        "interpreter.next": at(interpreter, "next"),
        "interpreter.threads": at(interpreter, "tstate_head", (11, "threads.head")),
        "thread.prev": at(thread, "prev"),
        "thread.next": at(thread, "next"),
        "thread.interpreter": at(thread, "interp"),
        "thread.id": at(thread, "thread_id"),
        "thread.frame": at(thread, "frame", (11, "cframe"), (13, "current_frame")),
        "cframe.frame": at("_PyCFrame", "current_frame") if has_cframe else "0",
        "cframe.previous": at("_PyCFrame", "previous") if has_cframe else "0",
        "frame.size": at(frame, "f_lineno", (11, "localsplus")),
        "frame.previous": at(frame, "f_back", (11, "previous")),
        "frame.code": at(frame, "f_code", (13, "f_executable")),
        "frame.instruction": at(frame, "f_lasti", (11, "prev_instr"), (13, "instr_ptr")),
        "frame.owner": at(frame, (12, "owner")),
        "frame.bytecode_index": at(frame, (14, "tlbc_index")) if free_threaded else "0",
        "code.size": at(code, "co_code_adaptive") if minor >= 11 else f"sizeof({code})",
        "code.name": at(code, "co_name", (11, "co_qualname")),
        "code.file": at(code, "co_filename"),
        "code.lines": at(code, "co_lnotab", (10, "co_linetable")),
        "code.first_line": at(code, "co_firstlineno"),
        "code.version": at(code, (12, "co_version")),
        "code.bytecodes": at(code, (14, "co_tlbc")) if free_threaded else "0",
        "code.flags": at(code, "co_flags") if minor < 11 else "0",
        "object.type": at("PyObject", "ob_type"),
        "object.size": at("PyVarObject", "ob_size"),
        "object.shared_references": at("PyObject", "ob_ref_shared") if free_threaded else "0",
        "type.basic_size": at("PyTypeObject", "tp_basicsize"),
        "type.dealloc": at("PyTypeObject", "tp_dealloc"),
        "string.length": at("PyASCIIObject", "length"),
        "string.state": at("PyASCIIObject", "state"),
        "string.ascii_data": "sizeof(PyASCIIObject)",
        "string.compact_data": "sizeof(PyCompactUnicodeObject)",
        "bytes.data": at("PyBytesObject", "ob_sval"),
    }


def measure(folder: str, expressions: dict[str, str], free_threaded: bool) -> dict[str, int]:
    flags = ["-O2", "-I", folder, "-I", f"{folder}/internal", "-I", f"{folder}/internal/mimalloc"]
    return evaluate(PRELUDE, expressions, flags + ["-DPy_GIL_DISABLED=1"] * free_threaded,
                    os.environ.get("CC", "cc"))


def make_row(folder: str, minor: int, free_threaded: bool) -> Row:
    members = offsets(minor, free_threaded)
    expressions = {"layout.minor": str(minor), "free_threaded": str(int(free_threaded)),
                   "layout.kind_shift": "BIT(kind)"}
    if minor >= 12:
        expressions["layout.entry_owner"] = \
            "FRAME_OWNED_BY_" + ("INTERPRETER" if minor >= 14 else "CSTACK")
    expressions |= {f"layout.at.{name}": value for name, value in members.items()}
    if minor >= 13:
        expressions |= {f"told.{name}": f"offsetof(_Py_DebugOffsets, {member})"
                        for name, member in TOLD.items() if members[name] != "0"}
    bits = measure(folder, {name: f"BIT({name}) - BIT(kind)" for name in ("compact", "ascii")},
                   free_threaded)
    assert bits == {"compact": 3, "ascii": 4}, "python_string_locate() takes this order for granted"
    return {name: value for name, value in measure(folder, expressions, free_threaded).items()
            if value}


def main(folders: list[str]) -> None:
    if not folders:
        sys.exit(__doc__)
    minors = {measure(folder, {"minor": "PY_MINOR_VERSION"}, False)["minor"]: folder
              for folder in folders}
    write_table("symbols/runtime/python/layouts.inc",
                [make_row(folder, minor, free_threaded) for minor, folder in sorted(minors.items())
                 for free_threaded in (False, True) if minor >= 13 or not free_threaded])


if __name__ == "__main__":
    main(sys.argv[1:])
