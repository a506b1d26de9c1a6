#include "mmap_ring/perf_data/foreign_samples.h"

#include <string.h>
#include <sys/utsname.h>

/* Bits of sample_regs_user. */
enum {
	ARM64_FP = 29,
	ARM64_LINK,
	ARM64_SP,
	ARM64_PC
};
#define ARM64_FRAME_REGISTERS (UINT64_C(0xf) << ARM64_FP)

/* Pointer authentication signs a return address in the bits above. */
#define ARM64_ADDRESS_BITS ((UINT64_C(1) << 48) - 1)

struct frame_record {
	uint64_t next;
	uint64_t return_address;
};

enum recorded_arch recorded_arch_of(const char *machine)
{
	struct utsname own;

	uname(&own);
	if (!machine || !strcmp(machine, own.machine))
		return RECORDED_NATIVE;
	if (!strcmp(machine, "x86_64") || g_pattern_match_simple("i?86", machine))
		return RECORDED_X86;
	return !strcmp(machine, "aarch64") ? RECORDED_ARM64 : RECORDED_OTHER;
}

/* Nearly all code for arm64 keeps frame records. On x86, a dump is taken because they lack. */
static bool has_records_in_dump(enum recorded_arch arch, const struct perf_event_attr *attr)
{
	return arch == RECORDED_ARM64 && attr->sample_type & PERF_SAMPLE_STACK_USER &&
	       (attr->sample_regs_user & ARM64_FRAME_REGISTERS) == ARM64_FRAME_REGISTERS;
}

bool foreign_event_has_stacks(enum recorded_arch arch, const struct perf_event_attr *attr)
{
	return has_records_in_dump(arch, attr) ||
	       (arch != RECORDED_OTHER && attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
		!attr->exclude_callchain_user);
}

static uint64_t register_of(const struct sample_record *sample, uint64_t recorded, int number)
{
	uint64_t bit = UINT64_C(1) << number;

	return recorded & bit ? sample->registers[__builtin_popcountll(recorded & (bit - 1))] : 0;
}

static void follow_records(struct sample_record *sample, uint64_t recorded, GArray *room)
{
	uint64_t pc = register_of(sample, recorded, ARM64_PC);
	uint64_t sp = register_of(sample, recorded, ARM64_SP), passed = 0;
	struct frame_record record = { register_of(sample, recorded, ARM64_FP), 0 };

	g_array_append_val(g_array_set_size(room, 0), pc);
	for (;;) {
		struct cursor dump = { sample->stack, sample->stack_size, record.next - sp, false };
		const uint8_t *bytes =
			dump.at >= passed ? cursor_take(&dump, sizeof(record)) : NULL;

		if (!bytes)
			break;
		passed = dump.at;
		memcpy(&record, bytes, sizeof(record));
		record.return_address &= ARM64_ADDRESS_BITS;
		g_array_append_val(room, record.return_address);
	}
	sample->user_chain = (struct address_chain){ (const uint64_t *)room->data, room->len };
	sample->chain_cut = record.next;
}

void foreign_sample_adapt(enum recorded_arch arch, const struct perf_event_attr *attr,
			  struct sample_record *sample, GArray *room)
{
	uint64_t recorded = attr->sample_regs_user;

	sample->link = 0;
	if (arch == RECORDED_ARM64 && sample->compat) {
		/* The kernel assumes a frame layout that compilers no longer use. */
		sample->user_chain.count = MIN(sample->user_chain.count, 1);
	} else if (arch == RECORDED_ARM64 && sample->registers) {
		sample->link = register_of(sample, recorded, ARM64_LINK) & ARM64_ADDRESS_BITS;
		if (has_records_in_dump(arch, attr) && !sample->user_chain.count)
			follow_records(sample, recorded, room);
	}
	sample->registers = NULL;
	sample->frame_registers = sample->compat = false;
	sample->stack = NULL;
	sample->stack_size = sample->stack_room = 0;
}
