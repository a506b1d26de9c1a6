#include "mmap_ring/plan/pins.h"

#define PATIENCE G_USEC_PER_SEC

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
	int fd = pins->kernel->open(pins->kernel->context, &attr, 0, -1, 0);

	if (!pins->list)
		pins->list = g_array_new(false, false, sizeof(fd));
	if (fd >= 0)
		g_array_append_val(pins->list, fd);
	return fd;
}

void pins_close(struct pins *pins)
{
	int64_t began = g_get_monotonic_time();
	bool told = false;

	for (unsigned int i = 0; pins->list && i < pins->list->len; i++) {
		if (!told && g_get_monotonic_time() > began + PATIENCE) {
			g_message("the kernel is letting go of %u more tracepoints, one at a time",
				  pins->list->len - i);
			told = true;
		}
		pins->kernel->close(pins->kernel->context, g_array_index(pins->list, int, i));
	}
	g_clear_pointer(&pins->list, g_array_unref);
}
