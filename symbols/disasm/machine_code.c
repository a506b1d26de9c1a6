#include "symbols/disasm/machine_code.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/base/compare.h"
#include "symbols/core/arch.h"
#include "symbols/core/build_id.h"
#include "symbols/core/srcline_cache.h"
#include "symbols/core/symbolize.h"
#include "symbols/disasm/decoder.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/kernel/bpf_programs.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/kernel_region.h"
#include "symbols/kernel/kernel_symtab.h"
#include "symbols/kernel/ko_file.h"
#include "symbols/kernel/running_kernel.h"
#include "symbols/kernel/vmlinux.h"
#include "symbols/load/load_module.h"
#include "symbols/runtime/jit_address_log.h"
#include "symbols/runtime/jit_format.h"

/* Sets the error and returns false. Any thread. */
G_GNUC_PRINTF(2, 3) static bool fail(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (error)
		*error = g_error_new_valist(MACHINE_CODE_ERROR, MACHINE_CODE_MISSING, format,
					    arguments);
	va_end(arguments);
	return false;
}

/* The code of programs, libraries and the vDSO. */

/* Reads what a linked file has at `address`. It must not be a debug file. */
static bool file_code_copy(const struct elf_file *file, uint64_t address, struct machine_code *code)
{
	g_autoptr(GArray) segments = elf_file_segments(file, 0);

	code->machine = file->header.e_machine;
	for (size_t i = 0; i < segments->len; i++) {
		const struct segment *segment = &g_array_index(segments, struct segment, i);
		uint64_t skip = address - segment->address;

		if (skip < segment->size && code->range.size <= segment->size - skip)
			return elf_file_copy(file, segment->offset + skip, code->bytes,
					     code->range.size);
	}
	return false;
}

static bool explain(const struct module *module, const char *path, enum name_status reason,
		    GError **error)
{
	if (reason == NAME_FILE_DENIED)
		return fail(error, "%s may not be read: run ktop as root", path);
	if (reason == NAME_STRIPPED)
		return fail(error,
			    "only a debug file of %s is in reach, which has no code: "
			    "give the binary itself with --symfs",
			    path);
	return fail(error, "%s is gone or has changed, and no process has the old one: %s", path,
		    module->loaded_file.identity.build_id_size ? "give a copy with --symfs"
							       : "annotate it while it runs");
}

static bool file_code_read(const struct load_context *context, struct machine_code *code,
			   const GArray *pids, GError **error)
{
	const struct module *module = code->range.module;
	enum name_status reason;
	SCOPED_ELF struct elf_file *file = load_reopen(context, module, pids, &reason);

	code->origin = g_strdup(module->loaded_file.path ?: module->path);
	if (!file)
		return explain(module, code->origin, reason, error);
	return file_code_copy(file, code->range.address, code) ||
	       fail(error,
		    "the function reaches past the code in %s: the file "
		    "is damaged, so install it again",
		    code->origin);
}

/* Generated code as its jitdump has it, and the other generated functions that it leads to. */

/* Past these, targets go unnamed. */
#define DUMP_BYTES_MAX (256 << 20)
#define TABLE_BYTES_MAX (64 << 20)
#define TARGETS_MAX 4096

#define LATEST (UINT64_MAX / 2)

struct target {
	uint64_t address;
	struct jit_body body;
};

/* Parses on, as if the file ended at `end`. The order of the records counts, not their times. */
static bool parse_until(struct jit_parse *parse, int fd, uint64_t end)
{
	g_autofree uint8_t *bytes = g_malloc(JIT_CHUNK_SIZE);
	uint64_t before;

	parse->file_size = MAX(end, parse->offset);
	do {
		ssize_t size = pread(fd, bytes, JIT_CHUNK_SIZE, (off_t)parse->offset);

		before = parse->offset;
		if (size < 0 ||
		    !jitdump_parse(parse, (struct cursor){ .bytes = bytes, .size = size }))
			return false;
		jit_table_age(parse->table, LATEST);
	} while (before < parse->offset);
	return true;
}

static const struct jit_body *body_at(const struct jit_table *table, uint64_t address)
{
	return jit_table_find(table, address, (struct time_span){ LATEST, LATEST }).body;
}

