#include "symbols/disasm/function_source.h"

#include "config/base/progress.h"
#include "symbols/core/demangle.h"
#include "symbols/disasm/java_source.h"
#include "symbols/kernel/vmlinux.h"
#include "symbols/load/debug_file.h"
#include "symbols/load/load_module.h"

#define TAB_WIDTH 4
#define NAME_BYTES_MAX 1024
#define SCRIPT_LINES_MAX 200000
#define DECORATOR_LINES_MAX 50
#define WORD_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

struct function_source_cache {
	struct module *module; /* it keeps the container alive */
	const void *container;
	struct dwarf_index *index;
	enum line_status reason;
	uint64_t shift; /* from an address in the code to the same in DWARF */
	struct stat binary;
	struct stat dwarf;
};

void function_source_cache_free(struct function_source_cache *cache)
{
	if (!cache)
		return;
	g_clear_pointer(&cache->index, dwarf_index_free);
	module_unref(cache->module);
	g_free(cache);
}

bool function_source_cache_holds_file(const struct function_source_cache *cache)
{
	return cache && cache->index && dwarf_index_holds_file(cache->index);
}

static void index_file(struct function_source_cache *cache, const struct debug_search *search,
		       const struct elf_file *file, const char *path)
{
	if (cache->index || !file || !elf_file_has_dwarf(file))
		return;
	cache->index = debug_file_index(search, file, path, &cache->reason);
	cache->binary = search->binary->status;
	cache->dwarf = file->status;
}

static void index_binary(struct function_source_cache *cache, const struct load_context *context,
			 struct module *module, const GArray *pids)
{
	struct mapping_hint hint = module->hint;
	enum name_status reason;
	SCOPED_ELF struct elf_file *binary = load_reopen(context, module, pids, &reason);
	const struct debug_search search = {
		.paths = load_search_paths(context),
		.hint = &hint,
		.binary = binary,
		.path = module->path,
	};
	g_autofree char *path = NULL;

	cache->reason = LINE_NO_DWARF;
	if (pids->len)
		hint.tasks[0] = hint.tasks[1] = g_array_index(pids, int32_t, 0);
	index_file(cache, &search, binary, module->path);
	if (binary && !cache->index) {
		SCOPED_ELF struct elf_file *debug = debug_file_find(&search, &path);

		index_file(cache, &search, debug, path);
	}
}

static void index_vmlinux(struct function_source_cache *cache, const struct settings *settings,
			  const struct module *core)
{
	g_autofree char *id = vmlinux_build_id(settings, &core->identity);
	const struct kernel_text text = vmlinux_text_of(core->image, id);
	g_autofree char *path = NULL;
	uint64_t linked_start;
	SCOPED_ELF struct elf_file *file =
		vmlinux_open(&settings->symbols, &text, &linked_start, &path);

	if (file && elf_file_has_dwarf(file)) {
		cache->index = dwarf_index_new(file, NULL, &cache->reason);
		cache->shift = linked_start - text.start;
		cache->binary = cache->dwarf = file->status;
	}
}

static struct function_source_cache *cache_new(const struct load_context *context,
					       const struct machine_code *code, const GArray *pids)
{
	struct function_source_cache *cache = g_new0(struct function_source_cache, 1);
	struct module *module = code->range.module;

	cache->module = module_ref(module);
	cache->container = code->range.container;
	cache->reason = module->kind == MODULE_KERNEL ? LINE_KERNEL : LINE_GENERATED;
	if (module->kind == MODULE_FILE || module->kind == MODULE_ANONYMOUS)
		index_binary(cache, context, module, pids);
	else if (module->kind == MODULE_KERNEL && module->image->reference_symbol)
		index_vmlinux(cache, context->settings, module);
	return cache;
}

static const char *keep_path(struct function_source *source, const char *folder, const char *file)
{
	g_autofree char *path = NULL;

	if (!file || strlen(file) + strlen(folder ?: "") >= PATH_MAX)
		return NULL;
	if (!g_path_is_absolute(file) && folder && g_path_is_absolute(folder))
		path = g_build_filename(folder, file, NULL);
	return g_string_chunk_insert_const(source->strings, path ?: file);
}

static const char *keep_name(struct function_source *source, const char *raw, bool demangled)
{
	char *plain, name[NAME_BYTES_MAX];

	if (!raw)
		return NULL;
	plain = demangled && demangle_applies(raw) ? demangle(raw, false) : NULL;
	g_strlcpy(name, plain ?: raw, sizeof(name));
	g_free(plain);
	return g_string_chunk_insert_const(source->strings, name);
}

