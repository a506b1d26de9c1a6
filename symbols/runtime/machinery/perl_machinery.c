/* Perl's built-in functions are opcodes, so all is machinery but the parts that are listed here. */
#include "symbols/runtime/machinery/machinery_rules.h"

static const struct name_rule names[] = {
	{ ROLE_KEPT, "Perl_regexec_flags Perl_re_intuit_start Perl_pregexec", PART_REGEX },
	{ ROLE_KEPT,
	  "Perl_yyparse Perl_yylex Perl_lex_* Perl_parse_* Perl_ck_* Perl_rpeep Perl_peep Perl_pad_find* Perl_pad_a* Perl_new*OP Perl_op_* Perl_Slab_* Perl_finalize_optree Perl_optimize_optree Perl_scalar Perl_scalarvoid Perl_skipspace* Perl_scan_* "
	  "Perl_newATTRSUB* Perl_re_op_compile Perl_re_compile Perl_pregcomp",
	  PART_COMPILER },
	{ ROLE_KEPT, "Perl_pp_sort Perl_sortsv*", PART_SORT },
	{ ROLE_ENTRY, "main _start perl_*", NULL },
	{ ROLE_KEPT, "XS_* boot_* PerlIO* Perl_PerlIO*", NULL },
	{ ROLE_MACHINERY, "Perl_*", NULL },
	{},
};

const struct machinery_rules perl_machinery = {
	.language = "perl",
	.loops = "Perl_runops_standard Perl_runops_debug",
	.opcodes_reenter = true, /* docatch(), for an eval in a callback */
	.names = names,
	.default_role = ROLE_MACHINERY,
	.opcode_count_min = 300,
};
