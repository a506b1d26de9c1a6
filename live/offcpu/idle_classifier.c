#include "live/offcpu/idle_classifier.h"

#include "mmap_ring/sampled_event.h"

/* A process is active from a second with more events than this, and for a while after it. */
#define IDLE_EVENTS_MAX 25
#define ACTIVE_FOR (10 * NSEC_PER_SEC)

#define SCAN_INTERVAL NSEC_PER_SEC

struct activity {
	uint64_t counted_since;
	unsigned int events; /* times that it left a CPU or was sampled on one */
	uint64_t from;
	uint64_t until;
};

/* What /proc last said of a thread. Until it is read again, that holds for later waits too. */
enum note {
	NOTE_TAKEN = 1 << 0,
	NOTE_STALE = 1 << 1, /* it has run since */
	NOTE_STUCK = 1 << 2, /* on a mutex, or where no signal can end the wait */
	NOTE_PARKED = 1 << 3,
	NOTE_UNTIMED = 1 << 4,
};

struct idle_classifier {
	GHashTable *activities; /* by pid */
	GHashTable *notes;	/* by tid */
	GHashTable *wanted;	/* tid to pid */
	uint64_t asked_at;
};

struct idle_classifier *idle_classifier_new(void)
{
	struct idle_classifier *classifier = g_new(struct idle_classifier, 1);

	*classifier = (struct idle_classifier){ g_hash_table_new_full(NULL, NULL, NULL, g_free),
						g_hash_table_new(NULL, NULL),
						g_hash_table_new(NULL, NULL), 0 };
	return classifier;
}

void idle_classifier_free(struct idle_classifier *classifier)
{
	if (!classifier)
		return;
	g_hash_table_unref(classifier->wanted);
	g_hash_table_unref(classifier->notes);
	g_hash_table_unref(classifier->activities);
	g_free(classifier);
}

static unsigned int note_of(const struct idle_classifier *classifier, int32_t tid)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(classifier->notes, GINT_TO_POINTER(tid)));
}

static void set_note(struct idle_classifier *classifier, int32_t tid, unsigned int note)
{
	g_hash_table_insert(classifier->notes, GINT_TO_POINTER(tid), GUINT_TO_POINTER(note));
}

static void count_activity(struct idle_classifier *classifier, int32_t pid, uint64_t time)
{
	struct activity *activity =
		g_hash_table_lookup(classifier->activities, GINT_TO_POINTER(pid));

	if (!activity) {
		activity = g_new0(struct activity, 1);
		g_hash_table_insert(classifier->activities, GINT_TO_POINTER(pid), activity);
	}
	if (time >= activity->counted_since + NSEC_PER_SEC) {
		activity->counted_since = time;
		activity->events = 0;
	}
	if (++activity->events <= IDLE_EVENTS_MAX)
		return;
	if (activity->until < activity->counted_since)
		activity->from = activity->counted_since;
	activity->until = time + ACTIVE_FOR;
}

void idle_classifier_follow(struct idle_classifier *classifier, const struct record *record)
{
	bool leaves = record->kind == RECORD_SWITCH && record->switched.out;
	unsigned int note;

	if (record->pid <= 0 || record->event == EVENT_OUTSIDE_SWITCHES ||
	    record->event == EVENT_WAKINGS)
		return;
	if (leaves || (record->kind == RECORD_SAMPLE && record->event != EVENT_WAITS))
		count_activity(classifier, record->pid, record->time);
	if (leaves && (note = note_of(classifier, record->tid)) && !(note & NOTE_STALE))
		set_note(classifier, record->tid, note | NOTE_STALE);
	if (record->kind == RECORD_EXIT)
		g_hash_table_remove(classifier->notes, GINT_TO_POINTER(record->tid));
}