static void find_lines(struct function_source *source, const struct function_source_cache *cache,
		       const struct disassembly *disassembly, bool demangled)
{
	struct dwarf_index *index = cache->index;
	SCOPED_PROGRESS struct progress *progress =
		progress_begin(disassembly->count, "finding source lines");
	struct source_frame last = {};

	for (size_t i = 0; i < disassembly->count; i++) {
		uint64_t address = disassembly->instructions[i].address + cache->shift;
		g_autoptr(GArray) frames = dwarf_index_look_up(index, address);
		struct source_frame frame = g_array_index(frames, struct source_frame, 0);
		struct source_line line = { .instruction = i, .number = frame.line };

		progress->done = i;
		if (!frame.file && frame.fault)
			source->reason = frame.fault;
		/* Compilers give line 0 to code that has no source. */
		if (!frame.file || !frame.line)
			frame = (struct source_frame){};
		if (frame.file == last.file && frame.line == last.line && frame.name == last.name)
			continue;
		line.path = keep_path(source, dwarf_index_folder(index, address), frame.file);
		line.inlined = keep_name(source, frame.name, demangled);
		g_array_append_val(source->lines, line);
		last = frame;
	}
}

static const char *keep_text(struct function_source *source, const char *start, const char *end)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (const char *at = start; at < end && text->len < FUNCTION_SOURCE_LINE_BYTES_MAX; at++) {
		if (*at == '\t')
			g_string_append_printf(text, "%*s",
					       (int)(TAB_WIDTH - text->len % TAB_WIDTH), "");
		else
			g_string_append_c(text, *at);
	}
	return g_string_chunk_insert_const(source->strings, g_strchomp(text->str));
}

static int compare_numbers(const void *left, const void *right)
{
	const struct source_line *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->number > b->number) - (a->number < b->number);
}

static void set_line_texts(struct function_source *source, GPtrArray *lines, GBytes *file)
{
	size_t size;
	const char *at = g_bytes_get_data(file, &size), *end = at + size;
	size_t next = 0;

	g_ptr_array_sort(lines, compare_numbers);
	for (unsigned int number = 1; at < end && next < lines->len; number++) {
		const char *line_end = memchr(at, '\n', end - at) ?: end;

		for (; next < lines->len; next++) {
			struct source_line *line = lines->pdata[next];

			if (line->number != number)
				break;
			line->text = keep_text(source, at, line_end);
		}
		at = line_end + 1;
	}
}

static void read_file(struct function_source *source, const struct source_files *files,
		      const char *path)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	enum source_fault fault;
	g_autoptr(GBytes) file = source_files_read(files, path, &fault);

	if (!source->faults[fault].files++)
		source->faults[fault].first = path;
	if (!file)
		return;
	for (size_t i = 0; i < source->lines->len; i++)
		if (g_array_index(source->lines, struct source_line, i).path == path)
			g_ptr_array_add(lines,
					&g_array_index(source->lines, struct source_line, i));
	set_line_texts(source, lines, file);
}

static void read_files(struct function_source *source, const struct source_files *files)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < source->lines->len; i++) {
		const char *path = g_array_index(source->lines, struct source_line, i).path;

		if (path && g_hash_table_size(seen) < FUNCTION_SOURCE_FILES_MAX &&
		    g_hash_table_add(seen, (char *)path))
			read_file(source, files, path);
	}
}

/* If the binary was in a container that has gone, its paths would name other files here. */
static bool lies_in_our_root(const struct module *module, const struct stat *binary)
{
	struct stat status;

	return !stat(module->path, &status) && status.st_dev == binary->st_dev &&
	       status.st_ino == binary->st_ino;
}

static void choose_root(struct source_files *files, const struct settings *settings,
			const struct module *module, const GArray *pids)
{
	/* The running kernel may read anything. */
	if (module->kind == MODULE_KERNEL) {
		source_files_use_own_root(files, !settings->input);
		return;
	}
	for (size_t i = 0; i < pids->len; i++)
		if (source_files_use_process(files, g_array_index(pids, int32_t, i), module->path))
			return;
	if (settings->input || lies_in_our_root(module, &files->binary))
		source_files_use_own_root(files, false);
}

static struct function_source *function_source_new(void)
{
	struct function_source *source = g_new0(struct function_source, 1);

	source->lines = g_array_new(false, false, sizeof(struct source_line));
	source->strings = g_string_chunk_new(4096);
	return source;
}

