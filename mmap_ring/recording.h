/*
 * A recording is a file of `perf record`, or its pipe form, seen as the same stream of records in
 * time order that a sampler gives. Only the chosen events' samples are in it. One thread.
 *
 * The kernel's own mappings come as MMAP records with pid -1. A mapping carries its file's build id
 * wherever the recording has one.
 */
#pragma once

#include "mmap_ring/sampler.h"

/* For a sample that does not say where it ran. */
#define RECORDING_NO_CPU UINT16_MAX

/* A longer silence is taken for a damaged time. */
#define RECORDING_SILENCE_MAX (NSEC_PER_SEC * 86400)

struct recording_info {
	struct sampling sampling;
	const char *host;
	const char *release; /* of its kernel, or NULL */
	unsigned int cpus;
	bool stacks;
	enum stack_method method;
	uint32_t dump_size;
};

enum recording_state {
	RECORDING_RECORD,
	RECORDING_WAITING, /* until its descriptor is readable */
	RECORDING_ENDED,
};

struct recording;

#define RECORDING_MAGIC_SIZE 8

bool recording_has_magic(const uint8_t magic[RECORDING_MAGIC_SIZE]);

/*
 * Takes over `fd`, from which the magic has been read. `wanted` chooses among its events, and what
 * to read of them.
 */
struct recording *recording_open(const char *name, int fd,
				 const uint8_t magic[RECORDING_MAGIC_SIZE],
				 const struct event_settings *wanted, GError **error);
void recording_close(struct recording *recording);

const struct recording_info *recording_describe(const struct recording *recording);
int recording_fd(const struct recording *recording);

/* The record holds until the next call. A cut or damaged file ends early, with a g_message(). */
enum recording_state recording_next(struct recording *recording, struct record *record);

/* A record's time in nanoseconds since 1970, as well as the recording can tell. */
uint64_t recording_wall_time(const struct recording *recording, uint64_t time);
