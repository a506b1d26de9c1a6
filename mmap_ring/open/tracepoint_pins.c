#include "mmap_ring/open/tracepoint_pins.h"

#define PATIENCE G_USEC_PER_SEC

struct pin {
	int fd;
	uint64_t config;
};

int tracepoint_pins_add(struct tracepoint_pins *pins, const struct event *tracepoint)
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
	struct pin pin = { pins->kernel->open(pins->kernel->context, &attr, 0, -1, 0),
			   attr.config };

	if (!pins->list)
		pins->list = g_array_new(false, false, sizeof(pin));
	if (pin.fd >= 0)
		g_array_append_val(pins->list, pin);
	return pin.fd;
}

void tracepoint_pins_drop(struct tracepoint_pins *pins, const struct event *tracepoint)
{
	for (unsigned int i = 0; pins->list && i < pins->list->len; i++) {
		const struct pin *pin = &g_array_index(pins->list, struct pin, i);

		if (pin->config == tracepoint->config) {
			pins->kernel->close(pins->kernel->context, pin->fd);
			g_array_remove_index(pins->list, i);
			return;
		}
	}
}

void tracepoint_pins_close(struct tracepoint_pins *pins)
{
	int64_t began = g_get_monotonic_time();
	bool told = false;

	for (unsigned int i = 0; pins->list && i < pins->list->len; i++) {
		if (!told && g_get_monotonic_time() > began + PATIENCE) {
			g_message("the kernel is letting go of %u more tracepoints, one at a time",
				  pins->list->len - i);
			told = true;
		}
		pins->kernel->close(pins->kernel->context,
				    g_array_index(pins->list, struct pin, i).fd);
	}
	g_clear_pointer(&pins->list, g_array_unref);
}
