#include "live/latency/call_timer.h"

#include "config/base/cursor.h"
#include "config/probe_pointer.h"

/* Of the calls under way. Past half of it, further ones do without their stack dumps. */
#define HELD_BYTES_MAX (64 << 20)

/* In the raw data of both tracepoints of system calls. */
#define SYSCALL_NUMBER_OFFSET 8

struct call_key {
	uint64_t stack_pointer; /* at the entry; 0 for a system call */
	int32_t owner;		/* of a system call its thread, of a function its address space */
	uint16_t event;
};

struct open_call {
	struct call_key key;
	GList link; /* in its thread's list */
	struct calling_thread *thread;
	size_t bytes;
	bool seems_left; /* its thread has since run further up the stack, or on another */
	struct record entry;
	uint64_t data[];
};

struct calling_thread {
	int32_t pid;
	int32_t tid;
	GQueue calls; /* the oldest first */
};

struct call_timer {
	struct open_calls for_overhead;
	struct collector *collector;
	const struct timed_events *timed;
	uint32_t *stack_offsets;   /* in the raw data, by event */
	unsigned int *open_counts; /* by event */
	GHashTable *calls;
	GHashTable *threads; /* by tid */
	size_t held_bytes;
	uint64_t blind_until; /* returns from before this may have been lost */
};

static guint key_hash(const void *data)
{
	const struct call_key *key = data;

	return hash_word(key->stack_pointer * 31 + ((uint64_t)key->owner << 16) + key->event);
}

static gboolean key_equal(const void *left, const void *right)
{
	const struct call_key *a = left, *b = right;

	return a->stack_pointer == b->stack_pointer && a->owner == b->owner && a->event == b->event;
}

static void forget(struct call_timer *timer, struct open_call *call)
{
	g_hash_table_remove(timer->calls, call);
	g_queue_unlink(&call->thread->calls, &call->link);
	timer->open_counts[call->key.event]--;
	timer->held_bytes -= call->bytes;
	g_free(call);
}

static void count_lost(const struct call_timer *timer, const struct record *entry)
{
	slice_counts(timer->collector->open->slice, entry->event)->lost += 1 + entry->sample.unseen;
}

/* `event` may be EVENT_ANY. */
static void abandon(void *state, uint16_t event)
{
	struct call_timer *timer = state;
	g_autoptr(GList) calls = g_hash_table_get_keys(timer->calls);

	for (const GList *link = calls; link; link = link->next) {
		struct open_call *call = link->data;

		if (event != EVENT_ANY && event != call->key.event)
			continue;
		count_lost(timer, &call->entry);
		forget(timer, call);
	}
}

static uint64_t read_word(const struct sample_record *sample, size_t offset)
{
	return cursor_unsigned(&(struct cursor){ sample->raw, sample->raw_size, offset, false },
			       sizeof(uint64_t));
}

static bool is_return(const struct call_timer *timer, const struct record *record)
{
	return record->event / timer->timed->count == TIMED_RETURN;
}

/* False for a task outside ktop's pid namespace, which cannot be told from the others there. */
static bool make_key(const struct call_timer *timer, const struct record *record,
		     struct call_key *key)
{
	const struct timed_events *timed = timer->timed;

	*key = (struct call_key){ .owner = record->tid, .event = record->event % timed->count };
	if (key->event == timed->functions)
		return record->tid > 0;
	key->stack_pointer = read_word(&record->sample, timer->stack_offsets[record->event]) -
			     (is_return(timer, record) ? timed->return_size : 0);
	key->owner = record->sample.mode == SAMPLE_USER ? record->pid : 0;
	return record->sample.mode != SAMPLE_USER || record->pid > 0;
}

static struct calling_thread *thread_of(struct call_timer *timer, const struct record *record)
{
	struct calling_thread *thread =
		g_hash_table_lookup(timer->threads, GINT_TO_POINTER(record->tid));

