/*
 * One pprof or folded file, parsed and checked: every index in it is in range, and no sum of its
 * numbers overflows. It owns its strings, which are not interned. One thread at a time.
 */
#pragma once

#include "live/store/run_info.h"
#include "live/store/slice.h"
#include "symbols/core/imported_names.h"
#include "symbols/unwind/unwind.h"

#define PROFILE_BYTES_MAX (256 << 20) /* of a file, before and after gunzip */
#define PROFILE_ITEMS_MAX (1 << 22)   /* of samples, and of distinct frames */
#define PROFILE_CALLS_MAX (1 << 26)   /* frames in all stacks */
#define PROFILE_NAME_MAX 4096	      /* a longer name is cut, and ends in "..." */
#define PROFILE_KEYS_MAX 64
#define PROFILE_SAMPLES_MAX (UINT64_C(1) << 48) /* sum of all sample counts */
#define PROFILE_TIME_MAX (UINT64_C(1) << 62)

/* For a pid, tid or CPU that the file does not give. */
#define PROFILE_UNKNOWN (-1)

struct profile_event {
	struct sampled_event event; /* its `keys` are not set */
	GPtrArray *keys;
	bool has_cpu_time; /* the file has a `cpu` column for it */
	bool has_before;   /* the file has a second side for it */
	uint64_t tick;	   /* nanoseconds between samples, for ktop's CPU-time events */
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
	const char *host;    /* NULL if it is the profile's */
	GBytes *labels;	     /* keys and values in turn, each with its NUL; or NULL */
	uint32_t first_call; /* index in `calls` of the innermost frame */
	uint32_t depth;	     /* at least 1 */
	uint32_t stack;	     /* from 1 to `stack_count`, shared by equal stacks; or 0 */
	uint32_t interval;
	int32_t pid;
	int32_t tid;
	int16_t cpu;
	uint16_t event;
	uint8_t end; /* enum unwind_end */
	uint8_t ticks;
	uint8_t idle_class;
	bool is_before;
};

struct profile_loss {
	uint16_t event; /* may be EVENT_ANY */
	uint64_t lost;
	uint64_t throttled;
	uint64_t thinned;
	uint64_t idle;
	uint64_t unwatched;
};

/* A recording has one interval for each second. Any other profile has one in all. */
struct profile_interval {
	uint64_t end;	 /* nanoseconds since 1970; 0 if unknown */
	uint64_t length; /* 0 if unknown; never above `end` unless that is unknown */
	uint64_t gaps;	 /* in a sum, the unsampled time besides `length` */
	struct cpu_usage usage;
	uint64_t lost_tracking;
	uint64_t exits;
	uint64_t command_starts;
	uint64_t command_ends;
	bool is_sum; /* it is its file's only one, and spans over a second */
	bool flat;
	uint32_t first_loss;
	uint32_t loss_count;
	uint32_t first_sample;
	uint32_t sample_count;
};

/* Returns 0 if the end is unknown. */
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
	bool by_ktop; /* ktop wrote it, so it says how it was sampled */
	const char *host;
	const char *filter; /* in words, if ktop left samples out of the file; else NULL */
	unsigned int cpus;
	bool cpu_wide;
	bool inline_frames; /* it says that it was written with --inline */
	bool has_cpus;	    /* some sample says where it ran */
	bool stacks;
	enum stack_method method;
	uint32_t dump_size;
	enum input_sides sides; /* with two, it has one interval */
	GPtrArray *remarks;	/* for the user, on lines that were odd */

	GArray *events;	   /* struct profile_event, the default first */
	GArray *objects;   /* struct imported_object */
	GArray *lines;	   /* struct source_frame; a frame's are innermost first */
	GArray *frames;	   /* struct profile_frame */
	GArray *calls;	   /* uint32_t: indexes of frames */
	GArray *samples;   /* struct profile_sample, sorted by interval */
	GArray *intervals; /* struct profile_interval; at least one */
	GArray *losses;	   /* struct profile_loss */
	uint32_t stack_count;

	GStringChunk *texts;
	GHashTable *label_sets;
	uint64_t label_bytes;
	uint64_t sample_sum;
	uint64_t weight_sum;
};

/* Parses pprof or folded stacks, gzipped or not. An error does not name the file. */
struct parsed_profile *profile_parse(const uint8_t *bytes, size_t size, GError **error);

/* The same, with a lower limit than PROFILE_BYTES_MAX. */
struct parsed_profile *profile_parse_up_to(const uint8_t *bytes, size_t size, size_t max,
					   GError **error);

/* Reads to the end, and parses. `bytes` has what was read before, and serves as the buffer. */
struct parsed_profile *profile_read(int fd, GByteArray *bytes, GError **error);

struct parsed_profile *profile_ref(struct parsed_profile *profile);
void profile_unref(struct parsed_profile *profile);

/* Finds copies: a hash of times and samples that does not depend on order or encoding. */
uint64_t profile_hash(const struct parsed_profile *profile);

/* Extends any hash. `text` may be NULL. */
uint64_t hash_add_text(uint64_t hash, const char *text);

/* The rest is for the parsers. */
struct folded_text;

bool profile_from_pprof(struct parsed_profile *profile, const uint8_t *bytes, size_t size,
			GError **error);
/* A file with a NUL fails with G_CONVERT_ERROR_EMBEDDED_NUL. */
bool profile_from_folded(struct parsed_profile *profile, const struct folded_text *text,
			 GError **error);

const char *profile_text(struct parsed_profile *profile, const char *bytes, size_t length);
struct profile_event *profile_add_event(struct parsed_profile *profile, const char *name);

/* These return the new index. A frame's lines are the last `line_count` that were added. */
uint32_t profile_add_object(struct parsed_profile *profile, const struct imported_object *object);
uint32_t profile_add_frame(struct parsed_profile *profile, uint32_t object, uint32_t line_count);

bool profile_add_sample(struct parsed_profile *profile, const struct profile_sample *sample,
			GError **error);
