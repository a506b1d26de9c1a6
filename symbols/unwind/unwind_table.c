#include "symbols/unwind/unwind_table.h"

#include "symbols/unwind/cfi_row.h"

/* The dynamic loader's entry code has no CFI, and is shorter than this. */
#define ENTRY_CODE_SIZE 128

/* Where no CFI shows its end, it is taken to reach as far as the call in musl's _start. */
#define ENTRY_CODE_SIZE_MIN 22

/* The C library's start files and the linker's PLTs add up to this many entries of their own. */
#define STOCK_ENTRIES_MAX 8

/* Only the vDSO is searched for a trampoline, and its code is shorter than this. */
#define VDSO_TEXT_MAX (16 << 10)

/*
 * A caller's frame is in the instruction before the trampoline, and a kernel sample's is after it.
 */
#define SIGRETURN_LEAD 4
#define SIGRETURN_SPAN 16

/*
 * Boost.Context's fibers, such as PHP's, return into so many bytes at the end of make_fcontext().
 */
#define FIBER_EXIT_SIZE 11

#define START_CONTEXT_SIZE 26
#define ENDBR_SIZE 4

/* Other answers are cached as rules too, under the offset with bits that no file's offset has. */
#define KEY_OFFSET_LIMIT (UINT64_C(1) << (RULE_KEY_BITS - 3))
#define KEY_SCANNED (1 * KEY_OFFSET_LIMIT)
#define KEY_SCANNED_AFTER_CALL (2 * KEY_OFFSET_LIMIT)
#define KEY_NO_CALL (3 * KEY_OFFSET_LIMIT)
#define KEY_NEVER_RETURNS (4 * KEY_OFFSET_LIMIT)

#define ROW_BLOCK (1 << ROW_SHIFT)

static uint64_t find_sigreturn(const struct elf_file *file)
{
	struct elf_section text;
	GElf_Shdr header;
	size_t at;

	if (ARCH_HAS_LINK_REGISTER && elf_file_find(file, ".text", &header) &&
	    header.sh_size <= VDSO_TEXT_MAX && elf_file_read(file, ".text", &text) &&
	    arch_find_sigreturn(text.data.bytes, text.data.size, &at))
		return text.address + at;
	return 0;
}

static uint64_t find_fiber_exit(const struct elf_file *file)
{
	GElf_Sym symbol;

	if (!elf_file_find_symbol(file, SHT_DYNSYM, "make_fcontext", &symbol) ||
	    symbol.st_size <= FIBER_EXIT_SIZE)
		return 0;
	return symbol.st_value + symbol.st_size - FIBER_EXIT_SIZE;
}

