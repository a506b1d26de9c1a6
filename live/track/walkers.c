#include "live/track/walkers.h"

#include "config/base/clock.h"
#include "symbols/runtime/walker/object.h"

struct added_process {
	uint64_t time;
	struct walker_process entry;
};

struct walkers {
	struct mailbox *collector;
	struct sample_program *_Atomic program;
	_Atomic uint64_t needed_at;
	_Atomic uint64_t changed_at;

	/* Held while a worker loads, and so never taken by the collector. A refusal is final. */
	GMutex loading;
	enum name_status refusal;
	enum name_status refusals[WALKER_LANGUAGES];

	GMutex lock;
	GHashTable *processes; /* struct added_process, by pid */
	GArray *added;
};

struct walkers *walkers_new(struct mailbox *collector)
{
	struct walkers *walkers = g_new0(struct walkers, 1);

	walkers->collector = collector;
	walkers->processes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_mutex_init(&walkers->loading);
	g_mutex_init(&walkers->lock);
	return walkers;
}

void walkers_free(struct walkers *walkers)
{
	sample_program_free(walkers->program);
	g_hash_table_unref(walkers->processes);
	g_clear_pointer(&walkers->added, g_array_unref);
	g_mutex_clear(&walkers->loading);
	g_mutex_clear(&walkers->lock);
	g_free(walkers);
}

static enum name_status refusal_for(const GError *error)
{
	g_info("no script names: BPF %s", error->message);
	return error->code == G_FILE_ERROR_PERM ? NAME_BPF_DENIED : NAME_BPF_REFUSED;
}

static enum name_status load(struct walkers *walkers, enum walker_language language)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&walkers->loading);
	g_autoptr(GError) error = NULL;

	if (!walkers->program && walkers->refusal == NAME_FOUND) {
		g_autoptr(GBytes) object = walker_object();

		walkers->program = sample_program_load(object, &error);
		if (!walkers->program)
			walkers->refusal = refusal_for(error);
	}
	if (!walkers->program)
		return walkers->refusal;
	if (walkers->refusals[language] == NAME_FOUND &&
	    !sample_program_load_handler(walkers->program, language, walker_program_name(language),
					 &error))
		walkers->refusals[language] = refusal_for(error);
	return walkers->refusals[language];
}

static void note_added(struct walkers *walkers, int32_t pid, const struct walker_process *entry)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&walkers->lock);
	const struct added_process process = { clock_now(), *entry };

	g_hash_table_insert(walkers->processes, GINT_TO_POINTER(pid),
			    g_memdup2(&process, sizeof(process)));
	walkers->needed_at = process.time;
	walkers->changed_at = process.time;
	walkers->added = walkers->added ?: g_array_new(false, false, sizeof(pid));
	g_array_append_val(walkers->added, pid);
}

static enum name_status add_process(void *context, int32_t pid, const struct walker_process *entry)
{
	struct walkers *walkers = context;
	enum name_status status = load(walkers, entry->language);

	if (status != NAME_FOUND)
		return status;
	if (!sample_program_set_process(walkers->program, pid, entry))
		return NAME_BPF_REFUSED;
	note_added(walkers, pid, entry);
	mailbox_wake(walkers->collector);
	return NAME_FOUND;
}

static void remove_process(void *context, int32_t pid)
{
	struct walkers *walkers = context;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&walkers->lock);

	if (g_hash_table_remove(walkers->processes, GINT_TO_POINTER(pid)))
		sample_program_remove_process(walkers->program, pid);
}

static bool holds_entry(void *context, int32_t pid, uint64_t cookie)
{
	struct walker_process entry;

	return walkers_added_at(context, pid, &entry) != UINT64_MAX && entry.cookie == cookie;
}

static void note_sampled(void *context, uint64_t now)
{
	struct walkers *walkers = context;

	atomic_store_explicit(&walkers->needed_at, now, memory_order_relaxed);
}

struct walker_host walkers_host(struct walkers *walkers)
{
	return (struct walker_host){
		.add = add_process,
		.remove = remove_process,
		.holds = holds_entry,
		.sampled = note_sampled,
		.context = walkers,
	};
}

struct sample_program *walkers_program(const struct walkers *walkers)
{
	return walkers->program;
}

uint64_t walkers_needed_at(const struct walkers *walkers)
{
	return walkers->needed_at;
}

uint64_t walkers_changed_at(const struct walkers *walkers)
{
	return walkers->changed_at;
}

GHashTable *walkers_list_threads(struct walkers *walkers)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&walkers->loading);
	g_autoptr(GBytes) bytes = sample_program_iterate(walkers->program);
	size_t size = 0;
	const struct walker_thread *threads = bytes ? g_bytes_get_data(bytes, &size) : NULL;
	GHashTable *pointers = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < size / sizeof(*threads); i++)
		g_hash_table_insert(pointers, GSIZE_TO_POINTER(threads[i].tid),
				    GSIZE_TO_POINTER(threads[i].pointer));
	return pointers;
}

uint64_t walkers_added_at(struct walkers *walkers, int32_t pid, struct walker_process *entry)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&walkers->lock);
	const struct added_process *process =
		g_hash_table_lookup(walkers->processes, GINT_TO_POINTER(pid));

	if (process && entry)
		*entry = process->entry;
	return process ? process->time : UINT64_MAX;
}

GArray *walkers_take_added(struct walkers *walkers)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&walkers->lock);

	return g_steal_pointer(&walkers->added);
}