static GArray *list_targets(const struct machine_code *code, const struct jit_table *table)
{
	struct decoder_input input = { code->machine, code->bytes, code->range.size,
				       .address = code->range.address };
	GArray *targets = g_array_new(false, false, sizeof(struct target));

	while (input.size && targets->len < TARGETS_MAX) {
		struct instruction instruction = decoder_read(&input);
		bool within = instruction.target - code->range.address < code->range.size;
		const struct jit_body *body;

		if (instruction.reference == REFERENCE_CODE &&
		    (!within || instruction.flow == FLOW_CALL) &&
		    (body = body_at(table, instruction.target)))
			g_array_append_vals(targets, &(struct target){ instruction.target, *body },
					    1);
		input.bytes += instruction.size;
		input.size -= instruction.size;
		input.address += instruction.size;
	}
	return targets;
}

static void frame_free(void *frame)
{
	module_unref(((struct frame *)frame)->module);
	g_free(frame);
}

static void enter_targets(struct machine_code *code, const struct jit_table *table,
			  const GArray *targets)
{
	struct jit_log *address_log = jit_log_new(table, jit_status_of(code->range.module));

	code->targets = g_hash_table_new_full(NULL, NULL, NULL, frame_free);
	for (size_t i = 0; i < targets->len; i++) {
		const struct target *target = &g_array_index(targets, struct target, i);
		struct frame frame;

		if (!jit_body_equal(&target->body, body_at(table, target->address)))
			continue;
		frame = jit_log_add(address_log, target->address, LATEST);
		module_ref(frame.module);
		g_hash_table_insert(code->targets, GSIZE_TO_POINTER(target->address),
				    g_memdup2(&frame, sizeof(frame)));
	}
	jit_log_free(address_log);
}

/*
 * A jitdump never reports that code was freed, and may report a callee after its caller. So a
 * target counts only if the same code held it from the function's own record to the end of the
 * file.
 */
static void find_targets(int fd, struct machine_code *code)
{
	struct jit_parse parse = { .table = jit_table_new() };
	g_autoptr(GArray) targets = NULL;
	struct stat status;

	jit_table_limit(parse.table, TABLE_BYTES_MAX);
	if (!fstat(fd, &status) && status.st_size <= DUMP_BYTES_MAX &&
	    parse_until(&parse, fd, jitdump_end_of(fd, code->range.body))) {
		targets = list_targets(code, parse.table);
		if (targets->len && parse_until(&parse, fd, status.st_size))
			enter_targets(code, parse.table, targets);
	}
	jit_table_free(parse.table);
}

static bool jit_code_read(struct machine_code *code, GError **error)
{
	struct jitdump_handle *dump = &jit_status_of(code->range.module)->dump;
	int fd = jitdump_handle_open(dump);

	code->origin = g_strdup(dump->path);
	code->caveat = "as the JIT first wrote it: it may have patched or moved the code since";
	if (fd < 0)
		return fail(error, "%s is gone: annotate while its process runs", dump->path);
	code->machine = jitdump_copy(fd, code->range.body, code->bytes);
	if (code->machine && decoder_knows(code->machine))
		find_targets(fd, code);
	close(fd);
	return code->machine || fail(error,
				     "%s was written anew, or its record lacks the code: have the "
				     "runtime write whole records, and only append",
				     dump->path);
}

/* A kernel module's code as its .ko file has it: not yet placed, and not relocated. */

/* x86 counts a distance from the end of the instruction, and a branch ends with it. */
#define DISTANCE_SIZE 4

struct ko {
	const struct elf_file *file;
	Elf_Data *symbols;
	size_t names;
	GHashTable *functions; /* a symtab for each section that was asked about */
};

/* The functions of a section, bounded as in the loaded module, but at offsets into the section. */
static const struct symtab *functions_in(const struct ko *ko, size_t index)
{
	struct symtab *symtab = g_hash_table_lookup(ko->functions, GSIZE_TO_POINTER(index));
	Elf_Scn *section = elf_getscn(ko->file->elf, index);
	struct kernel_symtab list;
	GElf_Shdr header;

	if (symtab || !gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
		return symtab;
	list = kernel_symtab_begin();
	kernel_symtab_add_section(&list, ko->file, section, 0, 0, header.sh_size);
	symtab = kernel_symtab_finish(&list);
	g_hash_table_insert(ko->functions, GSIZE_TO_POINTER(index), symtab);
	return symtab;
}

static const char *name_of(const struct ko *ko, const GElf_Sym *symbol)
{
	return elf_strptr(ko->file->elf, ko->names, symbol->st_name) ?: "";
}

/* The addresses of a module's sections are gone once it is unloaded, so search by name. */
static bool find_only(const struct ko *ko, const char *name, GElf_Sym *found)
{
	unsigned int count = 0;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(ko->symbols, i, &symbol); i++) {
		if (!strcmp(name_of(ko, &symbol), name) && functions_in(ko, symbol.st_shndx)) {
			*found = symbol;
			count++;
		}
	}
	return count == 1;
}

