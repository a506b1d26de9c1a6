#include "live/source/profile_read_ahead.h"

#include <semaphore.h>

#include "config/base/worker_pool.h"

/* The collector and the display cannot keep up with more. */
#define WORKERS_MAX 3

#define FILES_AHEAD 8

/* The recorder ends a file at half of this. */
#define FILE_BYTES_MAX (8 << 20)

/* The pool and the collector each hold a reference, and the first to come to it reads the file. */
struct reading {
	struct job job;
	atomic_uint references;
	atomic_bool begun;
	sem_t done;
	char *path;
	struct parsed_profile *profile;
};

struct read_ahead {
	const GPtrArray *files;
	struct worker_pool *workers;
	size_t asked;
	size_t taken;
	struct reading *readings[FILES_AHEAD]; /* by a file's index; NULL if it needs none */
};

static void reading_run(struct job *job)
{
	struct reading *reading = (struct reading *)job;

	if (atomic_exchange(&reading->begun, true))
		return;
	reading->profile = profile_file_read_small(reading->path, FILE_BYTES_MAX);
	sem_post(&reading->done);
}

static void reading_unref(struct job *job)
{
	struct reading *reading = (struct reading *)job;

	if (!reading || --reading->references)
		return;
	profile_unref(reading->profile);
	sem_destroy(&reading->done);
	g_free(reading->path);
	g_free(reading);
}

static struct reading *reading_start(struct worker_pool *workers, const char *path)
{
	struct reading *reading = g_new(struct reading, 1);

	*reading = (struct reading){ { reading_run, reading_unref }, 2, .path = g_strdup(path) };
	sem_init(&reading->done, false, 0);
	worker_pool_submit(workers, &reading->job);
	return reading;
}

struct read_ahead *read_ahead_new(const GPtrArray *files)
{
	struct read_ahead *ahead = g_new0(struct read_ahead, 1);

	ahead->files = files;
	ahead->workers = worker_pool_new(MIN(g_get_num_processors(), WORKERS_MAX));
	return ahead;
}

/* A worker that hangs on its file uses only its own reading. */
void read_ahead_free(struct read_ahead *ahead)
{
	worker_pool_destroy(ahead->workers);
	for (size_t i = 0; i < FILES_AHEAD; i++)
		reading_unref((struct job *)ahead->readings[i]);
	g_free(ahead);
}

struct profile_file *read_ahead_take(struct read_ahead *ahead)
{
	struct profile_file *file = ahead->files->pdata[ahead->taken];
	struct reading *reading;

	for (; ahead->asked < MIN(ahead->taken + FILES_AHEAD, ahead->files->len); ahead->asked++) {
		const struct profile_file *next = ahead->files->pdata[ahead->asked];

		if (next->in_folder && !next->excluded)
			ahead->readings[ahead->asked % FILES_AHEAD] =
				reading_start(ahead->workers, next->path);
	}
	reading = g_steal_pointer(&ahead->readings[ahead->taken++ % FILES_AHEAD]);
	if (reading) {
		reading_run(&reading->job);
		while (sem_wait(&reading->done))
			;
		file->kept = g_steal_pointer(&reading->profile);
		reading_unref(&reading->job);
	}
	return file;
}