	if (!thread) {
		thread = g_new0(struct calling_thread, 1);
		g_hash_table_insert(timer->threads, GINT_TO_POINTER(record->tid), thread);
	}
	thread->pid = record->pid;
	thread->tid = record->tid;
	return thread;
}

/* Those calls may yet return, as in a coroutine, but they are no longer shown as under way. */
static void doubt_deeper_calls(struct calling_thread *thread, const struct call_key *key)
{
	for (const GList *link = thread->calls.tail; link && key->owner; link = link->prev) {
		struct open_call *call = link->data;

		if (call->seems_left || call->key.stack_pointer >= key->stack_pointer)
			break;
		call->seems_left = true;
	}
}

static void enter(struct call_timer *timer, const struct call_key *key, const struct record *record)
{
	struct record entry = *record;
	struct open_call *call;
	size_t bytes;

	if (key->event == timer->timed->functions &&
	    !timed_events_want(timer->timed, read_word(&record->sample, SYSCALL_NUMBER_OFFSET),
			       record->sample.compat))
		return;
	if (record->time < timer->blind_until || timer->held_bytes > HELD_BYTES_MAX) {
		count_lost(timer, record);
		return;
	}
	if (timer->held_bytes > HELD_BYTES_MAX / 2)
		entry.sample.stack_size = 0;
	bytes = sizeof(*call) + sample_data_size(&entry.sample);
	call = g_malloc(bytes);
	*call = (struct open_call){
		*key, { .data = call }, thread_of(timer, record), bytes, .entry = entry
	};
	sample_move_data(&call->entry.sample, call->data);
	doubt_deeper_calls(call->thread, key);
	g_queue_push_tail_link(&call->thread->calls, &call->link);
	g_hash_table_add(timer->calls, call);
	timer->open_counts[key->event]++;
	timer->held_bytes += bytes;
}

/* The callers' frames are the same as at the entry, so they can be named as of `time`. */
static void count_call(struct call_timer *timer, const struct open_call *call, uint64_t time,
		       bool has_returned)
{
	struct record record = call->entry;
	struct sample_record *sample = &record.sample;

	record.time = time;
	sample->latency = time - call->entry.time;
	if (!has_returned)
		sample_weigh_nothing(sample);
	/* A system call belongs to the code that made it. */
	if (!call->key.stack_pointer && sample->user_chain.count) {
		sample->mode = SAMPLE_USER;
		sample->ip = sample->user_chain.addresses[0];
	}
	collector_handle(timer->collector, &record);
}

/* An entry in the place of an open call means that this was left without a return. */
static void end_call(struct call_timer *timer, const struct call_key *key,
		     const struct record *record)
{
	struct open_call *call = g_hash_table_lookup(timer->calls, key);
	struct calling_thread *thread;

	if (!call)
		return;
	thread = call->thread;
	if (is_return(timer, record))
		count_call(timer, call, record->time, true);
	forget(timer, call);
	doubt_deeper_calls(thread, key);
}

static void skip_entry(void *timer, const struct record *record)
{
	struct call_key key;

	if (make_key(timer, record, &key))
		end_call(timer, &key, record);
}

static void follow_sample(struct call_timer *timer, const struct record *record)
{
	struct call_key key;

	if (!make_key(timer, record, &key))
		return;
	end_call(timer, &key, record);
	if (record->event == key.event && record->time >= timer->collector->schedule.start)
		enter(timer, &key, record);
}

static void end_thread(struct call_timer *timer, int32_t tid)
{
	struct calling_thread *thread = g_hash_table_lookup(timer->threads, GINT_TO_POINTER(tid));

	while (thread && thread->calls.head)
		forget(timer, thread->calls.head->data);
	g_hash_table_remove(timer->threads, GINT_TO_POINTER(tid));
}

