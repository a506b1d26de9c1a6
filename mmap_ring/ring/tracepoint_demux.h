/*
 * Finds the event of a sample in a ring that tracepoints share, by the id at the start of its raw
 * data. The table is filled before sampling starts. Collector thread.
 */
#pragma once

#include <glib.h>
#include <string.h>

#include "mmap_ring/record.h"

/* In common_flags: it fired in a hardirq, a softirq or an NMI, and not in the task itself. */
#define TRACE_FLAGS_IN_INTERRUPT 0x58

struct tracepoint_demux_entry {
	int32_t hidden_pid; /* what this process does itself is not counted; or 0 */
	uint16_t event;
	bool present;
};

struct tracepoint_demux {
	struct tracepoint_demux_entry *entries; /* by id */
	unsigned int size;
};

enum demux_result {
	DEMUX_COUNTED,
	DEMUX_HIDDEN,
	DEMUX_UNKNOWN,
};

static inline void tracepoint_demux_add(struct tracepoint_demux *demux, uint16_t id,
					struct tracepoint_demux_entry entry)
{
	if (id >= demux->size) {
		demux->entries = g_renew(struct tracepoint_demux_entry, demux->entries, id + 1);
		memset(demux->entries + demux->size, 0, (id + 1 - demux->size) * sizeof(entry));
		demux->size = id + 1;
	}
	entry.present = true;
	demux->entries[id] = entry;
}

static inline void tracepoint_demux_clear(struct tracepoint_demux *demux)
{
	g_free(demux->entries);
	*demux = (struct tracepoint_demux){};
}

static inline const struct tracepoint_demux_entry *
tracepoint_demux_find(const struct tracepoint_demux *demux, uint16_t id)
{
	return id < demux->size && demux->entries[id].present ? &demux->entries[id] : NULL;
}

/* Sets the event of a sample. */
static inline enum demux_result tracepoint_demux_sample(const struct tracepoint_demux *demux,
							struct record *record)
{
	const struct tracepoint_demux_entry *entry;
	struct {
		uint16_t id;
		uint8_t flags;
		uint8_t preempt_count;
	} common;

	if (record->sample.raw_size < sizeof(common))
		return DEMUX_UNKNOWN;
	memcpy(&common, record->sample.raw, sizeof(common));
	entry = tracepoint_demux_find(demux, common.id);
	if (!entry)
		return DEMUX_UNKNOWN;
	record->event = entry->event;
	if (entry->hidden_pid && record->pid == entry->hidden_pid &&
	    !(common.flags & TRACE_FLAGS_IN_INTERRUPT))
		return DEMUX_HIDDEN;
	return DEMUX_COUNTED;
}
