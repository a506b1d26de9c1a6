#!/usr/bin/python3
"""ruby.py VERSION PREFIX HEADERS [VERSION PREFIX HEADERS]...: writes Ruby's table of offsets.

VERSION is such as 3.4. PREFIX is an installation of it, for its public headers and configuration.
HEADERS has the internal ones, which Ruby does not install: the folder of that version in the gem
datadog-ruby_core_source. No member that is used comes after one whose size depends on the CPU.
"""

import sys
from pathlib import Path

from common import evaluate, write_table

PRELUDE = """
#include "vm_core.h"
#include "iseq.h"
#include "method.h"
#include "internal/class.h"
#include "internal/imemo.h"
typedef struct rb_iseq_constant_body body;
#define IMEMO(type) (T_IMEMO | (type) << FL_USHIFT)
"""

ALL = {
    "ec_thread": "offsetof(rb_execution_context_t, thread_ptr)",
    "ec_stack_start": "offsetof(rb_execution_context_t, machine.stack_start)",
    "ec_stack_size": "offsetof(rb_execution_context_t, machine.stack_maxsize)",
    "frame_size": "sizeof(rb_control_frame_t)",
    "frame_jit_return": "offsetof(rb_control_frame_t, jit_return)",
    "iseq_body": "offsetof(rb_iseq_t, body)",
    "body_size": "offsetof(body, iseq_size)",
    "body_encoded": "offsetof(body, iseq_encoded)",
    "body_path": "offsetof(body, location.pathobj)",
    "body_label": "offsetof(body, location.label)",
    "body_first_line": "offsetof(body, location.first_lineno)",
    "body_infos": "offsetof(body, insns_info.body)",
    "body_info_count": "offsetof(body, insns_info.size)",
    "body_info_index": "offsetof(body, insns_info.succ_index_table)",
    "info_size": "sizeof(struct iseq_insn_info_entry)",
    "def_id": "offsetof(rb_method_definition_t, original_id)",
    "string_embedded": "offsetof(struct RString, as.embed.ary)",
    "last_operator": "tLAST_OP_ID",
    "array_length_mask": "RARRAY_EMBED_LEN_MASK",
    "old_flags": "RUBY_FL_PROMOTED",
    "singleton_flag": "RUBY_FL_SINGLETON",
}

ONLY_3_1 = {
    "string_length_mask": "RSTRING_EMBED_LEN_MASK",
    "class_ext": "offsetof(struct RClass, ptr)",
    "class_variables": "offsetof(rb_classext_t, iv_tbl)",
    "table_entries": "offsetof(st_table, entries)",
    "table_count": "offsetof(st_table, entries_bound)",
}

ONLY_3_2 = {
    "class_variables": "sizeof(struct RClass) + offsetof(rb_classext_t, iv_ptr)",
    "shape_size": "sizeof(rb_shape_t)",
    "shape_name": "offsetof(rb_shape_t, edge_name)",
    "shape_count": "offsetof(rb_shape_t, next_iv_index)",
    "shape_type": "offsetof(rb_shape_t, type)",
    "shape_parent": "offsetof(rb_shape_t, parent_id)",
    "shape_variable": "SHAPE_IVAR",
}

FROM_3_3 = {
    "thread_native": "offsetof(rb_thread_t, nt)",
    "native_id": "offsetof(struct rb_native_thread, thread_id)",
    "class_path": "sizeof(struct RClass) + offsetof(rb_classext_t, classpath)",
    "class_attached":
        "sizeof(struct RClass) + offsetof(rb_classext_t, as.singleton_class.attached_object)",
}

# What walker/ruby.h takes for granted.
FIXED = {
    "T_MASK": 0x1f, "T_CLASS": 2, "T_MODULE": 3, "T_STRING": 5, "T_ARRAY": 7,
    "RUBY_FL_FREEZE": 0x800, "RSTRING_NOEMBED": 0x2000, "RARRAY_EMBED_FLAG": 0x2000,
    "RARRAY_EMBED_LEN_SHIFT": 15, "RUBY_ID_SCOPE_SHIFT": 4, "VM_INSN_INFO_TABLE_IMPL": 2,
    "IMEMO(IMEMO_MASK)": 0xf01a, "IMEMO(imemo_svar)": 0x201a, "IMEMO(imemo_ment)": 0x601a,
    "IMEMO(imemo_iseq)": 0x701a,
    "VM_FRAME_MAGIC_MASK": 0x7fff0001, "VM_FRAME_MAGIC_METHOD": 0x11110001,
    "VM_FRAME_MAGIC_TOP": 0x44440001, "VM_FRAME_MAGIC_CFUNC": 0x55550001,
    "VM_FRAME_MAGIC_IFUNC": 0x66660001, "VM_FRAME_MAGIC_EVAL": 0x77770001,
    "VM_FRAME_MAGIC_DUMMY": 0x79990001, "VM_ENV_FLAG_LOCAL": 2, "VM_FRAME_FLAG_FINISH": 0x20,
    "VM_FRAME_FLAG_BMETHOD": 0x40,
    "offsetof(rb_execution_context_t, cfp)": 16,
    "offsetof(rb_control_frame_t, iseq)": 16, "offsetof(rb_control_frame_t, ep)": 32,
    "offsetof(rb_method_definition_t, method_serial) - "
    "offsetof(rb_method_definition_t, original_id)": 8,
    "offsetof(rb_method_entry_t, def)": 16, "offsetof(rb_method_entry_t, owner)": 32,
    "offsetof(struct vm_svar, cref_or_me)": 8, "offsetof(struct iseq_insn_info_entry, line_no)": 0,
    "offsetof(struct RString, as.heap.ptr)": 24, "offsetof(struct RArray, as.heap.ptr)": 32,
}


def layout(version: str, prefix: Path, headers: Path) -> dict[str, int]:
    major, minor = map(int, version.split("."))
    public = prefix / "include" / f"ruby-{major}.{minor}.0"
    configured = next(public.glob("*/ruby/config.h")).parents[1]
    flags = [f"-I{folder.resolve()}" for folder in (headers, public, configured)]
    fixed = evaluate(PRELUDE, {f"n{i}": name for i, name in enumerate(FIXED)}, flags)
    for (name, expected), value in zip(FIXED.items(), fixed.values()):
        if value != expected:
            sys.exit(f"Ruby {version} has {value:#x} for {name}: change walker/ruby.h")
    members = ALL | {(3, 1): ONLY_3_1, (3, 2): ONLY_3_2}.get((major, minor), FROM_3_3)
    return {"major": major, "minor": minor} | evaluate(PRELUDE, members, flags)


def main(arguments: list[str]) -> None:
    if not arguments or len(arguments) % 3:
        sys.exit(__doc__)
    rows = [layout(version, Path(prefix), Path(headers))
            for version, prefix, headers in zip(*[iter(arguments)] * 3)]
    write_table("symbols/runtime/ruby/layouts.inc", rows)


main(sys.argv[1:])
