#include "symbols/unwind/code_without_cfi.h"

#include "config/base/radix_sort.h"
#include "symbols/fs/hang_guard.h"
#include "symbols/unwind/cfi_row.h"

#define KEPT_BYTES_MAX (16 << 20)
#define RANGES_MAX (1 << 17)

/* In a larger section, a gap that could be padding is assumed to be, to save reading them all. */
#define SMALL_SECTION (64 << 10)
#define ALIGNMENT_MAX 64

/* Of arm64 code with CFI, no more than this is read to check it. */
#define CHECKED_BYTES_MAX (128 << 20)
#define WINDOW_SIZE (256 << 10)

/* Assembly that switches stacks is no longer than this. */
#define STUB_SIZE_MAX 512

/* A forged CIE could be long, and would be run once for each function. */
#define COMMON_PROGRAM_MAX 64

#ifdef __aarch64__
#define CALL_SIZE_MIN 4
#define CALL_SIZE_MAX 4
#define lacks_record code_scan_arm64_lacks_record
#else
#define CALL_SIZE_MIN 2
#define CALL_SIZE_MAX 7 /* without prefixes */
#define lacks_record(function) ((void)(function), false)
#endif

enum coverage {
	COVERED,
	COVERED_IF_RECORDED, /* unless its code shows that it builds no frame record */
	COVERED_IN_PART,
};

struct function {
	uint64_t start;
	uint64_t end;
	enum coverage coverage;
};

struct reader {
	const struct elf_file *file;
	GElf_Shdr section;
	GArray *ranges;
	size_t bytes;
	bool incomplete;
	uint64_t checked_bytes;
	struct scanned_code window;
	uint8_t *buffer;
};

/* clang 14 and older describe only the body of an arm64 function, so its frame seems to stay. */
static void add_entry(void *functions, const struct cfi_entry *entry)
{
	struct function function = { entry->start, entry->start + entry->size, COVERED };

	if (ARCH_HAS_LINK_REGISTER && entry->common_program.size <= COMMON_PROGRAM_MAX)
		function.coverage =
			cfi_row_never_returns(entry) ? COVERED_IN_PART : COVERED_IF_RECORDED;
	/* Linkers leave the entries of discarded functions at address 0. */
	if (entry->start)
		g_array_append_val(functions, function);
}

static GArray *list_functions(const struct cfi *eh_frame, const struct cfi *debug_frame,
			      const struct go_frames *go)
{
	GArray *functions = g_array_new(false, false, sizeof(struct function));
	struct function go_text = {};

	cfi_entry_foreach(&eh_frame->section, eh_frame->dialect, add_entry, functions);
	if (go_frames_extent(go, &go_text.start, &go_text.end))
		g_array_append_val(functions, go_text);
	else
		cfi_entry_foreach(&debug_frame->section, debug_frame->dialect, add_entry,
				  functions);
	radix_sort(functions);
	return functions;
}

static bool copy(const struct reader *reader, uint64_t address, uint8_t *bytes, uint64_t size)
{
	return elf_file_copy(reader->file,
			     reader->section.sh_offset + (address - reader->section.sh_addr), bytes,
			     size);
}

static void keep(struct reader *reader, uint64_t start, uint64_t end)
{
	struct scanned_code range = { start, end - start, NULL };
	uint8_t *bytes;

	if (range.size > KEPT_BYTES_MAX - reader->bytes || reader->ranges->len == RANGES_MAX) {
		reader->incomplete = true;
		return;
	}
	range.bytes = bytes = g_malloc(range.size);
	reader->bytes += range.size;
	if (copy(reader, start, bytes, range.size))
		g_array_append_val(reader->ranges, range);
	else
		g_free(bytes);
}

static void keep_gap(struct reader *reader, uint64_t start, uint64_t end)
{
	uint64_t alignment = MIN(end & -end, ALIGNMENT_MAX);

	if (start < end && (reader->section.sh_size <= SMALL_SECTION || end - start >= alignment))
		keep(reader, start, end);
}

static bool is_misleading(struct reader *reader, const struct function *function)
{
	uint64_t size = function->end - function->start;
	uint64_t left = reader->section.sh_addr + reader->section.sh_size - function->start;
	struct scanned_code code;

	if (function->coverage != COVERED_IF_RECORDED)
		return function->coverage == COVERED_IN_PART;
	code = scanned_code_find(&reader->window, 1, function->start);
	if (code.size < size) {
		if (size > WINDOW_SIZE || reader->checked_bytes >= CHECKED_BYTES_MAX)
			return false;
		code = (struct scanned_code){ function->start, MIN(left, WINDOW_SIZE),
					      reader->buffer };
		reader->checked_bytes += code.size;
		if (!copy(reader, code.address, reader->buffer, code.size))
			code.size = size = 0;
		reader->window = code;
	}
	code.size = size;
	return lacks_record(code);
}

