#include "mmap_ring/perf_data/off_cpu_samples.h"

#include "mmap_ring/perf_data/select_events.h"

/* Of the BPF program's stack map. */
#define FRAMES_MAX 32

bool event_is_off_cpu(const struct recorded_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT && event->name &&
	       event_name_matches(event->name, "offcpu-time");
}

/* From perf 6.16 on, the raw data has the task, the time waited, the callchain and the cgroup. */
static bool take_raw(struct record *record, GArray *room)
{
	struct sample_record *sample = &record->sample;
	struct cursor raw = { .bytes = sample->raw, .size = sample->raw_size };
	const uint8_t *entries;
	uint32_t count;

	record->pid = (int32_t)cursor_unsigned(&raw, sizeof(record->pid));
	record->tid = (int32_t)cursor_unsigned(&raw, sizeof(record->tid));
	sample->weight = cursor_unsigned(&raw, sizeof(uint64_t));
	count = cursor_unsigned(&raw, sizeof(uint64_t));
	entries = cursor_take(&raw, (uint64_t)count * sizeof(uint64_t));
	sample->cgroup = cursor_unsigned(&raw, sizeof(uint64_t));
	if (raw.failed || !count)
		return false;
	/* The first entry is PERF_CONTEXT_USER. */
	g_array_append_vals(g_array_set_size(room, 0), entries + sizeof(uint64_t), count - 1);
	sample->user_chain = (struct address_chain){ (const uint64_t *)room->data, room->len };
	sample->ip = room->len ? sample->user_chain.addresses[0] : 0;
	sample->raw = NULL;
	sample->raw_size = 0;
	return true;
}

bool off_cpu_sample_adapt(struct record *record, GArray *room)
{
	struct sample_record *sample = &record->sample;

	if (sample->raw && !take_raw(record, room))
		return false;
	sample->mode = SAMPLE_USER;
	sample->registers = NULL;
	sample->chain_cut = sample->user_chain.count >= FRAMES_MAX;
	return true;
}
