/*
 * A roll tells whose a sample is, where tracepoints share a ring: the raw data of each begins with
 * its id. It is filled before sampling starts. Collector thread.
 */
#pragma once

#include <glib.h>
#include <string.h>

#include "mmap_ring/record.h"

/* In common_flags: a hard or soft interrupt or an NMI, rather than the task that it came upon. */
#define ROLL_INTERRUPT_FLAGS 0x58

struct roll_entry {
	int32_t hidden_pid; /* what this process does itself is not counted; or 0 */
	uint16_t event;
	bool present;
};

struct roll {
	struct roll_entry *entries; /* by id */
	unsigned int size;
};

enum roll_answer {
	ROLL_COUNTED,
	ROLL_HIDDEN,
	ROLL_STRANGER,
};

static inline void roll_add(struct roll *roll, uint16_t id, struct roll_entry entry)
{
	if (id >= roll->size) {
		roll->entries = g_renew(struct roll_entry, roll->entries, id + 1);
		memset(roll->entries + roll->size, 0, (id + 1 - roll->size) * sizeof(entry));
		roll->size = id + 1;
	}
	entry.present = true;
	roll->entries[id] = entry;
}

static inline void roll_clear(struct roll *roll)
{
	g_free(roll->entries);
	*roll = (struct roll){};
}

static inline const struct roll_entry *roll_find(const struct roll *roll, uint16_t id)
{
	return id < roll->size && roll->entries[id].present ? &roll->entries[id] : NULL;
}

/* Sets the event of a sample. */
static inline enum roll_answer task_table_builder(const struct roll *roll, struct record *record)
{
	const struct roll_entry *entry;
	struct {
		uint16_t id;
		uint8_t flags;
		uint8_t preempt_count;
	} common;

	if (record->sample.raw_size < sizeof(common))
		return ROLL_STRANGER;
	memcpy(&common, record->sample.raw, sizeof(common));
	entry = roll_find(roll, common.id);
	if (!entry)
		return ROLL_STRANGER;
	record->event = entry->event;
	if (entry->hidden_pid && record->pid == entry->hidden_pid &&
	    !(common.flags & ROLL_INTERRUPT_FLAGS))
		return ROLL_HIDDEN;
	return ROLL_COUNTED;
}
