#include "mmap_ring/plan/pins.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "mmap_ring/plan/filter.h"

/* So many are not worth a process. */
#define FEW_PINS 4

struct pin {
	int fd;
	bool probe; /* it cannot be removed while it has an event */
};

int pins_add(struct pins *pins, const struct event *tracepoint)
{
	/* It has a period, since some tracepoints may be counted but not sampled. */
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = tracepoint->config,
		.sample_period = 1,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	struct pin pin = {
		.fd = pins->kernel->open(pins->kernel->context, &attr, 0, -1, 0),
		.probe = filter_probe_name(tracepoint),
	};

	if (!pins->list)
		pins->list = g_array_new(false, false, sizeof(pin));
	if (pin.fd >= 0)
		g_array_append_val(pins->list, pin);
	return pin.fd;
}

static int compare_descriptors(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* In the child. It holds no terminal, pipe or directory that anyone could wait for. */
static G_NORETURN void hold(const GArray *kept, int signal_fd)
{
	unsigned int from = 0;
	char byte;

	for (unsigned int i = 0; i < kept->len; i++) {
		unsigned int fd = g_array_index(kept, int, i);

		if (from < fd)
			close_range(from, fd - 1, 0);
		from = fd + 1;
	}
	/* Before Linux 5.9 it still holds the pipe's other end, and must not wait. */
	if (close_range(from, ~0U, 0) || chdir("/"))
		_exit(0);
	prctl(PR_SET_NAME, "ktop-closing");
	_exit(read(signal_fd, &byte, 1) < 0);
}

/*
 * Hundreds of tracepoints would keep the user waiting for many seconds. So a child takes copies of
 * the pins, and exits once ours are closed: the wait is then the kernel's, in that child's exit.
 */
static int hand_to_child(const struct pins *pins)
{
	g_autoptr(GArray) kept = g_array_new(false, false, sizeof(int));
	int ends[2];

	for (unsigned int i = 0; i < pins->list->len; i++)
		if (!g_array_index(pins->list, struct pin, i).probe)
			g_array_append_val(kept, g_array_index(pins->list, struct pin, i).fd);
	if (kept->len <= FEW_PINS || pipe2(ends, O_CLOEXEC))
		return -1;
	g_array_append_val(kept, ends[0]);
	g_array_sort(kept, compare_descriptors);
	if (!fork())
		hold(kept, ends[0]);
	close(ends[0]);
	return ends[1];
}

static void close_some(const struct pins *pins, bool probes)
{
	for (unsigned int i = 0; i < pins->list->len; i++) {
		struct pin pin = g_array_index(pins->list, struct pin, i);

		if (pin.probe == probes)
			pins->kernel->close(pins->kernel->context, pin.fd);
	}
}

void pins_close(struct pins *pins)
{
	int signal_fd;

	if (!pins->list)
		return;
	close_some(pins, true);
	signal_fd = hand_to_child(pins);
	close_some(pins, false);
	if (signal_fd >= 0)
		close(signal_fd);
	g_clear_pointer(&pins->list, g_array_unref);
}