static char *describe(const char *name, int64_t distance)
{
	if (!name[0] || distance < 0)
		return NULL;
	return distance ? g_strdup_printf("%s+0x%" PRIx64, name, distance) : g_strdup(name);
}

static char *target_of(const struct ko *ko, const GElf_Rela *relocation)
{
	unsigned int type = GELF_R_TYPE(relocation->r_info);
	unsigned int machine = ko->file->header.e_machine;
	bool relative = machine == EM_X86_64 && (type == R_X86_64_PC32 || type == R_X86_64_PLT32);
	int64_t addend = relocation->r_addend + (relative ? DISTANCE_SIZE : 0);
	const struct symtab *functions;
	const struct symbol *function;
	GElf_Sym symbol;

	if ((machine != EM_X86_64 && machine != EM_AARCH64) ||
	    !gelf_getsym(ko->symbols, GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	/* On x86 an immediate may follow a data operand, so the offset into the data is unknown. */
	if (GELF_ST_TYPE(symbol.st_info) != STT_SECTION)
		return relative && type == R_X86_64_PC32 && addend
			       ? NULL
			       : describe(name_of(ko, &symbol), addend);
	functions = functions_in(ko, symbol.st_shndx);
	function = functions ? symtab_find(functions, addend) : NULL;
	if (!function || !function->name)
		return NULL;
	return describe(symtab_raw_name(functions, function), addend - (int64_t)function->start);
}

static void reloc_clear(void *reloc)
{
	g_free(((struct code_relocation *)reloc)->symbol);
}

/* False if some relocations cannot be read, as their placeholders would pass for targets. */
static bool list_relocations(const struct ko *ko, size_t index, uint64_t start,
			     struct machine_code *code)
{
	GElf_Rela relocation;
	GElf_Shdr header;

	code->relocations = g_array_new(false, false, sizeof(struct code_relocation));
	g_array_set_clear_func(code->relocations, reloc_clear);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(ko->file->elf, section));) {
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_info != index ||
		    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
			continue;
		if (header.sh_type == SHT_REL || !(data = elf_getdata(section, NULL)))
			return false;
		for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
			uint64_t at = relocation.r_offset - start;
			struct code_relocation reloc = { code->range.address + at, NULL };

			if (at >= code->range.size || code->relocations->len >= code->range.size)
				continue;
			reloc.symbol = target_of(ko, &relocation);
			g_array_append_val(code->relocations, reloc);
		}
	}
	g_array_sort(code->relocations, compare_u64);
	return true;
}

static bool copy_function(const struct ko *ko, struct machine_code *code)
{
	const struct symbol *function;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!find_only(ko, code->range.symbol, &symbol) ||
	    !gelf_getshdr(elf_getscn(ko->file->elf, symbol.st_shndx), &header) ||
	    header.sh_type != SHT_PROGBITS)
		return false;
	function = symtab_find(functions_in(ko, symbol.st_shndx),
			       symbol.st_value - code->range.padding);
	if (!function)
		return false;
	/* By kallsyms, a section's last function runs on to the next section or page. */
	code->range.size = MIN(code->range.size, function->size);
	code->machine = ko->file->header.e_machine;
	return elf_file_copy(ko->file, header.sh_offset + function->start, code->bytes,
			     code->range.size) &&
	       list_relocations(ko, symbol.st_shndx, function->start, code);
}

/* Reads a module's function from its .ko, and lists the relocations in it. */
static bool ko_code_copy(const struct elf_file *file, struct machine_code *code)
{
	g_autoptr(GHashTable) functions =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)symtab_free);
	GElf_Shdr table;
	Elf_Data *symbols = elf_getdata(elf_file_find_type(file, SHT_SYMTAB, &table), NULL);

	return symbols &&
	       copy_function(&(struct ko){ file, symbols, table.sh_link, functions }, code);
}

