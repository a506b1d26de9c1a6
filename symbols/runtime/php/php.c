/* PHP 7.4 to 8.5, in builds without threads: the command line, FPM, CGI and Apache's module. */
#include "symbols/runtime/walker/php.h"
#include "symbols/runtime/interpreters.h"

struct php_binary {
	struct interpreter_binary base;
	struct php_layout layout;
};

static const struct php_offsets known_offsets[] = {
#include "symbols/runtime/php/php_offsets.inc"
};

/*
 * Each built-in extension has the text that tells which extensions fit, such as "API20220829,NTS".
 */
static const struct php_offsets *find_offsets(const struct elf_file *file)
{
	struct elf_section constants;

	if (!elf_file_read(file, ".rodata", &constants))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(known_offsets); i++) {
		g_autofree char *id = g_strdup_printf("API%u,NTS", known_offsets[i].api);

		if (memmem(constants.data.bytes, constants.data.size, id, strlen(id)))
			return &known_offsets[i];
	}
	return NULL;
}

static struct interpreter_binary *php_detect(const struct elf_file *file)
{
	GElf_Sym globals;

	if (!elf_file_find_symbol(file, SHT_DYNSYM, "zend_execute_ex", &globals))
		return NULL;

	struct php_binary *binary = g_new0(struct php_binary, 1);
	const struct php_offsets *offsets = find_offsets(file);
	bool is_x86 = file->header.e_machine == EM_X86_64;

	if (offsets && file->header.e_ident[EI_CLASS] == ELFCLASS64 &&
	    elf_file_find_symbol(file, SHT_DYNSYM, "executor_globals", &globals)) {
		binary->base.supported = true;
		binary->layout = (struct php_layout){
			.globals = globals.st_value,
			.at = *offsets,
			.frame_register = is_x86 ? 14 : 27,
			.opline_register = is_x86 ? 15 : 28,
		};
	}
	return &binary->base;
}

/*
 * Checks a member before the frame and one beside it. Both are 0 until the first request, which
 * FPM's master never gets, and its workers should not be late for.
 */
static bool php_attach(struct interpreter_process *process)
{
	struct php_layout *layout = WALK_CAST(process->entry.layout, struct php_layout);
	uint64_t limit, page_size;

	*layout = ((const struct php_binary *)process->binary)->layout;
	layout->globals += process->bias;

	uint64_t limit_at = layout->globals + layout->at.globals_cache_limit;

	return process_memory_read(process->memory, limit_at, &limit, sizeof(limit)) &&
	       process_memory_read(process->memory, layout->globals + layout->at.globals_page_size,
				   &page_size, sizeof(page_size)) &&
	       (!limit || limit == limit_at) && !(page_size & (page_size - 1));
}

static void describe(const struct walker_frame *frame, const char *const names[WALK_NAMES],
		     struct script_code *code)
{
	const char *scope = names[WALK_SCOPE], *name = names[WALK_FUNCTION];

	if (!*name)
		name = frame->flags & PHP_FRAME_EVAL ? "{eval}" : "{main}";
	/* A closure's name repeats the namespace, or from 8.4 on says exactly where it is. */
	if (*scope && g_str_has_suffix(name, "\\{closure}"))
		name = "{closure}";
	if (*scope && !g_str_has_prefix(name, "{closure:"))
		code->name = g_strconcat(scope, "::", name, NULL);
	else
		code->name = g_strdup(name);
	code->file = *names[WALK_FILE] ? g_strdup(names[WALK_FILE]) : NULL;
	code->first_line = frame->number;
}

static bool php_name_code(const struct walker_frame *frame, struct script_code *code)
{
	const char *names[WALK_NAMES];

	if (!walker_frame_names(frame, names))
		return false;
	describe(frame, names, code);
	return true;
}

/* Any other string may have been freed since the sample, and its address reused. */
static char *read_permanent_string(struct process_memory *memory, const struct php_offsets *at,
				   uint64_t string)
{
	if (!string)
		return g_strdup("");

	uint32_t flags = process_memory_u32(memory, string + at->string_flags);
	g_autofree char *text =
		process_memory_string(memory, string + at->string_text, SCRIPT_NAME_MAX);

	if ((flags & PHP_TYPE_MASK) != PHP_TYPE_STRING || !(flags & at->string_permanent))
		return NULL;
	return g_steal_pointer(&text);
}

/* Reading the strings also maps their pages, so that the walker gets them from now on. */
static bool php_read_code(struct interpreter_process *process, const struct walker_frame *frame,
			  struct script_code *code)
{
	const struct php_offsets *at = &((const struct php_binary *)process->binary)->layout.at;

	if (!(frame->flags & PHP_FRAME_UNREAD))
		return false;

	g_autofree char *file = read_permanent_string(process->memory, at, frame->identity);
	g_autofree char *scope = read_permanent_string(process->memory, at, frame->detail);
	g_autofree char *name = read_permanent_string(process->memory, at, frame->code);

	if (!scope || !name)
		return false;
	describe(frame, (const char *const[]){ file ?: "", scope, name }, code);
	return true;
}

const struct interpreter_ops php_interpreter = {
	.name = "php",
	.language = WALKER_PHP,
	.file_prefixes = (const char *const[]){ "php", "libphp", "lsphp", NULL },
	/* opcache's code takes the loop's frame. PCRE's runs only under a frame like preg_match. */
	.generated_code = NATIVE_LOOP,
	.detect = php_detect,
	.attach = php_attach,
	.name_code = php_name_code,
	.read_code = php_read_code,
};