struct function_source *function_source_read(const struct load_context *context,
					     struct function_source_cache **kept,
					     const struct disassembly *disassembly,
					     const GArray *pids)
{
	const struct settings *settings = context->settings;
	struct function_source *source = function_source_new();
	struct function_source_cache *cache = *kept;
	struct source_files files;

	/* DWARF that was missing or unusable may be there by now. */
	if (!cache || cache->container != disassembly->code->range.container || cache->reason) {
		function_source_cache_free(cache);
		*kept = cache = cache_new(context, disassembly->code, pids);
	}
	source->reason = cache->reason;
	if (!cache->index)
		return source;
	find_lines(source, cache, disassembly, settings->symbols.demangle);
	cache->reason = source->reason;
	if (!source->lines->len && !source->reason)
		source->reason = LINE_NOT_IN_DWARF;
	files = source_files_make(settings->symbols.symfs, &cache->binary, &cache->dwarf);
	choose_root(&files, settings, disassembly->code->range.module, pids);
	read_files(source, &files);
	source_files_clear(&files);
	return source;
}

static void add_all_lines(struct function_source *source, GBytes *file)
{
	size_t size;
	const char *at = g_bytes_get_data(file, &size), *end = at + size;

	while (at < end && source->lines->len < SCRIPT_LINES_MAX) {
		const char *line_end = memchr(at, '\n', end - at) ?: end;
		struct source_line line = { .number = source->lines->len + 1,
					    .text = keep_text(source, at, line_end) };

		g_array_append_val(source->lines, line);
		at = line_end + 1;
	}
}

/* "total" of "Cart#total". NULL for a name such as "<lambda>" or "block in total". */
static const char *name_in_source(const char *name)
{
	const char *word = name + strlen(name);

	while (word > name && strchr(WORD_CHARACTERS, word[-1]))
		word--;
	return *word && !strchr(name, ' ') && strcmp(word, "__ANON__") ? word : NULL;
}

/* Whether the lines may be those that ran. A function's first line can be a decorator's. */
static bool may_define(const GArray *lines, const struct source_frame *function)
{
	const char *name = name_in_source(function->name);
	size_t first = function->first_line, last = first;

	if (!first)
		return true;
	for (size_t number = first; number <= MIN(last, lines->len); number++) {
		const char *text = g_array_index(lines, struct source_line, number - 1).text;

		if (!name || strstr(text, name))
			return true;
		if (text[strspn(text, " ")] == '@' || strstr(text, "#["))
			last = number + DECORATOR_LINES_MAX;
	}
	return false;
}

struct function_source *function_source_read_script(const struct settings *settings,
						    const struct code_range *function,
						    const GArray *processes)
{
	const char *dso = function->module->name, *path = function->script->file;
	g_autofree char *language = g_strndup(dso + !!*dso, strcspn(dso + !!*dso, "]"));
	struct source_files files =
		source_files_make(settings->symbols.symfs, &(struct stat){}, &(struct stat){});
	struct function_source *source = function_source_new();
	g_autoptr(GBytes) file = NULL;
	enum source_fault fault;
	bool is_java = !strcmp(language, "java"), lives = false, is_other = false;

	for (size_t i = 0; i < processes->len && !lives; i++)
		lives = source_files_use_interpreter(
			&files, g_array_index(processes, struct script_process, i), language);
	if (!lives)
		source_files_use_own_root(&files, false);
	file = (is_java ? java_source_read : source_files_read)(&files, path, &fault);
	source_files_clear(&files);
	source->first_line = function->script->first_line;
	if (file) {
		add_all_lines(source, file);
		fault = lives ? fault : SOURCE_UNPROVEN;
	}
	/*
	 * The process may have left the folder that a relative path started from. Jinja gives the
	 * Python code that it generates the template's path, but not its lines.
	 */
	if (file && is_java) {
		source->first_line = java_source_find_method(source->lines, function->script);
		is_other = !source->first_line;
	} else if (file && (fault != SOURCE_OK || !g_path_is_absolute(path) ||
			    !strcmp(language, "python"))) {
		is_other = !may_define(source->lines, function->script);
	}
	if (is_other) {
		g_array_set_size(source->lines, 0);
		fault = SOURCE_OTHER;
	}
	source->faults[fault].files = 1;
	source->faults[fault].first = g_string_chunk_insert(source->strings, path);
	return source;
}

void function_source_free(struct function_source *source)
{
	if (!source)
		return;
	g_string_chunk_free(source->strings);
	g_array_unref(source->lines);
	g_free(source);
}