/* glibc's __start_context on x86-64: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
static void note_start_context(void *context, const struct cfi_entry *entry)
{
	static const uint8_t start[] = {
		0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24, 0x48, 0x85, 0xff
	};
	struct unwind_table *table = context;
	uint64_t lead = entry->size - START_CONTEXT_SIZE;
	uint8_t code[sizeof(start)];

	if ((lead == 0 || lead == ENDBR_SIZE) && !table->start_context &&
	    elf_file_copy_at(table->file, entry->start + lead, code, sizeof(code)) &&
	    !memcmp(code, start, sizeof(code)))
		table->start_context = entry->start;
}

struct unwind_table *unwind_table_read(const struct elf_file *file)
{
	struct elf_file *own;
	struct unwind_table *table;

	if (file->header.e_machine != ARCH_ELF_MACHINE ||
	    file->header.e_ident[EI_CLASS] != ELFCLASS64 || !(own = elf_file_clone(file)))
		return NULL;
	table = g_new0(struct unwind_table, 1);
	rule_cache_init(&table->rows);
	rule_cache_init(&table->singles);
	table->file = own;
	cfi_read_eh_frame(&table->eh_frame, own);
	cfi_read_debug_frame(&table->debug_frame, own);
	go_frames_read(&table->go, file);
	table->plt_count = plt_read(own, table->plts);
	table->sigreturn = find_sigreturn(file);
	table->fiber_exit = find_fiber_exit(file);
	table->is_static = !elf_file_find_type(file, SHT_GNU_verneed, &(GElf_Shdr){});
	if (!ARCH_HAS_LINK_REGISTER && (table->is_static || elf_file_export(file, "makecontext")))
		cfi_entry_foreach(&table->eh_frame.section, table->eh_frame.dialect,
				  note_start_context, table);
	code_without_cfi_read(&table->code_without_cfi, file, &table->eh_frame, &table->debug_frame,
			      &table->go);
	elf_file_detach(own);
	return table;
}

void unwind_table_free(struct unwind_table *table)
{
	if (!table)
		return;
	cfi_clear(&table->eh_frame);
	cfi_clear(&table->debug_frame);
	go_frames_clear(&table->go);
	code_without_cfi_clear(&table->code_without_cfi);
	elf_file_close(table->debug_file);
	elf_file_close(table->file);
	rule_cache_clear(&table->singles);
	rule_cache_clear(&table->rows);
	g_free(table);
}

void unwind_table_publish(struct unwind_table *table, struct image *image)
{
	image->free_unwind_table = unwind_table_free;
	image->unwind_table = table;
	image->finished |= IMAGE_UNWIND_TABLE;
}

bool unwind_table_lacks_cfi(const struct unwind_table *table)
{
	return !table->debug_frame.index.size && !table->go.functions &&
	       table->eh_frame.index.size <= STOCK_ENTRIES_MAX * sizeof(struct cfi_pair);
}

void unwind_table_add_debug_file(struct unwind_table *table, const struct elf_file *debug)
{
	table->debug_file = elf_file_clone(debug);
	if (!table->debug_file)
		return;
	cfi_clear(&table->debug_frame);
	cfi_read_debug_frame(&table->debug_frame, table->debug_file);
	elf_file_detach(table->debug_file);
}

static struct rule recall(const struct unwind_table *table, uint64_t offset, uint64_t question)
{
	return rule_cache_find(&table->singles, 0, offset | question)->rule;
}

static void keep(struct unwind_table *table, uint64_t offset, uint64_t question, struct rule rule)
{
	if (offset < KEY_OFFSET_LIMIT)
		rule_cache_add(&table->singles, 0,
			       (struct cached_rule){ offset | question, 1, rule });
}

static bool find_entry(const struct unwind_table *table, uint64_t address, struct cfi_entry *entry)
{
	return cfi_find(&table->eh_frame, address, entry) ||
	       cfi_find(&table->debug_frame, address, entry);
}

/* Entry code ends where the first function with CFI begins. */
static bool is_entry_code(const struct unwind_table *table, uint64_t address)
{
	uint64_t start = table->file->header.e_entry;
	struct cfi_entry entry;

	if (!start ||
	    address - start >= (table->eh_frame.index.size ? ENTRY_CODE_SIZE : ENTRY_CODE_SIZE_MIN))
		return false;
	for (; start < address; start++)
		if (find_entry(table, start, &entry))
			return false;
	return true;
}

/* While the kernel runs sigreturn, the thread's address is just past the trampoline and its CFI. */
static bool follows_trampoline(const struct unwind_table *table, uint64_t address)
{
	struct cfi_entry entry;

	return !ARCH_HAS_LINK_REGISTER && find_entry(table, address - 1, &entry) && entry.signal;
}

/* Code that has no CFI and a known shape: some PLTs, sigreturn, and where stacks begin. */
static struct rule rule_without_cfi(const struct unwind_table *table, uint64_t address)
{
	for (const struct plt_code *plt = table->plts; plt < table->plts + table->plt_count; plt++)
		if (address - plt->address < plt->size)
			return (struct rule){ arch_plt_cfa_offset(plt, address - plt->address), 0,
					      ARCH_HAS_LINK_REGISTER ? 0 : -WORD, RULE_FROM_SP };
	if ((table->sigreturn && address + SIGRETURN_LEAD - table->sigreturn < SIGRETURN_SPAN) ||
	    follows_trampoline(table, address))
		return (struct rule){ .kind = RULE_SIGRETURN };
	if (table->fiber_exit && address - table->fiber_exit < FIBER_EXIT_SIZE)
		return (struct rule){ .kind = RULE_OUTERMOST };
	return (struct rule){ .kind = is_entry_code(table, address) ? RULE_OUTERMOST
								    : RULE_NO_CFI };
}

static struct rule rule_of_entry(const struct unwind_table *table, const struct cfi_entry *entry,
				 uint64_t address, struct cfi_reach *reach)
{
	struct rule rule = rule_compile_row(entry, address, reach);

	if (ARCH_HAS_LINK_REGISTER && rule.kind == RULE_FROM_SP && rule_keeps_frame_pointer(rule) &&
	    code_without_cfi_lacks_record(&table->code_without_cfi, entry))
		rule.kind = RULE_NO_RECORD;
	return rule;
}

/* Whether the row alone gives the rule of these addresses. Entries may overlap. */
static bool row_decides(const struct unwind_table *table, const struct cfi_entry *entry,
			uint64_t first, uint64_t size)
{
	struct cfi_entry last;

	return !table->go.functions && table->start_context - 1 - first >= size &&
	       cfi_find(&table->eh_frame, first + size - 1, &last) &&
	       last.program.bytes == entry->program.bytes;
}

