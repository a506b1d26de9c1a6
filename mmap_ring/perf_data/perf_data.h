/*
 * Reads a perf.data file, or the output of `perf record -o -`, as the same time-ordered stream of
 * records that a sampler gives. It has only the samples of the selected events. One thread.
 *
 * The kernel's own mappings come as MMAP records with pid -1. A mapping carries the build id of its
 * file if the recording has one.
 */
#pragma once

#include "config/base/progress.h"
#include "config/settings.h"
#include "mmap_ring/record.h"
#include "mmap_ring/sampled_event.h"

/* For a sample that does not say where it ran. */
#define PERF_DATA_NO_CPU UINT16_MAX

/* A longer gap between two records is treated as a corrupt timestamp. */
#define PERF_DATA_SILENCE_MAX (NSEC_PER_SEC * 86400)

struct perf_data_info {
	struct sampling sampling;
	const char *host;
	const char *release; /* of its kernel, or NULL */
	bool foreign;	     /* it is from another architecture */
	unsigned int cpus;
	bool of_command; /* its events were enabled by the exec of a command that perf started */
	bool off_cpu;	 /* some samples sum up the whole run, and come after their tasks' exits */
	bool stacks;
	enum stack_method method;
	uint32_t dump_size;
};

enum perf_data_state {
	PERF_DATA_RECORD,
	PERF_DATA_WAITING, /* until its descriptor is readable */
	PERF_DATA_ENDED,
};

struct perf_data;

#define PERF_DATA_MAGIC_SIZE 8

bool perf_data_has_magic(const uint8_t magic[PERF_DATA_MAGIC_SIZE]);

/*
 * Takes over `fd`, from which the magic has been read. `name` is its path or its folder's, if it
 * has one. `wanted` chooses among its events, and what to read of them.
 */
struct perf_data *perf_data_open(const char *name, int fd,
				 const uint8_t magic[PERF_DATA_MAGIC_SIZE],
				 const struct event_settings *wanted, GError **error);
void perf_data_close(struct perf_data *file);

const struct perf_data_info *perf_data_describe(const struct perf_data *file);
int perf_data_fd(const struct perf_data *file);

/*
 * Counts the bytes of a file that are read from now on. The result must last while any are. It is
 * NULL for a pipe, which may never end.
 */
struct progress *perf_data_begin_progress(struct perf_data *file);

/* The record holds until the next call. A cut or damaged file ends early, with a g_message(). */
enum perf_data_state perf_data_next(struct perf_data *file, struct record *record);

/* Whether a trace such as Intel PT's or Arm SPE's has been passed over so far. */
bool perf_data_has_aux_trace(const struct perf_data *file);

/* The time of the first record that had one, shown or not. */
uint64_t perf_data_start_time(const struct perf_data *file);

/* A record's time in nanoseconds since 1970, as well as the recording can tell. */
uint64_t perf_data_wall_time(const struct perf_data *file, uint64_t time);
