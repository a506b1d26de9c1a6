/*
 * A method written in C has a frame of its own on Ruby's stack, such as `String#gsub`, which names
 * it better than its C functions do. So all is machinery but the parts that are listed here.
 */
#include "symbols/runtime/machinery/machinery_rules.h"

static const struct name_rule names[] = {
	{ ROLE_COLLECTOR, "rb_gc rb_gc_start rb_gc_mark", PART_COLLECTOR },
	{ ROLE_KEPT,
	  "rb_gc_mark_* rb_mark_* rb_gc_obj_free* rb_gc_impl_mark* gc_mark* gc_sweep* *_mark_and_move",
	  PART_COLLECTOR },
	{ ROLE_KEPT, "onig_* match_at", PART_REGEX },
	{ ROLE_KEPT,
	  "rb_parser_* ruby_yyparse yycompile* pm_* rb_iseq_new* rb_iseq_compile* rb_iseq_load "
	  "rb_yjit_gen_* rb_yjit_compile_* rb_zjit_compile_* _ZN4yjit* _ZN4zjit*",
	  PART_COMPILER },
	{ ROLE_ENTRY,
	  "main _start ruby_run_node ruby_options ruby_setup ruby_init ruby_cleanup ruby_process_options "
	  "ruby_qsort rb_native_mutex_lock rb_native_cond_*wait",
	  NULL },
	{ ROLE_MACHINERY, "rb_* ruby_* st_* vm_* onigenc_*", NULL },
	{},
};

const struct machinery_rules ruby_machinery = {
	.language = "ruby",
	.loops = "rb_vm_exec vm_exec",
	.loop_caller = "rb_iseq_eval",
	.names = names,
	.default_role = ROLE_MACHINERY,
	.builtins_have_frames = true,
};
