#!/usr/bin/env python3
"""perl.py CORE...: writes Perl's table of offsets, with two rows for each version's headers.

CORE is the folder that has perl.h and config.h. One row is for builds with threads, and one for
those without. The offsets are those of every 64-bit build.
"""

import sys

from common import Row, evaluate, write_table

# Keeps the build's own choice of threads, and its C library, out of the way.
PRELUDE = """
#include "config.h"
#undef I_XLOCALE
#undef USE_ITHREADS
#undef USE_THREADS
#undef USE_REENTRANT_API
#undef MULTIPLICITY
#if THREADS
#define USE_ITHREADS
#define MULTIPLICITY
#endif
#include "EXTERN.h"
#include "perl.h"
#ifndef SVphv_HasAUX
#define SVphv_HasAUX SVf_OOK
#endif
#ifndef CXp_EVALBLOCK
#define CXp_EVALBLOCK CXp_TRYBLOCK
#endif
#if PERL_VERSION >= 36
#define HV_AUX offsetof(struct xpvhv_with_aux, xhv_aux)
#else
#define HV_AUX 0
#endif
_Static_assert(SVt_PVFM == SVt_PVCV + 1 && CXt_NULL == 0 && CXTYPEMASK == 0xf, "see the walker");
"""


def at(structure: str, member: str) -> str:
    return f"offsetof({structure}, {member})"


def past(structure: str, member: str) -> str:
    return f"{at(structure, member)} + sizeof((({structure} *)0)->{member})"


MEMBERS = {
    "version": "PERL_VERSION",
    "has_threads": "THREADS",
    "info_size": past("PERL_SI", "si_cxsubix"),
    "info_stack": at("PERL_SI", "si_stack"),
    "info_contexts": at("PERL_SI", "si_cxstack"),
    "info_previous": at("PERL_SI", "si_prev"),
    "info_top": at("PERL_SI", "si_cxix"),
    "info_top_sub": at("PERL_SI", "si_cxsubix"),
    "context_size": "sizeof(PERL_CONTEXT)",
    "context_cop": at("PERL_CONTEXT", "blk_oldcop"),
    "context_return": at("PERL_CONTEXT", "blk_sub.retop"),
    "context_outer_sub": at("PERL_CONTEXT", "blk_sub.old_cxsubix"),
    "context_cv": at("PERL_CONTEXT", "blk_sub.cv"),
    "sv_size": "sizeof(SV)",
    "sv_flags": at("SV", "sv_flags"),
    "sv_value": at("SV", "sv_u"),
    "cv_size": past("XPVCV", "xcv_flags"),
    "cv_stash": at("XPVCV", "xcv_stash"),
    "cv_start": at("XPVCV", "xcv_start_u"),
    "cv_name": at("XPVCV", "xcv_gv_u"),
    "cv_flags": at("XPVCV", "xcv_flags"),
    "gv_size": "sizeof(XPVGV)",
    "gv_name": at("XPVGV", "xiv_u"),
    "gv_stash": at("XPVGV", "xnv_u"),
    "hv_max": at("XPVHV", "xhv_max"),
    "hv_aux": "HV_AUX",
    "aux_size": past("struct xpvhv_aux", "xhv_name_count"),
    "aux_name": at("struct xpvhv_aux", "xhv_name_u"),
    "aux_name_count": at("struct xpvhv_aux", "xhv_name_count"),
    "hek_text": at("HEK", "hek_key"),
    "op_next": at("OP", "op_next"),
    "op_type": past("OP", "op_targ"),  # a bit field
    "cop_line": at("COP", "cop_line"),
    "type_block": "CXt_BLOCK",
    "type_sub": "CXt_SUB",
    "type_format": "CXt_FORMAT",
    "type_eval": "CXt_EVAL",
    "type_cv": "SVt_PVCV",
    "sub_is_repeated": "CXp_MULTICALL",
    "sub_is_fake": "CXp_SUB_RE_FAKE",
    "eval_is_string": "CXp_REAL",
    "eval_is_block": "CXp_EVALBLOCK",
    "cv_is_named": "CVf_NAMED",
    "cv_is_lexical": "CVf_LEXICAL",
    "hv_has_aux": "SVphv_HasAUX",
}

WITH_THREADS = {
    "cop_size": past("COP", "cop_file"),
    "cop_file": at("COP", "cop_file"),
    "interpreter_size": past("PerlInterpreter", "Icurstackinfo"),
    "interpreter_stack": at("PerlInterpreter", "Istack_base"),
    "interpreter_op": at("PerlInterpreter", "Iop"),
    "interpreter_cop": at("PerlInterpreter", "Icurcop"),
    "interpreter_info": at("PerlInterpreter", "Icurstackinfo"),
    "interpreter_env": at("PerlInterpreter", "Itop_env"),
}

WITHOUT_THREADS = {
    "cop_size": past("COP", "cop_filegv"),
    "cop_file": at("COP", "cop_filegv"),
}


def row(core: str, threads: bool) -> Row:
    return evaluate(PRELUDE, MEMBERS | (WITH_THREADS if threads else WITHOUT_THREADS),
                    ["-D_GNU_SOURCE", "-D_REENTRANT", f"-DTHREADS={threads:d}", f"-I{core}"])


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    rows = [row(core, threads) for core in sys.argv[1:] for threads in (False, True)]
    write_table("symbols/runtime/perl/perl_offsets.inc",
                sorted(rows, key=lambda row: row["version"]))
