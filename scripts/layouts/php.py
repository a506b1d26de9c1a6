#!/usr/bin/env python3
"""php.py INCLUDE...: writes PHP's table of offsets, with a row for each version's headers.

INCLUDE is what `php-config --include-dir` prints. The offsets are those of every 64-bit build
without threads.
"""

import sys

from common import Row, evaluate, write_table

PRELUDE = '#include "php.h"\n#include "zend_generators.h"'


def at(structure: str, member: str) -> str:
    return f"offsetof({structure}, {member})"


MEMBERS = {
    "api": "ZEND_MODULE_API_NO",
    "globals_cache_limit": at("zend_executor_globals", "symtable_cache_limit"),
    "globals_page_size": at("zend_executor_globals", "vm_stack_page_size"),
    "globals_frame": at("zend_executor_globals", "current_execute_data"),
    "frame_size": at("zend_execute_data", "prev_execute_data") + " + 8",
    "frame_opline": at("zend_execute_data", "opline"),
    "frame_function": at("zend_execute_data", "func"),
    "frame_this": at("zend_execute_data", "This.value"),
    "frame_info": at("zend_execute_data", "This.u1.type_info"),
    "frame_previous": at("zend_execute_data", "prev_execute_data"),
    "function_size": at("zend_op_array", "line_end") + " + 4",
    "function_name": at("zend_op_array", "function_name"),
    "function_scope": at("zend_op_array", "scope"),
    "function_count": at("zend_op_array", "last"),
    "function_opcodes": at("zend_op_array", "opcodes"),
    "function_file": at("zend_op_array", "filename"),
    "function_first_line": at("zend_op_array", "line_start"),
    "function_last_line": at("zend_op_array", "line_end"),
    "builtin_size": at("zend_internal_function", "scope") + " + 8",
    "op_size": "sizeof(zend_op)",
    "op_line": at("zend_op", "lineno"),
    "class_name": at("zend_class_entry", "name"),
    "string_flags": at("zend_string", "gc.u.type_info"),
    "string_text": at("zend_string", "val"),
    "generator_frame": at("zend_generator", "execute_data"),
    "generator_parent": at("zend_generator", "node.parent"),
    "generator_placeholder": at("zend_generator", "execute_fake"),
    "call_top": "ZEND_CALL_TOP",
    "call_generator": "ZEND_CALL_GENERATOR",
    "string_permanent": "IS_STR_PERMANENT",
}


def row(include: str) -> Row:
    folders = [f"-I{include}/{folder}" for folder in ("", "main", "Zend", "TSRM")]
    return evaluate(PRELUDE, MEMBERS, ["-D_GNU_SOURCE", *folders])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    write_table("symbols/runtime/php/php_offsets.inc",
                sorted(map(row, sys.argv[1:]), key=lambda row: row["api"]))
