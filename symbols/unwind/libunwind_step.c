#include "symbols/unwind/libunwind_step.h"

#include <libunwind.h>

#include "symbols/unwind/cfi_row.h"

/*
 * libunwind caches by address. So each table is shown to it in a window of its own, at addresses
 * that no process can have, and the cache holds for every process without ever being flushed.
 */
#define WINDOW_BITS 36
#define WINDOW_SIZE (UINT64_C(1) << WINDOW_BITS)
#define WINDOWS_START (UINT64_C(1) << 62)
#define WINDOW_COUNT (1 << 24)
#define INDEX_PLACE (WINDOW_SIZE / 2)

/* Exported, but in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *info,
			unw_proc_info_t *result, int need_unwind_info, void *context);

struct libunwind_stepper {
	unw_addr_space_t space;
	uint32_t last_serial;
};

struct attempt {
	const struct unwind_table *table;
	uint64_t window;
	uint64_t address;
	const struct thread_state *state;
	const uint64_t *registers;
	enum libunwind_step_result failure;
	uint64_t missed;
	struct cfi_pair index;	  /* of one entry, so that libunwind meets only what was checked */
	struct elf_section patch; /* shown in place of that entry's program */
};

/* libunwind 1.6 gives up at the opcodes of pointer authentication. */
static void hide_signing(struct attempt *attempt, struct cursor program)
{
	const struct elf_section *section = &attempt->table->eh_frame.section;

	g_free((void *)attempt->patch.data.bytes);
	attempt->patch = (struct elf_section){
		{ cfi_row_hide_signing(program), program.size, 0, false },
		section->address + (program.bytes - section->data.bytes),
	};
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *result,
			  int need_unwind_info, void *context)
{
	struct attempt *attempt = context;
	const struct cfi *cfi = &attempt->table->eh_frame;
	struct cfi_entry entry;
	unw_dyn_info_t info = {
		.start_ip = attempt->window,
		.end_ip = attempt->window + WINDOW_SIZE,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti.segbase = attempt->window + cfi->section.address,
		.u.rti.table_data = attempt->window + INDEX_PLACE,
		.u.rti.table_len = sizeof(attempt->index) / sizeof(unw_word_t),
	};

	if (ip - attempt->window < INDEX_PLACE && cfi_find(cfi, ip - attempt->window, &entry)) {
		attempt->index =
			(struct cfi_pair){ entry.start - cfi->section.address, entry.offset };
		if (ARCH_HAS_LINK_REGISTER)
			hide_signing(attempt, entry.program);
		if (!search_unwind_table(space, ip, &info, result, need_unwind_info, context))
			return 0;
	}
	attempt->failure = LIBUNWIND_STEP_UNCOVERED;
	/* Not UNW_ENOINFO, which would make libunwind start to guess. */
	return -UNW_EINVAL;
}

static void put_unwind_info(unw_addr_space_t space G_GNUC_UNUSED,
			    unw_proc_info_t *info G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
}

static int get_dyn_info_list_addr(unw_addr_space_t space G_GNUC_UNUSED,
				  unw_word_t *address G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
	return -UNW_ENOINFO;
}

/* libunwind reads aligned words, which may hang over either end of a section. */
static void overlay(unw_word_t *word, uint64_t address, const struct cursor *data, uint64_t start)
{
	uint64_t from = MAX(address, start), to = MIN(address + sizeof(*word), start + data->size);

	if (from < to && data->bytes)
		memcpy((char *)word + (from - address), data->bytes + (from - start), to - from);
}

static int access_mem(unw_addr_space_t space G_GNUC_UNUSED, unw_word_t address, unw_word_t *word,
		      int write, void *context)
{
	struct attempt *attempt = context;
	const struct elf_section *section = &attempt->table->eh_frame.section;
	const struct cursor index = { (uint8_t *)&attempt->index, sizeof(attempt->index), 0,
				      false };

	if (write)
		return -UNW_EINVAL;
	/* The rest of the image reads as zero: only personality routines are looked for there. */
	if (address - attempt->window < WINDOW_SIZE) {
		*word = 0;
		overlay(word, address - attempt->window, &section->data, section->address);
		overlay(word, address - attempt->window, &attempt->patch.data,
			attempt->patch.address);
		overlay(word, address - attempt->window, &index, INDEX_PLACE);
		return 0;
	}
	if (thread_state_read(attempt->state, address, word))
		return 0;
	attempt->failure = LIBUNWIND_STEP_OUT_OF_STACK;
	attempt->missed = address;
	return -UNW_EINVAL;
}