/* Takes the functions from `*next` on that start in or before the section. */
static void read_section(struct reader *reader, const GArray *functions, unsigned int *next)
{
	uint64_t at = reader->section.sh_addr, end = at + reader->section.sh_size;

	for (; *next < functions->len; ++*next) {
		const struct function *function = &g_array_index(functions, struct function, *next);

		if (function->start >= end)
			break;
		keep_gap(reader, at, function->start);
		if (function->start >= at && function->start < function->end &&
		    function->end <= end && is_misleading(reader, function))
			keep(reader, function->start, function->end);
		at = MAX(at, function->end);
	}
	keep_gap(reader, at, end);
}

void code_without_cfi_read(struct code_without_cfi *code, const struct elf_file *file,
			   const struct cfi *eh_frame, const struct cfi *debug_frame,
			   const struct go_frames *go)
{
	FS_HANG_GUARD(file->status.st_dev);
	g_autoptr(GArray) functions = list_functions(eh_frame, debug_frame, go);
	g_autofree uint8_t *buffer = ARCH_HAS_LINK_REGISTER ? g_malloc(WINDOW_SIZE) : NULL;
	struct reader reader = { .file = file,
				 .ranges = g_array_new(false, false, sizeof(struct scanned_code)),
				 .buffer = buffer };
	unsigned int next = 0;
	uint64_t done = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const GElf_Shdr *header = gelf_getshdr(section, &reader.section);

		if (!header || header->sh_type != SHT_PROGBITS ||
		    !(header->sh_flags & SHF_EXECINSTR) || header->sh_addr < done ||
		    header->sh_addr + header->sh_size < header->sh_addr)
			continue;
		read_section(&reader, functions, &next);
		done = header->sh_addr + header->sh_size;
	}
	code->count = reader.ranges->len;
	code->incomplete = reader.incomplete || !done;
	code->ranges = (void *)g_array_free(reader.ranges, false);
}

void code_without_cfi_clear(struct code_without_cfi *code)
{
	for (size_t i = 0; i < code->count; i++)
		g_free((void *)code->ranges[i].bytes);
	g_free(code->ranges);
	*code = (struct code_without_cfi){};
}

struct rule code_without_cfi_rule(const struct code_without_cfi *code, uint64_t address,
				  bool after_call)
{
	struct scanned_frame frame = {};
	struct rule rule;

	if (scanned_code_find(code->ranges, code->count, address + after_call).size)
		frame = code_scan(&CODE_SCAN_NATIVE, code->ranges, code->count,
				  address + after_call, after_call);
	rule = (struct rule){ frame.cfa_offset, frame.fp_offset, frame.return_offset, RULE_NO_CFI };
	if (rule.fp_offset != frame.fp_offset || rule.return_offset != frame.return_offset)
		return (struct rule){ .kind = RULE_NO_CFI };
	switch (frame.result) {
	case SCAN_UNKNOWN:
		break;
	case SCAN_PROVED:
		rule.kind = frame.from_fp ? RULE_FROM_FP : RULE_FROM_SP;
		break;
	case SCAN_LIKELY:
		rule.kind = RULE_UNCONFIRMED;
		break;
	case SCAN_FP_UNUSED:
		rule.kind = RULE_FP_UNUSED;
		break;
	case SCAN_SIGRETURN:
		rule.kind = RULE_SIGRETURN;
		break;
	case SCAN_OUTERMOST:
		rule.kind = RULE_OUTERMOST;
		break;
	}
	return rule;
}

bool code_without_cfi_follows_call(const struct code_without_cfi *code, uint64_t address)
{
	for (uint64_t size = CALL_SIZE_MIN; size <= CALL_SIZE_MAX; size++) {
		struct scanned_code call =
			scanned_code_find(code->ranges, code->count, address - size);
		struct scan_instruction instruction = {};

		if (call.size < size)
			continue;
		call.size = size;
		CODE_SCAN_NATIVE.read(call, &instruction);
		if (instruction.flow == SCAN_CALL && instruction.size == size)
			return true;
	}
	return false;
}

bool code_without_cfi_traps_in_stub(const struct code_without_cfi *code, uint64_t address)
{
	struct scanned_code rest = scanned_code_find(code->ranges, code->count, address);
	struct scan_instruction instruction = {};

	if (!rest.size || rest.size > STUB_SIZE_MAX ||
	    scanned_code_find(code->ranges, code->count, address - STUB_SIZE_MAX).size >
		    STUB_SIZE_MAX)
		return false;
	CODE_SCAN_NATIVE.read(rest, &instruction);
	return instruction.flow == SCAN_STOP && instruction.size;
}

bool code_without_cfi_lacks_record(const struct code_without_cfi *code,
				   const struct cfi_entry *function)
{
	struct scanned_code range = scanned_code_find(code->ranges, code->count, function->start);

	return range.size == function->size && lacks_record(range);
}
