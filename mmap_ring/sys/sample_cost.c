#include "mmap_ring/sys/sample_cost.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "config/base/clock.h"
#include "config/base/compare.h"
#include "config/base/fd.h"
#include "mmap_ring/sys/arch.h"
#include "mmap_ring/sys/kernel_ops.h"

#define BATCHES 9
#define BATCH_FAULTS 32
#define RING_PAGES 64

/* No machine is known to be faster. */
#define BARE_COST_MIN 200
#define STACK_COST_MIN 1200

/* The median leaves out time that a hypervisor stole. */
static uint64_t time_fault(void)
{
	size_t page = getpagesize(), size = page * BATCHES * BATCH_FAULTS;
	char *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t times[BATCHES];

	if (pages == MAP_FAILED)
		return 0;
	madvise(pages, size, MADV_NOHUGEPAGE);
	for (size_t batch = 0; batch < BATCHES; batch++) {
		uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

		for (size_t i = 0; i < BATCH_FAULTS; i++)
			(void)*(volatile char *)&pages[(batch * BATCH_FAULTS + i) * page];
		times[batch] = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	munmap(pages, size);
	qsort(times, BATCHES, sizeof(*times), compare_u64);
	return times[BATCHES / 2] / BATCH_FAULTS;
}

static uint64_t time_sampled_fault(uint32_t dump_size)
{
	const uint64_t stack =
		PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       (dump_size ? stack : 0),
		.sample_regs_user = dump_size ? arch_register_mask() : 0,
		.sample_stack_user = dump_size,
	};
	SCOPED_FD int fd = kernel_linux.open(kernel_linux.context, &attr, 0, -1, 0);
	size_t size = (size_t)getpagesize() * (1 + RING_PAGES);
	/* A ring that is only read is overwritten, so it never fills up. */
	void *ring = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	uint64_t time;

	if (ring == MAP_FAILED)
		return 0;
	time = time_fault();
	munmap(ring, size);
	return time;
}

uint64_t sample_cost_measure(uint32_t dump_size)
{
	uint64_t plain = time_fault(), sampled = time_sampled_fault(dump_size);
	uint64_t cost =
		MAX(sampled - MIN(plain, sampled), dump_size ? STACK_COST_MIN : BARE_COST_MIN);

	g_info("a sample %s a stack costs %" G_GUINT64_FORMAT " ns", dump_size ? "with" : "without",
	       cost);
	return cost;
}
