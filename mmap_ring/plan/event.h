/* An event is a thing to count, by perf's name and with perf's modifiers. A plain value. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define EVENT_MAX_PRECISION 3

struct event {
	const char *name;
	const char *modifiers; /* with the colon, or ""; part of the text that was parsed */
	uint32_t type;
	uint64_t config;
	bool user;
	bool kernel;
	bool hypervisor;
	unsigned int precision;
};

/* NAME[:MODIFIERS]. An error is in the domain G_OPTION_ERROR. */
bool event_parse(struct event *event, const char *text, GError **error);

/* cpu-clock, with the modifiers of `event`. */
struct event event_as_clock(const struct event *event);

/* NULL for an event that has no generic name. */
const char *event_name_of(uint32_t type, uint64_t config);

bool event_is_cycles(const struct event *event);
bool event_is_clock(const struct event *event);
