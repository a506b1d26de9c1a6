/*
 * A document is one pprof or folded file, parsed and checked: every index in it is in range, and
 * no sum of its numbers overflows. It owns its texts, which are plain strings. One thread at a
 * time.
 */
#pragma once

#include "live/store/slice.h"
#include "symbols/core/imported_names.h"
#include "symbols/unwind/unwind.h"

#define PROFILE_BYTES_MAX (256 << 20) /* of a file, and again of what it inflates to */
#define PROFILE_ITEMS_MAX (1 << 22)   /* samples, and again frames that differ */
#define PROFILE_CALLS_MAX (1 << 26)   /* frames in all stacks */
#define PROFILE_NAME_MAX 4096	      /* a longer one is cut, and ends in "..." */
#define PROFILE_KEYS_MAX 64
#define PROFILE_SAMPLES_MAX (UINT64_C(1) << 48) /* that the counts add up to */
#define PROFILE_TIME_MAX (UINT64_C(1) << 62)

/* For a pid, tid or CPU that the file does not tell. */
#define PROFILE_UNKNOWN (-1)

struct profile_event {
	struct sampled_event event; /* its `keys` are not set */
	GPtrArray *keys;
	bool has_cpu_time; /* in a column */
	uint64_t tick;	   /* of ktop's CPU-time events: the nanoseconds between two samples */
};

struct profile_frame {
	uint32_t object;
	uint32_t first_line;
	uint32_t line_count; /* 0 if it has no name */
};

struct profile_sample {
	uint64_t samples;
	uint64_t weight;
	uint64_t cpu_time;
	const char *comm;
	const char *process; /* NULL if it is `comm` */
	const char *cgroup;  /* or NULL */
	const char *host;    /* NULL if it is the document's */
	GBytes *labels;	     /* keys and values in turn, each with its NUL; or NULL */
	uint32_t first_call; /* innermost */
	uint32_t depth;	     /* at least 1 */
	uint32_t interval;
	int32_t pid;
	int32_t tid;
	int16_t cpu;
	uint16_t event;
	uint8_t end; /* enum unwind_end */
	uint8_t ticks;
	uint8_t idle_class;
};

struct profile_loss {
	uint16_t event; /* may be EVENT_ANY */
	uint64_t lost;
	uint64_t throttled;
	uint64_t thinned;
	uint64_t idle;
	uint64_t unwatched;
};

/* What the file knows of time: one for each second of a recording, else one in all. */
struct profile_interval {
	uint64_t end;	 /* nanoseconds since 1970; 0 if unknown */
	uint64_t length; /* 0 if unknown; never above `end` unless that is unknown */
	uint64_t gaps;	 /* in a sum, the time besides `length` in which nothing was sampled */
	struct cpu_usage usage;
	uint64_t lost_tracking;
	uint64_t exits;
	uint64_t command_starts;
	uint64_t command_ends;
	bool is_sum; /* it is all that its file has, and spans more than a second */
	bool flat;
	uint32_t first_loss;
	uint32_t loss_count;
	uint32_t first_sample;
	uint32_t sample_count;
};

/* 0 if its end is unknown. */
static inline uint64_t interval_start(const struct profile_interval *interval)
{
	return interval->end - MIN(interval->length, interval->end);
}

/* The true start of a sum that has gaps. */
static inline uint64_t interval_origin(const struct profile_interval *interval)
{
	return interval_start(interval) - interval->gaps;
}

struct parsed_profile {
	bool by_ktop; /* ktop's pprof, which says how it was sampled */
	const char *host;
	const char *filter; /* in words, if ktop left samples out of the file; else NULL */
	unsigned int cpus;
	bool cpu_wide;
	bool inline_frames; /* it says that it was written with --inline */
	bool has_cpus;	    /* some sample says where it ran */
	bool stacks;
	enum stack_method method;
	uint32_t dump_size;

	GArray *events;	   /* struct profile_event, the default first */
	GArray *objects;   /* struct imported_object */
	GArray *lines;	   /* struct source_frame; a frame's are innermost first */
	GArray *frames;	   /* struct profile_frame */
	GArray *calls;	   /* uint32_t: indexes of frames */
	GArray *samples;   /* struct profile_sample, by stretch */
	GArray *intervals; /* struct profile_interval; at least one */
	GArray *losses;	   /* struct profile_loss */

	GStringChunk *texts;
	GHashTable *label_sets;
	uint64_t label_bytes;
	uint64_t sample_sum;
	uint64_t weight_sum;
};

/* Of any kind, gzipped or plain. An error says what is wrong, without the file's name. */
struct parsed_profile *profile_parse(const uint8_t *bytes, size_t size, GError **error);

/* Reads to the end. `bytes` has what was read before, and is used up. */
struct parsed_profile *profile_read(int fd, GByteArray *bytes, GError **error);

struct parsed_profile *profile_ref(struct parsed_profile *profile);
void profile_unref(struct parsed_profile *profile);

/* The rest is for the parsers. */
bool profile_from_pprof(struct parsed_profile *profile, const uint8_t *bytes, size_t size,
			GError **error);
bool profile_from_folded(struct parsed_profile *profile, const char *text, size_t size,
			 GError **error);

const char *profile_text(struct parsed_profile *profile, const char *bytes, size_t length);
struct profile_event *profile_add_event(struct parsed_profile *profile, const char *name);

/* These return its index. The frame's lines are the last `line_count` that were added. */
uint32_t profile_add_object(struct parsed_profile *profile, const struct imported_object *object);
uint32_t profile_add_frame(struct parsed_profile *profile, uint32_t object, uint32_t line_count);

bool profile_add_sample(struct parsed_profile *profile, const struct profile_sample *sample,
			GError **error);