/*
 * The kernel's code: from /proc/kcore, which has the run-time patches, or else from its files.
 *
 * kcore needs CAP_SYS_RAWIO, and lockdown and containers close it. A module's bytes from kcore
 * count only if its directory in /sys/module is still that of the sampled load. Trampolines and
 * unloaded BPF programs have no code.
 */

#define KCORE_PATH "/proc/kcore"
#define UNPATCHED "read from a file: the kernel patches some instructions as it loads them"

static bool is_all_zeros(const struct machine_code *code)
{
	return !code->bytes[0] && !memcmp(code->bytes, code->bytes + 1, code->range.size - 1);
}

/* Returns why it failed, or NULL. */
static const char *read_kcore(struct machine_code *code)
{
	int fd = root_open_direct(KCORE_PATH), error = errno;
	SCOPED_ELF struct elf_file *file = elf_file_open(fd);
	bool copied = file && file_code_copy(file, code->range.address, code);

	if (fd < 0 && (error == EACCES || error == EPERM))
		return KCORE_PATH " takes root with CAP_SYS_RAWIO, and no lockdown";
	if (fd < 0)
		return KCORE_PATH " is missing or masked";
	/* kcore returns zeros for what it cannot read. */
	if (!copied || is_all_zeros(code))
		return KCORE_PATH " lacks this address";
	code->origin = g_strdup(KCORE_PATH);
	return NULL;
}

/* Code in memory has real targets, which may lie anywhere in the kernel. */
static bool add_kernel_regions(struct machine_code *code)
{
	code->kernel_regions =
		kernel_region_list_present(code->range.module->core ?: code->range.module);
	return true;
}

static bool read_vmlinux(const struct symbol_settings *settings, const struct kernel_text *text,
			 struct machine_code *code)
{
	g_autofree char *path = NULL;
	uint64_t linked_start;
	SCOPED_ELF struct elf_file *file = vmlinux_open(settings, text, &linked_start, &path);
	bool copied = file &&
		      file_code_copy(file, code->range.address - text->start + linked_start, code);

	if (copied) {
		code->origin = g_steal_pointer(&path);
		code->caveat = UNPATCHED;
	}
	return copied;
}

static bool runs_now(const struct kernel_text *text)
{
	g_autofree char *running_id = running_build_id();
	struct kallsyms_table *kallsyms;
	bool same;

	if (!text->build_id || g_strcmp0(text->build_id, running_id))
		return false;
	kallsyms = kallsyms_table_read(KALLSYMS_PATH, 0);
	same = kallsyms && kallsyms_table_address_of(kallsyms, text->reference) == text->start;
	kallsyms_table_free(kallsyms);
	return same;
}

static bool read_core(const struct load_context *context, struct machine_code *code, GError **error)
{
	const struct settings *settings = context->settings;
	g_autofree char *id = vmlinux_build_id(settings, &code->range.module->identity);
	struct kernel_text text = vmlinux_text_of(code->range.module->image, id);
	const char *fault = "the recording is not known to be of the running kernel and boot";

	if ((!settings->input || runs_now(&text)) && !(fault = read_kcore(code)))
		return add_kernel_regions(code);
	if (read_vmlinux(&settings->symbols, &text, code))
		return true;
	return fail(error, "%s, and %s", fault,
		    settings->symbols.ignore_vmlinux
			    ? "--ignore-vmlinux is set: leave it out"
			    : "no vmlinux of this build has the code: install the "
			      "kernel's debug package, or give -k FILE");
}

static bool read_module(const struct load_context *context, struct machine_code *code,
			GError **error)
{
	const struct module *module = code->range.module;
	g_autofree char *name = kernel_region_module_name(module);
	g_autofree char *id = build_id_of(&module->identity);
	const char *fault = "a recording holds no code";
	SCOPED_ELF struct elf_file *file = NULL;

	if (context->settings->input && !id)
		return fail(error,
			    "the recording has no build id to know the file of %s by: "
			    "use perf record --buildid-all",
			    module->name);
	if (!context->settings->input) {
		fault = read_kcore(code);
		/* The same load of the module is still there, so it was there during the read. */
		if (running_module_id(name) != module->identity.inode)
			fault = "it has been unloaded";
		else if (!fault)
			return add_kernel_regions(code);
		g_clear_pointer(&code->origin, g_free);
	}
	file = id ? ko_file_open(&context->settings->symbols, name, id, &code->origin) : NULL;
	code->caveat = UNPATCHED;
	return (file && ko_code_copy(file, code)) ||
	       fail(error,
		    "%s: %s, and no .ko of its build has the code: install "
		    "it under /lib/modules or --symfs, and run depmod",
		    module->name, fault);
}

