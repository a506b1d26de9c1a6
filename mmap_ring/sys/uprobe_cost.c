#include "mmap_ring/sys/uprobe_cost.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/compare.h"
#include "mmap_ring/sys/kernel_ops.h"

#define BATCHES 9
#define BATCH_CALLS 32

static const uint64_t guesses[] = { [false] = 1000, [true] = 5000 };

/* Turns an address of the program, which comes first, into an offset in its file. */
static int find_offset(struct dl_phdr_info *program, size_t size G_GNUC_UNUSED, void *context)
{
	uint64_t *place = context, address = *place - program->dlpi_addr;

	for (const ElfW(Phdr) *header = program->dlpi_phdr;
	     header < program->dlpi_phdr + program->dlpi_phnum; header++)
		if (header->p_type == PT_LOAD && address - header->p_vaddr < header->p_filesz)
			*place = address - header->p_vaddr + header->p_offset;
	return 1;
}

/* For this thread alone. Returns a descriptor or -errno. */
static int open_probe(void (*function)(void))
{
	const struct kernel *kernel = &kernel_linux;
	g_autofree char *type =
		kernel_read_file(kernel, "/sys/bus/event_source/devices/uprobe/type");
	uint64_t offset = (uintptr_t)function;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type ? strtoul(type, NULL, 10) : PERF_TYPE_MAX,
		.uprobe_path = (uintptr_t) "/proc/self/exe",
	};

	dl_iterate_phdr(find_offset, &offset);
	attr.probe_offset = offset;
	return type ? kernel->open(kernel->context, &attr, 0, -1, 0) : -ENOENT;
}

/* The median leaves out the first hit, which maps a page, and time that a hypervisor stole. */
static uint64_t time_call(bool stepped)
{
	uint64_t times[BATCHES];

	for (size_t batch = 0; batch < BATCHES; batch++) {
		uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

		for (size_t i = 0; i < BATCH_CALLS; i++)
			stepped ? uprobe_stub_stepped() : uprobe_stub_emulated();
		times[batch] = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	qsort(times, BATCHES, sizeof(*times), compare_u64);
	return MAX(times[BATCHES / 2] / BATCH_CALLS, 1);
}

uint64_t uprobe_cost_of(struct uprobe_cost *cost, bool stepped)
{
	if (!cost->nanoseconds[stepped]) {
		cost->fds[stepped] =
			open_probe(stepped ? uprobe_stub_stepped : uprobe_stub_emulated);
		cost->nanoseconds[stepped] =
			cost->fds[stepped] >= 0 ? time_call(stepped) : guesses[stepped];
		g_info("a uprobe on an instruction that is %s costs %" G_GUINT64_FORMAT " ns",
		       stepped ? "single-stepped" : "emulated", cost->nanoseconds[stepped]);
	}
	return cost->nanoseconds[stepped];
}

void uprobe_cost_clear(struct uprobe_cost *cost)
{
	for (size_t i = 0; i < G_N_ELEMENTS(cost->fds); i++)
		if (cost->nanoseconds[i] && cost->fds[i] >= 0)
			close(cost->fds[i]);
}