/* Only the kernel's calls in that thread go on, and their user frames were the old program's. */
static void follow_exec(struct call_timer *timer, const struct record *record)
{
	g_autoptr(GList) threads = g_hash_table_get_values(timer->threads);

	for (const GList *each = threads; each; each = each->next) {
		struct calling_thread *thread = each->data;

		if (thread->pid != record->pid)
			continue;
		for (GList *link = thread->calls.head, *next; link; link = next) {
			struct open_call *call = link->data;

			next = link->next;
			call->entry.sample.user_chain.count = 0;
			call->entry.sample.registers = NULL;
			if (call->entry.sample.mode == SAMPLE_USER)
				forget(timer, call);
		}
		if (thread->tid != record->tid)
			end_thread(timer, thread->tid);
	}
}

/* A lost return is counted by its call. Returns whether the record is a loss of its own. */
static bool follow_loss(struct call_timer *timer, const struct record *record)
{
	if (record->event < timer->timed->count) {
		/* A call that was left could be paired with the return of a lost entry. */
		if (!record->count && record->event < timer->timed->functions)
			abandon(timer, record->event);
		return record->count;
	}
	abandon(timer, EVENT_ANY);
	if (!record->count)
		timer->blind_until = MAX(timer->blind_until, record->full_until);
	return record->count && record->event == EVENT_ANY;
}

static const struct record *timer_filter(void *state, const struct record *record)
{
	struct call_timer *timer = state;

	if (record->kind == RECORD_SAMPLE) {
		follow_sample(timer, record);
		return NULL;
	}
	if (record->kind == RECORD_LOST_SAMPLES)
		return follow_loss(timer, record) ? record : NULL;
	if (record->kind == RECORD_EXIT)
		end_thread(timer, record->tid);
	else if (record->kind == RECORD_COMM && record->comm.exec)
		follow_exec(timer, record);
	return record;
}

static void timer_close_slice(void *state, uint64_t time)
{
	struct call_timer *timer = state;
	struct open_call *call;
	GHashTableIter iterator;

	g_hash_table_iter_init(&iterator, timer->calls);
	while (g_hash_table_iter_next(&iterator, (void **)&call, NULL))
		if (!call->seems_left && call->entry.time < time)
			count_call(timer, call, time, false);
}

static void timer_free(void *state)
{
	struct call_timer *timer = state;
	g_autoptr(GList) calls = g_hash_table_get_keys(timer->calls);

	for (const GList *link = calls; link; link = link->next)
		forget(timer, link->data);
	g_hash_table_unref(timer->calls);
	g_hash_table_unref(timer->threads);
	g_free(timer->stack_offsets);
	g_free(timer->open_counts);
	g_free(timer);
}

static const struct record_filter_ops filter_ops = {
	.filter = timer_filter,
	.close_slice = timer_close_slice,
	.free = timer_free,
};

static uint32_t offset_of_stack_pointer(const char *format)
{
	const char *key = " " PROBE_STACK_POINTER ";\toffset:", *field = strstr(format, key);

	return field ? strtoul(field + strlen(key), NULL, 10) : 0;
}

const struct open_calls *call_timer_attach(struct collector *collector,
					   const struct timed_events *timed,
					   const struct sampling *sampling)
{
	struct call_timer *timer = g_new(struct call_timer, 1);

	*timer = (struct call_timer){
		.collector = collector,
		.timed = timed,
		.stack_offsets = g_new(uint32_t, sampling->event_count),
		.open_counts = g_new0(unsigned int, timed->count),
		.calls = g_hash_table_new(key_hash, key_equal),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	timer->for_overhead =
		(struct open_calls){ timed->count, timer->open_counts, abandon, skip_entry, timer };
	for (unsigned int event = 0; event < sampling->event_count; event++)
		timer->stack_offsets[event] =
			offset_of_stack_pointer(sampling->events[event].format);
	collector_add_filter(collector, &filter_ops, timer);
	return &timer->for_overhead;
}