/* libunwind numbers registers as DWARF does. */
static int access_reg(unw_addr_space_t space G_GNUC_UNUSED, unw_regnum_t number, unw_word_t *value,
		      int write, void *context)
{
	const struct attempt *attempt = context;

	if (write || number < 0 || number >= ARCH_REGISTER_COUNT)
		return -UNW_EBADREG;
	*value =
		number == ARCH_PC ? attempt->window + attempt->address : attempt->registers[number];
	return 0;
}

struct libunwind_stepper *libunwind_stepper_new(void)
{
	struct libunwind_stepper *stepper = g_new0(struct libunwind_stepper, 1);
	unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = get_dyn_info_list_addr,
		.access_mem = access_mem,
		.access_reg = access_reg,
	};

	stepper->space = unw_create_addr_space(&accessors, 0);
	unw_set_caching_policy(stepper->space, UNW_CACHE_GLOBAL);
	return stepper;
}

void libunwind_stepper_free(struct libunwind_stepper *stepper)
{
	unw_destroy_addr_space(stepper->space);
	g_free(stepper);
}

static uint64_t window_of(struct libunwind_stepper *stepper, struct unwind_table *table)
{
	if (!table->serial)
		table->serial = stepper->last_serial++ % WINDOW_COUNT + 1;
	return WINDOWS_START + ((uint64_t)table->serial << WINDOW_BITS);
}

/* On arm64 libunwind falls back to the link register on any failure, and has no save location. */
static bool has_guessed(unw_cursor_t *cursor, const struct attempt *attempt)
{
	unw_save_loc_t place;

	return ARCH_HAS_LINK_REGISTER &&
	       (attempt->failure != LIBUNWIND_STEP_FAILED ||
		unw_get_save_loc(cursor, ARCH_RETURN, &place) || place.type == UNW_SLT_NONE);
}

/* Where the return address is in another register, libunwind 1.6 reads that one's saved slot. */
static void fix_return(const struct attempt *attempt, uint64_t *caller)
{
	struct cfi_entry entry;
	struct cfi_row row;

	if (cfi_find(&attempt->table->eh_frame, attempt->address, &entry) &&
	    cfi_row_find(&entry, attempt->address, &row, NULL) && row.pc.place == CFI_IS_REGISTER)
		caller[ARCH_RETURN] = attempt->registers[row.pc.number];
}

enum libunwind_step_result libunwind_step(struct libunwind_stepper *stepper,
					  struct unwind_table *table, uint64_t address,
					  const struct thread_state *state, uint64_t *registers,
					  uint64_t *missed)
{
	struct attempt attempt = {
		.table = table,
		.window = window_of(stepper, table),
		.address = address,
		.state = state,
		.registers = registers,
		.failure = LIBUNWIND_STEP_FAILED,
	};
	uint64_t caller[ARCH_REGISTER_COUNT];
	unw_cursor_t cursor;
	bool failed = unw_init_remote(&cursor, stepper->space, &attempt) || unw_step(&cursor) < 0 ||
		      has_guessed(&cursor, &attempt);

	g_free((void *)g_steal_pointer(&attempt.patch.data.bytes));
	if (failed) {
		*missed = attempt.missed;
		return attempt.failure;
	}
	/* A slot that cannot be read lies below the stack pointer: its register is restored. */
	for (int number = 0; number < ARCH_REGISTER_COUNT; number++)
		if (unw_get_reg(&cursor, number, &caller[number]))
			caller[number] = registers[number];
	if (ARCH_HAS_LINK_REGISTER)
		fix_return(&attempt, caller);
	caller[ARCH_PC] = arch_strip_signature(caller[ARCH_RETURN]);
	memcpy(registers, caller, sizeof(caller));
	return LIBUNWIND_STEP_DONE;
}
