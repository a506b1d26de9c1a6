#include "live/collect/walker_attachment.h"

#include "config/base/clock.h"

/*
 * How long the walkers stay after an interpreter's last sample. Its next samples then have no
 * names until they are back, so the time doubles whenever that happens.
 */
#define FIRST_LINGER (5 * NSEC_PER_SEC)
#define LAST_LINGER (80 * NSEC_PER_SEC)

/* A sample that is stamped this soon after a change may have begun before it. */
#define SETTLING_TIME NSEC_PER_MSEC

struct walker_attachment {
	struct collector *collector;
	struct walkers *walkers;
	struct sampler *sampler;
	record_handler *handle; /* for the losses */
	void *context;
	bool inherited;	      /* the events are on tasks */
	uint64_t attached_at; /* 0: they are not attached */
	uint64_t linger;
	GHashTable *unwalked; /* the pid by tid, of threads whose events lack the program */
};

static void note_unwalked(struct walker_attachment *attachment, int32_t pid, int32_t tid)
{
	g_hash_table_insert(attachment->unwalked, GINT_TO_POINTER(tid), GINT_TO_POINTER(pid));
}

/* Every sample of an added process has a record, if its event has the program. */
static bool lacks_program(struct walker_attachment *attachment, const struct record *record)
{
	uint64_t began = record->time - SETTLING_TIME;

	return record->sample.has_program && !record->sample.bpf_output &&
	       began > attachment->attached_at &&
	       began > walkers_added_at(attachment->walkers, record->pid, NULL);
}

static const struct record *attachment_filter(void *state, const struct record *record)
{
	struct walker_attachment *attachment = state;

	if (record->kind == RECORD_SAMPLE && attachment->inherited &&
	    lacks_program(attachment, record))
		note_unwalked(attachment, record->pid, record->tid);
	return record;
}

/*
 * Threads that were born during the run, and before the program came, are known to lack it. Not
 * waiting for a sample to show that saves the names of a thread's next long wait.
 */
static void note_early_threads(struct walker_attachment *attachment, int32_t pid)
{
	const struct collector *collector = attachment->collector;
	const struct target_settings *target = &collector->settings->target;
	const struct process *process = tasks_find_process(&collector->tasks, pid);

	/* There a thread can be tracked without being a target. */
	if (!process || target->tids || target->no_inherit || target->has_uid)
		return;
	for (const GList *link = process->threads.head; link; link = link->next) {
		const struct thread *thread = link->data;

		if (thread->forked_at && thread->forked_at < attachment->attached_at)
			note_unwalked(attachment, pid, thread->identity->tid);
	}
}

static void supplement_threads(struct walker_attachment *attachment)
{
	g_autoptr(GArray) added = walkers_take_added(attachment->walkers);
	GHashTableIter iterator;
	void *tid, *pid;

	for (unsigned int i = 0; added && attachment->inherited && i < added->len; i++)
		note_early_threads(attachment, g_array_index(added, int32_t, i));
	g_hash_table_iter_init(&iterator, attachment->unwalked);
	while (g_hash_table_iter_next(&iterator, &tid, &pid)) {
		const struct thread *thread =
			g_hash_table_lookup(attachment->collector->tasks.threads, tid);

		if (thread && thread->process && thread->process->pid == GPOINTER_TO_INT(pid))
			sampler_supplement_thread(attachment->sampler, GPOINTER_TO_INT(pid),
						  GPOINTER_TO_INT(tid));
		g_hash_table_iter_remove(&iterator);
	}
}

static uint64_t attachment_poll(void *state, uint64_t now)
{
	struct walker_attachment *attachment = state;
	uint64_t needed_at = walkers_needed_at(attachment->walkers);
	bool needed = needed_at && now < needed_at + MAX(attachment->linger, FIRST_LINGER);

	if (needed && !attachment->attached_at) {
		sampler_attach_program(attachment->sampler, walkers_program(attachment->walkers));
		attachment->attached_at = clock_now();
		attachment->linger = CLAMP(2 * attachment->linger, FIRST_LINGER, LAST_LINGER);
		g_info("an interpreter is being sampled: attached the BPF walkers");
	} else if (!needed && attachment->attached_at && !attachment->inherited) {
		sampler_detach_program(attachment->sampler, attachment->handle,
				       attachment->context);
		attachment->attached_at = 0;
		g_info("no interpreter is being sampled: detached the BPF walkers");
	}
	if (attachment->attached_at && attachment->inherited)
		sampler_set_task_count(attachment->sampler,
				       g_hash_table_size(attachment->collector->tasks.threads));
	if (attachment->attached_at)
		supplement_threads(attachment);
	return UINT64_MAX;
}

static void attachment_free(void *state)
{
	struct walker_attachment *attachment = state;

	g_hash_table_unref(attachment->unwalked);
	g_free(attachment);
}

void walker_attachment_start(struct collector *collector, struct sampler *sampler,
			     record_handler *handle, void *context)
{
	static const struct record_filter_ops ops = {
		.filter = attachment_filter,
		.poll = attachment_poll,
		.free = attachment_free,
	};
	const struct sampling *sampling = sampler_describe(sampler);
	const struct walker_attachment attachment = {
		.collector = collector,
		.walkers = collector->requests->walkers,
		.sampler = sampler,
		.handle = handle,
		.context = context,
		.inherited = !sampling->cpu_wide && !sampling->filtered,
		.unwalked = g_hash_table_new(NULL, NULL),
	};

	collector_add_filter(collector, &ops, g_memdup2(&attachment, sizeof(attachment)));
}
