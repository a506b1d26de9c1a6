#include "live/codec/pprof_keywords.h"

#include "live/events/decoder_ops.h"

const char *const pprof_stack_methods[STACKS_LBR + 1] = {
	[STACKS_FP] = "fp",
	[STACKS_DWARF] = "dwarf",
	[STACKS_LBR] = "lbr",
};

const char *const pprof_stack_ends[UNWIND_END_COUNT] = {
	[UNWIND_TRUNCATED] = "truncated-unknown",
	[UNWIND_FRAME_LIMIT] = "truncated-frame-limit",
	[UNWIND_DUMP_FULL] = "truncated-dump-full",
	[UNWIND_STACK_UNREAD] = "truncated-stack-unread",
	[UNWIND_NOT_TAKEN] = "truncated-not-taken",
	[UNWIND_SCRIPT_CUT] = "truncated-script-cut",
	[UNWIND_ON_HEAP] = "truncated-on-heap",
	[UNWIND_CALLS_DROPPED] = "truncated-calls-dropped",
	[UNWIND_BROKEN] = "broken-unknown",
	[UNWIND_NO_FRAME_POINTER] = "broken-no-frame-pointer",
	[UNWIND_NO_CFI] = "broken-no-cfi",
	[UNWIND_BAD_CFI] = "broken-bad-cfi",
	[UNWIND_NO_MAPPING] = "broken-no-mapping",
	[UNWIND_CALLER_SKIPPED] = "broken-caller-skipped",
	[UNWIND_SCRIPT_UNREAD] = "broken-script-unread",
	[UNWIND_SCRIPT_JIT] = "broken-script-jit",
	[UNWIND_TABLE_PENDING] = "broken-table-pending",
	[UNWIND_PARTIAL] = "partial",
};

const char *const pprof_name_gaps[NAME_STATUS_COUNT] = {
	[NAME_LOADING] = "loading",
	[NAME_STRIPPED] = "stripped",
	[NAME_FILE_GONE] = "file-gone",
	[NAME_FILE_DENIED] = "file-denied",
	[NAME_TOO_LARGE] = "too-large",
	[NAME_NO_MEMORY] = "no-memory",
	[NAME_NO_MAPPING] = "no-mapping",
	[NAME_NO_JIT_MAP] = "no-jit-map",
	[NAME_JIT_MAP_REFUSED] = "jit-map-refused",
	[NAME_NOT_IN_JIT_MAP] = "not-in-jit-map",
	[NAME_KERNEL_HIDDEN] = "kernel-hidden",
	[NAME_NOT_IN_KERNEL] = "not-in-kernel",
	[NAME_OTHER_KERNEL] = "other-kernel",
	[NAME_OUT_OF_REACH] = "out-of-reach",
	[NAME_NOT_GIVEN] = "not-given",
	[NAME_INTERPRETER] = "interpreter",
	[NAME_CODE_UNREAD] = "code-unread",
};

const char *const pprof_line_gaps[LINE_STATUS_COUNT] = {
	[LINE_LOADING] = "loading",
	[LINE_NO_DWARF] = "no-dwarf",
	[LINE_NOT_IN_DWARF] = "not-in-dwarf",
	[LINE_ZSTD] = "zstd",
	[LINE_NO_SHARED_FILE] = "no-shared-file",
	[LINE_BAD_DWARF] = "bad-dwarf",
	[LINE_TOO_LARGE] = "too-large",
	[LINE_NO_MEMORY] = "no-memory",
	[LINE_FILE_CHANGED] = "file-changed",
	[LINE_KERNEL] = "kernel",
	[LINE_GENERATED] = "generated",
	[LINE_NOT_GIVEN] = "not-given",
	[LINE_INTERPRETER] = "interpreter",
	[LINE_INLINING_HIDDEN] = "inlining-hidden",
};

const char *pprof_served_name(const char *name)
{
	g_autofree char *plain = g_strconcat(g_ascii_isdigit(*name) ? "_" : "", name, NULL);

	return g_intern_string(g_strcanon(plain, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_'));
}

const char *pprof_key_label(const char *key)
{
	static const char *const taken[] = {
		PPROF_LABEL_COMM,
		PPROF_LABEL_PROCESS,
		PPROF_LABEL_CGROUP,
		PPROF_LABEL_STACK,
		PPROF_LABEL_PID,
		PPROF_LABEL_TID,
		PPROF_LABEL_CPU,
		PPROF_LABEL_TIME,
		PPROF_LABEL_EVENT,
		PPROF_LABEL_TICKS,
		PPROF_LABEL_IDLE_CLASS,
		PPROF_LABEL_HOST,
		NULL,
	};
	g_autofree char *other = g_strconcat(FIELD_PREFIX, key, NULL);

	return g_intern_string(g_strv_contains(taken, key) ? other : key);
}

unsigned int pprof_word_index(const char *const *words, unsigned int count, const char *word,
			      unsigned int otherwise)
{
	for (unsigned int i = 0; i < count; i++)
		if (!strcmp(words[i] ?: "", word))
			return i;
	return otherwise;
}
