#include "mmap_ring/ring/sideband_record.h"

#include <sys/sysmacros.h>

#define BUILD_ID_LIMIT 20

static const char *take_string(struct word_cursor *cursor)
{
	const char *string = (const char *)cursor->at;

	return take_bytes(cursor, strnlen(string, (cursor->end - cursor->at) * WORD) + 1);
}

static void take_build_id(struct word_cursor *cursor, struct mmap_record *mmap)
{
	const uint8_t *field = take_bytes(cursor, sizeof(uint32_t) + BUILD_ID_LIMIT);

	if (field && field[0] <= BUILD_ID_LIMIT) {
		mmap->build_id_size = field[0];
		mmap->build_id = field + sizeof(uint32_t);
	}
}

static void take_inode(struct word_cursor *cursor, struct mmap_record *mmap)
{
	struct halves device = take_halves(cursor);

	mmap->device = makedev(device.first, device.second);
	mmap->inode = take_word(cursor);
	mmap->inode_generation = take_word(cursor);
}

static enum decoded decode_mmap(struct sideband_record *sideband, struct record *record)
{
	struct mmap_record *mmap = &record->mmap;
	struct word_cursor *body = &sideband->body;
	uint16_t misc = sideband->header.misc;

	record->kind = RECORD_MMAP;
	take_task(body, record);
	*mmap = (struct mmap_record){ .start = take_word(body) };
	mmap->length = take_word(body);
	mmap->offset = take_word(body);
	if (sideband->header.type == PERF_RECORD_MMAP2) {
		/* Some kernels leak the flag from another listener that did ask for build ids. */
		if (sideband->layout->build_ids && (misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
			take_build_id(body, mmap);
		else
			take_inode(body, mmap);
		take_words(body, 1); /* protection and flags */
	}
	mmap->path = take_string(body);
	mmap->data = misc & PERF_RECORD_MISC_MMAP_DATA;
	return DECODED_RECORD;
}

static enum decoded decode_comm(struct sideband_record *sideband, struct record *record)
{
	record->kind = RECORD_COMM;
	take_task(&sideband->body, record);
	record->comm.name = take_string(&sideband->body);
	record->comm.exec = sideband->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	return DECODED_RECORD;
}

static enum decoded decode_task(struct sideband_record *sideband, struct record *record)
{
	struct halves pids = take_halves(&sideband->body);
	struct halves tids = take_halves(&sideband->body);

	record->kind = sideband->header.type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
	record->pid = pids.first;
	record->tid = tids.first;
	record->fork = (struct fork_record){ .parent_pid = pids.second, .parent_tid = tids.second };
	take_words(&sideband->body, 1); /* the time again */
	return DECODED_RECORD;
}

static enum decoded decode_ksymbol(struct sideband_record *sideband, struct record *record)
{
	uint64_t start = take_word(&sideband->body);
	uint64_t word = take_word(&sideband->body);
	struct {
		uint32_t length;
		uint16_t type;
		uint16_t flags;
	} fields;

	memcpy(&fields, &word, sizeof(fields));
	record->kind = RECORD_KSYMBOL;
	record->ksymbol = (struct ksymbol_record){
		.start = start,
		.length = fields.length,
		.bpf = fields.type == PERF_RECORD_KSYMBOL_TYPE_BPF,
		.removed = fields.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER,
		.name = take_string(&sideband->body),
	};
	return DECODED_RECORD;
}

static enum decoded decode_cgroup(struct sideband_record *sideband, struct record *record)
{
	record->kind = RECORD_CGROUP;
	record->cgroup.id = take_word(&sideband->body);
	record->cgroup.path = take_string(&sideband->body);
	return DECODED_RECORD;
}

static enum decoded decode_switch(struct sideband_record *sideband, struct record *record)
{
	struct halves other = { -1, -1 };

	if (sideband->header.type == PERF_RECORD_SWITCH_CPU_WIDE)
		other = take_halves(&sideband->body);
	record->kind = RECORD_SWITCH;
	record->switched = (struct switch_record){
		.out = sideband->header.misc & PERF_RECORD_MISC_SWITCH_OUT,
		.preempted = sideband->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
		.other_pid = other.first,
		.other_tid = other.second,
	};
	return DECODED_RECORD;
}

static enum decoded decode_overflow(struct sideband_record *sideband, struct record *record)
{
	take_words(&sideband->body, 1); /* id */
	record->count = take_word(&sideband->body);
	return DECODED_OVERFLOW;
}

static enum decoded decode_lost_samples(struct sideband_record *sideband, struct record *record)
{
	record->kind = RECORD_LOST_SAMPLES;
	record->full_since = record->full_until = 0;
	record->count = take_word(&sideband->body);
	return DECODED_RECORD;
}

static enum decoded decode_throttle(struct sideband_record *sideband, struct record *record)
{
	take_words(&sideband->body, 2); /* the time again, and an id shared with inherited events */
	record->count = take_word(&sideband->body);
	return sideband->header.type == PERF_RECORD_THROTTLE ? DECODED_THROTTLE
							     : DECODED_UNTHROTTLE;
}

static enum decoded (*const decoders[])(struct sideband_record *sideband, struct record *record) = {
	[PERF_RECORD_MMAP] = decode_mmap,
	[PERF_RECORD_MMAP2] = decode_mmap,
	[PERF_RECORD_COMM] = decode_comm,
	[PERF_RECORD_FORK] = decode_task,
	[PERF_RECORD_EXIT] = decode_task,
	[PERF_RECORD_KSYMBOL] = decode_ksymbol,
	[PERF_RECORD_CGROUP] = decode_cgroup,
	[PERF_RECORD_SWITCH] = decode_switch,
	[PERF_RECORD_SWITCH_CPU_WIDE] = decode_switch,
	[PERF_RECORD_LOST] = decode_overflow,
	[PERF_RECORD_LOST_SAMPLES] = decode_lost_samples,
	[PERF_RECORD_THROTTLE] = decode_throttle,
	[PERF_RECORD_UNTHROTTLE] = decode_throttle,
};

enum decoded sideband_record_decode(struct sideband_record *sideband, struct record *record)
{
	const struct record_layout *layout = sideband->layout;
	struct word_cursor trailer = sideband->body;
	uint32_t type = sideband->header.type;
	enum decoded decoded;

	if (type >= G_N_ELEMENTS(decoders) || !decoders[type])
		return DECODED_OTHER;
	if (sideband->header.size < sizeof(sideband->header) + layout->trailer_size)
		return DECODED_MALFORMED;
	trailer.at = sideband->body.end -= layout->trailer_size / WORD;
	if (layout->trailer_size)
		take_origin(&trailer, layout->sample_type & TRAILER, record);
	decoded = decoders[type](sideband, record);
	return sideband->body.overrun ? DECODED_MALFORMED : decoded;
}
