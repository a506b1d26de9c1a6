/* Perl from 5.32 on, with threads or without, in the program or in libperl. */
#include "symbols/runtime/walker/perl.h"
#include "symbols/runtime/interpreters.h"

#define OP_NAME_MAX 64
#define OPS_BEFORE_LEAVESUB 180 /* at least */

struct perl_binary {
	struct interpreter_binary base;
	struct perl_layout layout;
	uint64_t first_interpreter; /* the address of PL_curinterp */
	uint64_t op_names;	    /* and that of PL_op_name */
};

static const struct perl_offsets known_offsets[] = {
#include "symbols/runtime/perl/perl_offsets.inc"
};

static uint64_t find_variable(const struct elf_file *file, const char *name)
{
	GElf_Sym symbol;

	return elf_file_find_symbol(file, SHT_DYNSYM, name, &symbol) ? symbol.st_value : 0;
}

static bool read_constant(const struct elf_file *file, const char *name, void *value, size_t size)
{
	uint64_t address = find_variable(file, name);

	return address && elf_file_copy_at(file, address, value, size);
}

/* A release that has no row is known if those before and after it have the same offsets. */
static const struct perl_offsets *find_offsets(uint8_t version, bool has_threads)
{
	const struct perl_offsets *before = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(known_offsets); i++) {
		const struct perl_offsets *row = &known_offsets[i];

		if (row->has_threads != has_threads)
			continue;
		if (row->version == version)
			return row;
		if (row->version > version) {
			size_t size = sizeof(*row) - offsetof(struct perl_offsets, has_threads);

			return before && !memcmp(&before->has_threads, &row->has_threads, size)
				       ? row
				       : NULL;
		}
		before = row;
	}
	return NULL;
}

static bool find_layout(const struct elf_file *file, struct perl_binary *binary)
{
	struct perl_layout *layout = &binary->layout;
	bool has_threads = find_variable(file, "PL_thr_key");
	uint8_t version;

	if (file->header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    !read_constant(file, "PL_version", &version, sizeof(version)))
		return false;

	const struct perl_offsets *offsets = find_offsets(version, has_threads);

	if (!offsets)
		return false;
	layout->at = *offsets;
	binary->op_names = find_variable(file, "PL_op_name");
	if (has_threads) {
		binary->first_interpreter = find_variable(file, "PL_curinterp");
		return read_constant(file, "PL_interp_size", &layout->interpreter_extent,
				     sizeof(layout->interpreter_extent));
	}
	layout->op = find_variable(file, "PL_op");
	layout->cop = find_variable(file, "PL_curcop");
	layout->info = find_variable(file, "PL_curstackinfo");
	return layout->op && layout->cop && layout->info;
}

static struct interpreter_binary *perl_detect(const struct elf_file *file)
{
	if (!find_variable(file, "Perl_runops_standard"))
		return NULL;

	struct perl_binary *binary = g_new0(struct perl_binary, 1);

	binary->base.supported = find_layout(file, binary);
	return &binary->base;
}

/* Ops are numbered anew in most releases. */
static bool find_op_types(struct process_memory *memory, uint64_t table, uint16_t *types)
{
	static const char *const wanted[PERL_OPS] = {
		[PERL_LEAVESUB] = "leavesub",
		[PERL_RETURN] = "return",
		[PERL_NEXTSTATE] = "nextstate",
		[PERL_DBSTATE] = "dbstate",
	};
	unsigned int missing = PERL_OPS;

	for (uint16_t type = OPS_BEFORE_LEAVESUB; missing && type <= PERL_OP_TYPE_MASK; type++) {
		uint64_t address = process_memory_u64(memory, table + type * sizeof(uint64_t));
		g_autofree char *name = process_memory_string(memory, address, OP_NAME_MAX);

		if (!name)
			return false;
		for (size_t i = 0; i < PERL_OPS; i++) {
			if (!types[i] && g_str_equal(name, wanted[i])) {
				types[i] = type;
				missing--;
			}
		}
	}
	return !missing;
}

/* A stack of contexts has its top sub at or below its top. */
static bool is_stack_info(struct process_memory *memory, const struct perl_offsets *at,
			  uint64_t info)
{
	g_autofree int32_t *words = process_memory_dup(memory, info, at->info_size);
	uint8_t type;

	if (!words)
		return false;

	int32_t top_sub = words[at->info_top_sub / sizeof(*words)];

	return top_sub >= -1 && top_sub <= words[at->info_top / sizeof(*words)] &&
	       process_memory_read(memory, process_memory_u64(memory, info + at->info_contexts),
				   &type, sizeof(type));
}

static bool perl_attach(struct interpreter_process *process)
{
	const struct perl_binary *binary = (const void *)process->binary;
	struct perl_layout *layout = WALK_CAST(process->entry.layout, struct perl_layout);
	struct process_memory *memory = process->memory;

	*layout = binary->layout;
	layout->op += process->bias;
	layout->cop += process->bias;
	layout->info += process->bias;
	if (!find_op_types(memory, binary->op_names + process->bias, layout->op_types))
		return false;
	if (!layout->at.has_threads)
		return is_stack_info(memory, &layout->at, process_memory_u64(memory, layout->info));

	/* This stays 0 in a libperl whose program has a copy of the variable. */
	uint64_t perl = process_memory_u64(memory, binary->first_interpreter + process->bias);

	return !perl ||
	       is_stack_info(memory, &layout->at,
			     process_memory_u64(memory, perl + layout->at.interpreter_info));
}

static const char *name_of_block(uint16_t flags)
{
	static const struct {
		uint16_t flag;
		const char *name;
	} blocks[] = {
		{ PERL_FRAME_MAIN, "(main)" },
		{ PERL_FRAME_FILE, "(require)" },
		{ PERL_FRAME_EVAL, "(eval)" },
		{ PERL_FRAME_SORT, "(sort)" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++) {
		if (flags & blocks[i].flag)
			return blocks[i].name;
	}
	return NULL;
}

/* Perl stores a name in Latin-1 if all of its characters are in there. */
static void append_name(GString *out, const char *name)
{
	if (g_utf8_validate(name, -1, NULL)) {
		g_string_append(out, name);
		return;
	}
	for (; *name; name++)
		g_string_append_unichar(out, (guchar)*name);
}

static bool perl_name_code(const struct walker_frame *frame, struct script_code *code)
{
	const char *names[WALK_NAMES];

	if (!walker_frame_names(frame, names))
		return false;

	GString *name = g_string_new(name_of_block(frame->flags));

	if (*names[WALK_SCOPE]) {
		append_name(name, names[WALK_SCOPE]);
		g_string_append(name, "::");
	}
	append_name(name, names[WALK_FUNCTION]);
	code->name = g_string_free(name, FALSE);
	/* Each eval of a string numbers its file, such as "(eval 12)". They count as one. */
	if (g_str_has_prefix(names[WALK_FILE], "(eval ") ||
	    (!*names[WALK_FILE] && (frame->flags & PERL_FRAME_EVAL)))
		code->file = g_strdup("(eval)");
	else if (*names[WALK_FILE])
		code->file = g_strdup(names[WALK_FILE]);
	return *code->name;
}

const struct interpreter_ops perl_interpreter = {
	.name = "perl",
	.language = WALKER_PERL,
	.file_prefixes = (const char *const[]){ "perl", "libperl", NULL },
	.detect = perl_detect,
	.attach = perl_attach,
	.name_code = perl_name_code,
};
