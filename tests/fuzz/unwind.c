/* Registers, a stack, and then the ELF file that they are unwound through in every way. */
#include "symbols/unwind/unwind.h"

#include "symbols/unwind/unwind_table.h"
#include "tests/fuzz/support/fuzz.h"

/* seeds.py knows these. */
#define REGISTER_ROOM 40
#define STACK_WORDS 64
#define BASE 0x10000

#define FRAME_LIMIT 24
#define PC_STEPS 12

struct head {
	uint64_t registers[REGISTER_ROOM];
	uint64_t stack[STACK_WORDS];
	uint16_t stack_size;
	uint8_t chain_count; /* the chain is the last words of the stack */
	uint8_t chain_cut;
	uint8_t dump_full;
	uint8_t libunwind;
	uint16_t pc_step;
};

static struct address_space *map_file(const struct elf_file *file)
{
	struct module *module = module_new(MODULE_FILE, "/fuzz");
	struct address_space *space = address_space_new(NULL);

	module->image = image_new(elf_file_segments(file, 0));
	module->state = MODULE_LOADED;
	unwind_table_publish(unwind_table_read(file), module->image);
	address_space_map(&space, &(struct mapping){ BASE, 2 * BASE, 0, module });
	module_unref(module);
	return space;
}

static void check(struct stack *stack, enum unwind_end end)
{
	g_assert(end < UNWIND_END_COUNT && stack->depth <= stack->limit);
	stack->depth = 0;
}

static void unwind(const struct address_space *space, const struct head *head)
{
	uint32_t stack_size = MIN(head->stack_size, sizeof(head->stack));
	uint32_t count = MIN(head->chain_count, STACK_WORDS);
	g_autofree uint8_t *dump = g_memdup2(head->stack, stack_size);
	g_autofree uint64_t *chain = g_memdup2(head->stack + STACK_WORDS - count, count * WORD);
	struct unwinder *unwinder =
		unwinder_new(head->libunwind == 1 ? UNWINDER_LIBUNWIND : UNWINDER_CACHED);
	struct frame frames[FRAME_LIMIT];
	struct stack stack = { .frames = frames, .limit = FRAME_LIMIT };
	struct thread_state state = {
		.stack = dump,
		.stack_size = stack_size,
		.dump_full = head->dump_full,
		.chain = { chain, count, head->chain_cut, NULL },
	};

	G_STATIC_ASSERT(sizeof(state.registers) <= sizeof(head->registers));
	memcpy(state.registers, head->registers, sizeof(state.registers));
	for (int i = 0; i < PC_STEPS; i++) {
		check(&stack, unwind_dwarf(unwinder, space, &state, &stack));
		state.registers[ARCH_PC] += head->pc_step;
	}
	check(&stack, unwind_fp(space, &state, &stack));
	state.registers[ARCH_PC] = count ? chain[0] : 0;
	check(&stack, unwind_fp(space, &state, &stack));
	check(&stack,
	      unwind_lbr(space, state.registers[ARCH_PC], (const void *)chain, count / 3, &stack));
	unwinder_free(unwinder);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct elf_file *file;
	struct address_space *space;
	struct head head;

	if (size < sizeof(head))
		return;
	memcpy(&head, data, sizeof(head));
	file = fuzz_open_elf(data + sizeof(head), size - sizeof(head));
	if (!file)
		return;
	space = map_file(file);
	elf_file_close(file);
	unwind(space, &head);
	address_space_unref(space);
}