/* bpf(2) returns the same bytes as kcore, and guarantees that they are this program's. */
static bool read_program(const struct load_context *context, struct machine_code *code,
			 GError **error)
{
	const struct module *module = code->range.module;
	struct bpf_function function = { module->identity.inode, module->mapped_at,
					 code->range.address, code->range.size };

	if (context->settings->input)
		return fail(error, "ktop reads no BPF code from a recording: "
				   "annotate the program while it is loaded");
	if (!bpf_programs_copy(&function, code->bytes))
		return fail(error, "this is a trampoline, or a BPF program that has "
				   "been unloaded, or ktop lacks CAP_SYS_ADMIN: "
				   "annotate a loaded program, as root");
	code->origin = g_strdup("the loaded BPF program");
	code->machine = ARCH_ELF_MACHINE;
	return add_kernel_regions(code);
}

static bool kernel_code_read(const struct load_context *context, struct machine_code *code,
			     GError **error)
{
	const struct module *module = code->range.module;

	if (module->image->reference_symbol)
		return read_core(context, code, error);
	if (!strcmp(module->name, BPF_OWNER))
		return read_program(context, code, error);
	if (strcmp(module->name, "[kernel]") != 0)
		return read_module(context, code, error);
	return fail(error, "the kernel rewrites this trampoline without notice, so "
			   "the code that ran is unknown: annotate what it calls");
}

/* From frames to code, and back. */

static bool is_padding(const struct symtab *symtab, const struct symbol *symbol)
{
	const struct symbol *next = symtab_find(symtab, symbol->start + symbol->size);

	return next && !strcmp(symtab_raw_name(symtab, next), symtab_raw_name(symtab, symbol));
}

static bool find_in_image(struct frame frame, struct code_range *function, uint64_t *address)
{
	const struct image *image = frame.module->image;
	const struct symbol *symbol;
	uint64_t linked;

	if (!image || !image->symtab || !image_address(image, frame.offset, &linked) ||
	    !(symbol = symtab_find(image->symtab, linked)))
		return false;
	*function = (struct code_range){ frame.module, symbol->start, symbol->size,
					 .container = image };
	*address = linked;
	if (frame.module->kind == MODULE_KERNEL) {
		function->address += frame.offset - linked;
		function->symbol = symtab_raw_name(image->symtab, symbol);
		function->padding = is_padding(image->symtab, symbol);
		*address = frame.offset;
	}
	return true;
}

static bool find_generated(struct frame frame, struct code_range *function, uint64_t *address,
			   GError **error)
{
	const struct jit_status *status = jit_status_of(frame.module);
	const struct jitdump_handle *dump = &status->dump;
	const struct jit_body *body = jit_log_body(frame, address);

	if (!dump->path && status->reason != NAME_NOT_IN_JIT_MAP)
		return fail(error, "no jitdump of this process could be read: have "
				   "the runtime write one (node --perf-prof)");
	if (!dump->path)
		return fail(error, "a perf-PID.map has names but no code: have the "
				   "runtime write a jitdump instead (node --perf-prof)");
	if (!body)
		return fail(error, "the jitdump does not tell which code was here "
				   "when the samples were taken: try later ones");
	*function =
		(struct code_range){ frame.module, body->born_at, body->size, dump, .body = body };
	return true;
}

static bool find_script(struct frame frame, struct code_range *function, uint64_t *address,
			GError **error)
{
	const struct source_frame *script = symbolize_managed(&frame);

	if (!script)
		return fail(error, "its runtime tells no source file for it");
	*function = (struct code_range){ frame.module, .script = script };
	*address = script->line;
	return true;
}

bool machine_code_find(struct frame frame, struct code_range *function, uint64_t *address,
		       GError **error)
{
	struct module *asked = frame.module;

	if (asked->kind == MODULE_MANAGED)
		return find_script(frame, function, address, error);
	if (symbolize_is_imported(asked))
		return fail(error, "this input has names but no code: annotate a live "
				   "run or perf.data, or sort by srcline");
	if (asked->kind == MODULE_JIT)
		return find_generated(frame, function, address, error);
	if (asked->resolve_placeholder)
		frame.module = asked->resolve_placeholder(asked, frame.offset) ?: asked;
	if (find_in_image(frame, function, address))
		return true;
	if (!symbolize_is_loading(asked))
		return fail(error, "no function is known at this address, so its "
				   "code has no bounds: give ktop its symbols");
	g_set_error_literal(error, MACHINE_CODE_ERROR, MACHINE_CODE_LOADING,
			    "its symbols are still being read");
	return false;
}