void idle_classifier_note(struct idle_classifier *classifier, const struct blocked_thread *thread)
{
	/* It grows this large only if EXIT records are lost. */
	if (g_hash_table_size(classifier->notes) > 2 * PROC_SCAN_THREADS_MAX)
		g_hash_table_remove_all(classifier->notes);
	set_note(classifier, thread->tid,
		 NOTE_TAKEN | (thread->stuck ? NOTE_STUCK : 0) |
			 (thread->parked ? NOTE_PARKED : 0) | (thread->untimed ? NOTE_UNTIMED : 0));
}

static bool is_active(const struct idle_classifier *classifier, int32_t pid,
		      const struct slice *slice)
{
	const struct activity *activity =
		g_hash_table_lookup(classifier->activities, GINT_TO_POINTER(pid));

	return activity && activity->from < slice->end && activity->until > slice->start;
}

struct marking {
	struct idle_classifier *classifier;
	const struct slice *slice;
	GHashTable *wakeable; /* the processes with a thread that something else can wake */
};

static void for_each_wait(struct marking *marking,
			  void (*visit)(struct marking *, struct entry *, const struct task *))
{
	for (size_t i = 0; i < marking->slice->by_epoch->len; i++) {
		const struct epoch_samples *samples =
			&g_array_index(marking->slice->by_epoch, struct epoch_samples, i);

		for (struct entry *entry = samples->entries;
		     entry < samples->entries + samples->count; entry++)
			if (samples->epoch->payloads[entry->payload]->event == EVENT_WAITS)
				visit(marking, entry, &samples->epoch->tasks[entry->task]);
	}
}

static void find_wakeable(struct marking *marking, struct entry *entry G_GNUC_UNUSED,
			  const struct task *task)
{
	if (!(note_of(marking->classifier, task->tid) & NOTE_UNTIMED))
		g_hash_table_add(marking->wakeable, GINT_TO_POINTER(task->pid));
}

static void mark(struct marking *marking, struct entry *entry, const struct task *task)
{
	struct idle_classifier *classifier = marking->classifier;
	unsigned int note = note_of(classifier, task->tid);

	entry->idle_class = IDLE_CLASS_ACTIVE;
	if (is_active(classifier, task->pid, marking->slice))
		return;
	if ((!note || note & NOTE_STALE) &&
	    g_hash_table_size(classifier->wanted) < PROC_SCAN_THREADS_MAX)
		g_hash_table_insert(classifier->wanted, GINT_TO_POINTER(task->tid),
				    GINT_TO_POINTER(task->pid));
	if (!(note & NOTE_STUCK) &&
	    g_hash_table_contains(marking->wakeable, GINT_TO_POINTER(task->pid)))
		entry->idle_class = note & NOTE_PARKED ? IDLE_CLASS_PARKED : IDLE_CLASS_QUIET;
}

static gboolean is_over(void *pid G_GNUC_UNUSED, void *value, void *slice)
{
	const struct activity *activity = value;

	return MAX(activity->until, activity->counted_since + NSEC_PER_SEC) <
	       ((const struct slice *)slice)->end;
}

void idle_classifier_mark(struct idle_classifier *classifier, struct slice *slice)
{
	g_autoptr(GHashTable) wakeable = g_hash_table_new(NULL, NULL);
	struct marking marking = { classifier, slice, wakeable };

	for_each_wait(&marking, find_wakeable);
	for_each_wait(&marking, mark);
	g_hash_table_foreach_remove(classifier->activities, is_over, slice);
}

static gboolean add_wanted(void *tid, void *pid, void *threads)
{
	g_array_append_vals(threads,
			    &(struct thread_id){ GPOINTER_TO_INT(pid), GPOINTER_TO_INT(tid) }, 1);
	return true;
}

GArray *idle_classifier_take_wanted(struct idle_classifier *classifier, uint64_t now)
{
	GArray *threads;

	if (!g_hash_table_size(classifier->wanted) || now < classifier->asked_at + SCAN_INTERVAL)
		return NULL;
	classifier->asked_at = now;
	threads = g_array_new(false, false, sizeof(struct thread_id));
	g_hash_table_foreach_remove(classifier->wanted, add_wanted, threads);
	return threads;
}
