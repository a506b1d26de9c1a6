#include "live/annotate/reading.h"

#include "symbols/load.h"

struct reading_job {
	struct job job;
	const struct settings *settings;
	struct mailbox *display;
	GPtrArray *readings;
};

static void reading_clear(void *pointer)
{
	struct reading *reading = pointer;

	excerpt_free(reading->excerpt);
	g_clear_error(&reading->error);
	disassembly_free(reading->disassembly);
	g_array_unref(reading->pids);
	module_unref(reading->range.module);
}

static void reading_unref(void *reading)
{
	g_atomic_rc_box_release_full(reading, reading_clear);
}

void reading_abandon(struct reading *reading)
{
	reading->abandoned = true;
	reading_unref(reading);
}

static void job_free(struct job *job)
{
	g_ptr_array_unref(((struct reading_job *)job)->readings);
	g_free(job);
}

static struct job *job_new(const struct history *history, void (*run)(struct job *job),
			   struct reading *const *readings, size_t count)
{
	struct reading_job job = { { run, job_free },
				   history->settings,
				   history->display,
				   g_ptr_array_new_with_free_func(reading_unref) };

	for (size_t i = 0; i < count; i++)
		g_ptr_array_add(job.readings, g_atomic_rc_box_acquire(readings[i]));
	return g_memdup2(&job, sizeof(job));
}

/* Its roots are learnt only if a file is not found without them. */
static struct load_context context_make(const struct settings *settings)
{
	return (struct load_context){ .settings = settings,
				      .roots = settings->input ? NULL : known_roots_new() };
}

static void read_code(struct job *job)
{
	struct reading_job *asked = (struct reading_job *)job;
	struct reading *reading = asked->readings->pdata[0];
	struct load_context context;

	if (reading->abandoned)
		return;
	context = context_make(asked->settings);
	reading->disassembly =
		disassembly_read(&context, &reading->range, reading->pids, &reading->error);
	reading->stage = READING_HAS_CODE;
	mailbox_ring(asked->display);
	g_clear_pointer(&context.roots, known_roots_free);
}

static void read_lines(struct job *job)
{
	struct reading_job *asked = (struct reading_job *)job;
	struct load_context context = context_make(asked->settings);
	struct excerpt_cache cache = {};

	for (size_t i = 0; i < asked->readings->len; i++) {
		struct reading *reading = asked->readings->pdata[i];

		if (reading->abandoned)
			continue;
		reading->excerpt =
			excerpt_read(&context, &cache, reading->disassembly, reading->pids);
		reading->stage = READING_HAS_LINES;
		mailbox_ring(asked->display);
	}
	excerpt_cache_clear(&cache);
	g_clear_pointer(&context.roots, known_roots_free);
}

struct reading *reading_begin(const struct history *history, const struct code_range *range,
			      const GArray *pids)
{
	struct reading *reading = g_atomic_rc_box_new0(struct reading);

	reading->range = *range;
	module_ref(range->module);
	reading->pids = g_array_copy((GArray *)pids);
	loaders_submit(history->loaders, job_new(history, read_code, &reading, 1));
	return reading;
}

void reading_ask_lines(const struct history *history, const GPtrArray *readings)
{
	loaders_submit_bulky(history->loaders,
			     job_new(history, read_lines, (struct reading *const *)readings->pdata,
				     readings->len));
}