bool machine_code_is_same(const struct code_range *a, const struct code_range *b)
{
	if (a->script || b->script)
		return a->script && b->script && a->script->first_line == b->script->first_line &&
		       !strcmp(a->script->file, b->script->file);
	if (a->container != b->container || a->address != b->address)
		return false;
	if (a->body)
		return a->body->record == b->body->record &&
		       a->body->fingerprint == b->body->fingerprint;
	return a->symbol || a->size == b->size;
}

static bool read_bytes(const struct load_context *context, struct machine_code *code,
		       const GArray *pids, GError **error)
{
	if (code->range.module->kind == MODULE_JIT)
		return jit_code_read(code, error);
	if (code->range.module->kind == MODULE_KERNEL)
		return kernel_code_read(context, code, error);
	return file_code_read(context, code, pids, error);
}

struct machine_code *machine_code_read(const struct load_context *context,
				       const struct code_range *function, const GArray *pids,
				       GError **error)
{
	struct machine_code *code;

	if (function->size > MACHINE_CODE_BYTES_MAX) {
		fail(error, "the function is larger than %d MB", MACHINE_CODE_BYTES_MAX >> 20);
		return NULL;
	}
	code = g_new0(struct machine_code, 1);
	code->range = *function;
	code->bytes = g_malloc0(function->size);
	module_ref(function->module);
	if (!read_bytes(context, code, pids, error))
		g_clear_pointer(&code, machine_code_free);
	return code;
}

void machine_code_free(struct machine_code *code)
{
	if (!code)
		return;
	module_unref(code->range.module);
	g_clear_pointer(&code->relocations, g_array_unref);
	g_clear_pointer(&code->kernel_regions, g_ptr_array_unref);
	g_clear_pointer(&code->targets, g_hash_table_unref);
	g_free(code->origin);
	g_free(code->bytes);
	g_free(code);
}

static struct module *kernel_module_at(const struct machine_code *code, uint64_t address)
{
	struct module *own = code->range.module,
		      *core = own->image->reference_symbol ? own : own->core;
	const struct kernel_region *region;
	uint64_t linked;

	/* A .ko has no real targets outside itself. */
	if (!code->relocations && core && core->image && core->image->reference_symbol &&
	    image_address(core->image, address, &linked))
		return core;
	if (own != core && symtab_find(own->image->symtab, address))
		return own;
	region = code->kernel_regions ? kernel_region_list_find(code->kernel_regions, address)
				      : NULL;
	return region ? region->module : NULL;
}

static struct frame generated_at(const struct machine_code *code, uint64_t address)
{
	const struct frame *frame =
		code->targets ? g_hash_table_lookup(code->targets, GSIZE_TO_POINTER(address))
			      : NULL;

	return frame ? *frame : (struct frame){};
}

struct frame machine_code_frame(const struct machine_code *code, uint64_t address)
{
	struct frame frame = { code->range.module, address };

	if (frame.module->kind == MODULE_JIT)
		return generated_at(code, address);
	if (frame.module->kind == MODULE_KERNEL)
		frame.module = kernel_module_at(code, address);
	else if (!image_offset(frame.module->image, address, &frame.offset))
		frame.module = NULL;
	if (frame.module)
		symbolize_refresh(frame.module);
	return frame;
}

static int compare_with_reloc(const void *key, const void *element)
{
	const struct code_range *instruction = key;
	const struct code_relocation *reloc = element;

	return (instruction->address > reloc->address) -
	       (instruction->address + instruction->size <= reloc->address);
}

const struct code_relocation *machine_code_relocation(const struct machine_code *code,
						      uint64_t address, uint64_t length)
{
	const struct code_range instruction = { .address = address, .size = length };

	if (!code->relocations || !code->relocations->len)
		return NULL;
	return bsearch(&instruction, code->relocations->data, code->relocations->len,
		       sizeof(struct code_relocation), compare_with_reloc);
}