struct rule unwind_table_compile(struct unwind_table *table, const struct image *image,
				 uint64_t offset)
{
	struct rule rule = { .kind = RULE_NO_CFI };
	struct cfi_reach reach = {};
	struct cfi_entry entry;
	uint64_t address, size;

	/* The function before __start_context may end in a call, which never returns. */
	if (image_address(image, offset, &address) && address + 1 != table->start_context &&
	    !go_frames_rule(&table->go, address, &rule))
		rule = find_entry(table, address, &entry)
			       ? rule_of_entry(table, &entry, address, &reach)
			       : rule_without_cfi(table, address);
	reach.back = MIN(reach.back, offset % ROW_BLOCK);
	size = reach.back + 1 + MIN(reach.ahead, ROW_BLOCK - 1 - offset % ROW_BLOCK);
	if (size > 1 && offset < KEY_OFFSET_LIMIT &&
	    row_decides(table, &entry, address - reach.back, size))
		rule_cache_add(&table->rows, ROW_SHIFT,
			       (struct cached_rule){ offset - reach.back, size, rule });
	else
		keep(table, offset, 0, rule);
	return rule;
}

/* Only a proven scan overrules CFI. Where they agree, CFI is better: it has all registers. */
static bool overrules(const struct unwind_table *table, uint64_t address, struct rule scanned,
		      struct rule told)
{
	return rule_is_simple(scanned) && find_entry(table, address, &(struct cfi_entry){}) &&
	       (scanned.fp_offset != told.fp_offset ||
		scanned.return_offset != told.return_offset ||
		(scanned.kind == told.kind ? scanned.cfa_offset != told.cfa_offset
					   : !told.fp_offset));
}

struct rule unwind_table_scan(struct unwind_table *table, const struct image *image,
			      uint64_t offset, bool after_call)
{
	uint64_t question = after_call ? KEY_SCANNED_AFTER_CALL : KEY_SCANNED, address;
	struct rule rule = recall(table, offset, question), told;

	if (rule.kind != RULE_UNSEEN)
		return rule;
	rule.kind = RULE_NO_CFI;
	if (image_address(image, offset, &address))
		rule = code_without_cfi_rule(&table->code_without_cfi, address, after_call);
	told = unwind_table_rule(table, image, offset);
	if (told.kind != RULE_NO_CFI && !overrules(table, address, rule, told))
		rule = (struct rule){ .kind = RULE_NO_CFI };
	keep(table, offset, question, rule);
	return rule;
}

static bool follows_no_call(const struct unwind_table *table, uint64_t address)
{
	const struct code_without_cfi *code = &table->code_without_cfi;
	struct cfi_entry entry;

	if (code->incomplete || code_without_cfi_follows_call(code, address))
		return false;
	if (find_entry(table, address, &entry))
		return entry.start == address;
	return scanned_code_find(code->ranges, code->count, address).size;
}

bool unwind_table_follows_no_call(struct unwind_table *table, const struct image *image,
				  uint64_t offset)
{
	struct rule answer = recall(table, offset, KEY_NO_CALL);
	uint64_t address;

	if (answer.kind == RULE_UNSEEN) {
		bool none = image_address(image, offset, &address) &&
			    follows_no_call(table, address + 1);

		answer.kind = none ? RULE_OUTERMOST : RULE_NO_CFI;
		keep(table, offset, KEY_NO_CALL, answer);
	}
	return answer.kind == RULE_OUTERMOST;
}

bool unwind_table_never_returns(struct unwind_table *table, const struct image *image,
				uint64_t offset)
{
	struct rule answer = recall(table, offset, KEY_NEVER_RETURNS);
	struct cfi_entry entry;
	uint64_t address;

	if (answer.kind == RULE_UNSEEN) {
		bool never = image_address(image, offset, &address) &&
			     find_entry(table, address, &entry) && cfi_row_never_returns(&entry);

		answer.kind = never ? RULE_OUTERMOST : RULE_NO_CFI;
		keep(table, offset, KEY_NEVER_RETURNS, answer);
	}
	return answer.kind == RULE_OUTERMOST;
}

bool unwind_table_same_function(const struct unwind_table *table, const struct image *image,
				uint64_t offset, uint64_t other)
{
	struct cfi_entry entry;
	uint64_t address;

	return image_address(image, offset, &address) && find_entry(table, address, &entry) &&
	       address + (other - offset) - entry.start < entry.size;
}
