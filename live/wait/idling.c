#include "live/wait/idling.h"

#include "live/wait/muster.h"
#include "mmap_ring/sampled_event.h"

/* A process is active from a second with more stirs than this, and for a while after it. */
#define STIRS_IDLE 25
#define ACTIVE_FOR (10 * NSEC_PER_SEC)

#define QUESTION_GAP NSEC_PER_SEC

struct activity {
	uint64_t counted_since;
	unsigned int stirs; /* times that it left a CPU or was sampled on one */
	uint64_t from;
	uint64_t until;
};

/* What /proc last said of a thread. Until it is asked again, that holds for the next wait too. */
enum note {
	NOTE_TAKEN = 1 << 0,
	NOTE_STALE = 1 << 1, /* it has run since */
	NOTE_STUCK = 1 << 2, /* on a mutex, or where no signal can end the wait */
	NOTE_PARKED = 1 << 3,
	NOTE_UNTIMED = 1 << 4,
};

struct idling {
	GHashTable *activities; /* by pid */
	GHashTable *notes;	/* by tid */
	GHashTable *questions;	/* tid to pid */
	uint64_t asked_at;
};

struct idling *idling_new(void)
{
	struct idling *idling = g_new(struct idling, 1);

	*idling = (struct idling){ g_hash_table_new_full(NULL, NULL, NULL, g_free),
				   g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL), 0 };
	return idling;
}

void idling_free(struct idling *idling)
{
	if (!idling)
		return;
	g_hash_table_unref(idling->questions);
	g_hash_table_unref(idling->notes);
	g_hash_table_unref(idling->activities);
	g_free(idling);
}

static unsigned int note_of(const struct idling *idling, int32_t tid)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(idling->notes, GINT_TO_POINTER(tid)));
}

static void set_note(struct idling *idling, int32_t tid, unsigned int note)
{
	g_hash_table_insert(idling->notes, GINT_TO_POINTER(tid), GUINT_TO_POINTER(note));
}

static void stir(struct idling *idling, int32_t pid, uint64_t time)
{
	struct activity *activity = g_hash_table_lookup(idling->activities, GINT_TO_POINTER(pid));

	if (!activity) {
		activity = g_new0(struct activity, 1);
		g_hash_table_insert(idling->activities, GINT_TO_POINTER(pid), activity);
	}
	if (time >= activity->counted_since + NSEC_PER_SEC) {
		activity->counted_since = time;
		activity->stirs = 0;
	}
	if (++activity->stirs <= STIRS_IDLE)
		return;
	if (activity->until < activity->counted_since)
		activity->from = activity->counted_since;
	activity->until = time + ACTIVE_FOR;
}

void idling_follow(struct idling *idling, const struct record *record)
{
	bool leaves = record->kind == RECORD_SWITCH && record->switched.out;
	unsigned int note;

	if (record->pid <= 0 || record->event == EVENT_LOOKOUT || record->event == EVENT_WAKINGS)
		return;
	if (leaves || (record->kind == RECORD_SAMPLE && record->event != EVENT_WAITS))
		stir(idling, record->pid, record->time);
	if (leaves && (note = note_of(idling, record->tid)) && !(note & NOTE_STALE))
		set_note(idling, record->tid, note | NOTE_STALE);
	if (record->kind == RECORD_EXIT)
		g_hash_table_remove(idling->notes, GINT_TO_POINTER(record->tid));
}

void idling_note(struct idling *idling, const struct sleeper *sleeper)
{
	/* Only lost exits can fill it. */
	if (g_hash_table_size(idling->notes) > 2 * MUSTER_THREADS_MAX)
		g_hash_table_remove_all(idling->notes);
	set_note(idling, sleeper->tid,
		 NOTE_TAKEN | (sleeper->stuck ? NOTE_STUCK : 0) |
			 (sleeper->parked ? NOTE_PARKED : 0) |
			 (sleeper->untimed ? NOTE_UNTIMED : 0));
}

static bool is_active(const struct idling *idling, int32_t pid, const struct slice *slice)
{
	const struct activity *activity =
		g_hash_table_lookup(idling->activities, GINT_TO_POINTER(pid));

	return activity && activity->from < slice->end && activity->until > slice->start;
}

struct marking {
	struct idling *idling;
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
	if (!(note_of(marking->idling, task->tid) & NOTE_UNTIMED))
		g_hash_table_add(marking->wakeable, GINT_TO_POINTER(task->pid));
}

static void mark(struct marking *marking, struct entry *entry, const struct task *task)
{
	struct idling *idling = marking->idling;
	unsigned int note = note_of(idling, task->tid);

	entry->idle_class = IDLE_CLASS_ACTIVE;
	if (is_active(idling, task->pid, marking->slice))
		return;
	if ((!note || note & NOTE_STALE) &&
	    g_hash_table_size(idling->questions) < MUSTER_THREADS_MAX)
		g_hash_table_insert(idling->questions, GINT_TO_POINTER(task->tid),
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

void idling_mark(struct idling *idling, struct slice *slice)
{
	g_autoptr(GHashTable) wakeable = g_hash_table_new(NULL, NULL);
	struct marking marking = { idling, slice, wakeable };

	for_each_wait(&marking, find_wakeable);
	for_each_wait(&marking, mark);
	g_hash_table_foreach_remove(idling->activities, is_over, slice);
}

static gboolean add_question(void *tid, void *pid, void *threads)
{
	g_array_append_vals(threads,
			    &(struct thread_id){ GPOINTER_TO_INT(pid), GPOINTER_TO_INT(tid) }, 1);
	return true;
}

GArray *idling_take_questions(struct idling *idling, uint64_t now)
{
	GArray *threads;

	if (!g_hash_table_size(idling->questions) || now < idling->asked_at + QUESTION_GAP)
		return NULL;
	idling->asked_at = now;
	threads = g_array_new(false, false, sizeof(struct thread_id));
	g_hash_table_foreach_remove(idling->questions, add_question, threads);
	return threads;
}
