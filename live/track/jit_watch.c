#include "live/track/jit_watch.h"

#include "config/base/clock.h"
#include "symbols/core/image.h"
#include "symbols/runtime/jit_address_log.h"
#include "symbols/runtime/jit_file.h"

/* Each holds two descriptors at most. */
#define FOLLOWERS_MAX 256

#define TABLE_BYTES_MAX (64 << 20)
#define ALL_TABLES_BYTES_MAX (256 << 20)

/* A little less than the time between two drains. Without it, each answer would ask again. */
#define POLL_PAUSE (80 * NSEC_PER_MSEC)

/* After its program's end, for parked samples; and after its last sample, to save a rereading. */
#define ENDED_KEPT (3 * NSEC_PER_SEC)
#define IDLE_KEPT (60 * NSEC_PER_SEC)

#define NEVER UINT64_MAX

/* All that is known of one process's generated code. An atomic GRcBox. */
struct follower {
	struct load_requests *requests;
	struct jit_status *notice;
	int32_t pid;
	uint64_t began_at;
	_Atomic uint64_t ended_at;

	/* A loader's while polls are due, and otherwise the collector's. */
	struct jit_process owner;
	struct jit_file file;
	struct jit_table *table;
	struct jit_log *address_log;
	struct mapping dump; /* to be opened, if it has a module */
	int32_t tid;
	size_t table_limit;
	uint64_t answered_at;

	/* The collector's. Lost records give a process a new program without an exec. */
	uint64_t first_program;
	uint64_t program;
	uint64_t sampled_at;
	bool sought_dump; /* in this slice */
};

struct poll {
	struct job job;
	struct follower *follower;
};

struct jit_watch {
	struct load_requests *requests;
	struct tasks *tasks;
	GPtrArray *followers;
	GHashTable *newest; /* of each pid */
	struct module *too_late;
	struct module *too_many;
	unsigned int tables_in_use;
};

static void follower_clear(void *data)
{
	struct follower *follower = data;

	jit_log_free(follower->address_log);
	jitdump_handle_recall(&follower->notice->dump);
	jit_file_clear(&follower->file);
	jit_table_free(follower->table);
	jit_process_clear(&follower->owner);
	module_unref(follower->dump.module);
	jit_status_release(follower->notice);
}

static void follower_release(void *follower)
{
	g_atomic_rc_box_release_full(follower, follower_clear);
}

static bool is_lent(const struct follower *follower)
{
	return follower->notice->polls_due;
}

/* On a loader. */
static void poll_once(struct follower *follower)
{
	struct jit_file *file = &follower->file;

	if (!follower->owner.pid)
		jit_process_init(&follower->owner, follower->pid, follower->tid,
				 follower->began_at);
	if (follower->dump.module)
		jit_file_take_dump(file, &follower->owner, follower->tid, &follower->dump);
	if (follower->dump.module && file->is_dump)
		jitdump_handle_lend(&follower->notice->dump, &file->fd,
				    follower->dump.module->path);
	g_clear_pointer(&follower->dump.module, module_unref);

	jit_table_limit(follower->table, follower->table_limit);
	jit_file_poll(file, &follower->owner, follower->ended_at);
	jit_log_revise(follower->address_log);
	follower->answered_at = clock_now();
	jit_table_age(follower->table, follower->answered_at);

	follower->notice->gap = jit_file_gap(file);
}

static void poll_run(struct job *job)
{
	struct follower *follower = ((struct poll *)job)->follower;
	const struct load_context *context = &follower->requests->context;
	unsigned int due;

	/* One poll serves all who asked before it began. */
	do {
		due = follower->notice->polls_due;
		poll_once(follower);
	} while (atomic_fetch_sub(&follower->notice->polls_due, due) != due);
	context->announce(context->listener, IMAGE_UNWIND_TABLE);
	if (atomic_exchange(&follower->notice->awaited, false))
		context->announce(context->listener, IMAGE_SYMTAB);
}

static void poll_free(struct job *job)
{
	follower_release(((struct poll *)job)->follower);
	g_free(job);
}

/* Takes over a reference. */
static void submit_poll(struct follower *follower)
{
	struct poll poll = { { poll_run, poll_free }, follower };

	worker_pool_submit(follower->requests->workers, g_memdup2(&poll, sizeof(poll)));
}

/* When the follower's program ended, or NEVER. */
static uint64_t end_of(const struct jit_watch *watch, const struct follower *follower, uint64_t now)
{
	const struct process *process = tasks_find_process(watch->tasks, follower->pid);
	const struct thread *leader;

	if (follower->ended_at != NEVER)
		return follower->ended_at;
	if (module_set_program_lives(watch->tasks->modules, follower->program) ||
	    (process && process->invalidated_at >= follower->began_at))
		return NEVER;
	leader = g_hash_table_lookup(watch->tasks->threads, GINT_TO_POINTER(follower->pid));
	return leader && leader->changed_at >= follower->sampled_at ? leader->changed_at : now;
}

static void ask_for_poll(struct jit_watch *watch, struct follower *follower, uint64_t now)
{
	follower->ended_at = end_of(watch, follower, now);
	if (!is_lent(follower))
		follower->table_limit =
			MIN(ALL_TABLES_BYTES_MAX / MAX(watch->tables_in_use, 1), TABLE_BYTES_MAX);
	if (!follower->notice->polls_due++)
		submit_poll(g_atomic_rc_box_acquire(follower));
}

struct jit_watch *jit_watch_new(struct load_requests *requests, struct tasks *tasks)
{
	struct jit_watch watch = {
		.requests = requests,
		.tasks = tasks,
		.followers = g_ptr_array_new_with_free_func(follower_release),
		.newest = g_hash_table_new(NULL, NULL),
		.too_late = jit_log_blank_page(NAME_NOT_IN_JIT_MAP),
		.too_many = jit_log_blank_page(NAME_JIT_MAP_REFUSED),
	};

	return g_memdup2(&watch, sizeof(watch));
}

void jit_watch_free(struct jit_watch *watch)
{
	module_unref(watch->too_many);
	module_unref(watch->too_late);
	g_hash_table_unref(watch->newest);
	g_ptr_array_unref(watch->followers);
	g_free(watch);
}

static struct follower *add_follower(struct jit_watch *watch, const struct jit_sample *sample)
{
	struct follower *follower = g_atomic_rc_box_new0(struct follower);

	follower->requests = watch->requests;
	follower->notice = g_atomic_rc_box_new0(struct jit_status);
	follower->notice->gap = NAME_NO_JIT_MAP;
	follower->pid = sample->pid;
	follower->tid = sample->tid;
	follower->began_at = follower->sampled_at = sample->time;
	follower->ended_at = NEVER;
	follower->first_program = follower->program = sample->program;
	follower->owner.tmp = -1;
	follower->table = jit_table_new();
	follower->address_log = jit_log_new(follower->table, follower->notice);
	jit_file_init(&follower->file, follower->table);
	g_ptr_array_add(watch->followers, follower);
	g_hash_table_insert(watch->newest, GINT_TO_POINTER(sample->pid), follower);
	ask_for_poll(watch, follower, sample->now);
	return follower;
}

/* NULL if there are too many, or if the pid has a later program's. */
static struct follower *get_follower(struct jit_watch *watch, const struct jit_sample *sample)
{
	struct follower *follower =
		g_hash_table_lookup(watch->newest, GINT_TO_POINTER(sample->pid));

	if (follower && sample->program <= follower->program)
		return sample->program >= follower->first_program ? follower : NULL;
	if (follower) {
		follower->ended_at = end_of(watch, follower, sample->time);
		if (follower->ended_at == NEVER) {
			follower->program = sample->program;
			return follower;
		}
	}
	return watch->followers->len < FOLLOWERS_MAX ? add_follower(watch, sample) : NULL;
}

/* A JIT announces its dump by mapping it. A forked child's space has its parent's too. */
static bool finds_dump(struct follower *follower, const struct jit_sample *sample)
{
	const struct mapping *mapping;
	char name[32];

	if (follower->sought_dump || follower->file.in_use || follower->file.is_dump)
		return false;
	follower->sought_dump = true;
	g_snprintf(name, sizeof(name), "jit-%d.dump", follower->owner.inner_pid);
	mapping = address_space_find_named(sample->space, name);
	if (!mapping)
		return false;
	follower->dump = *mapping;
	follower->tid = sample->tid;
	module_ref(mapping->module);
	return true;
}

/* Whether the ledger can take the sample now. Without a map, there is nothing to wait for. */
static bool is_ready(struct jit_watch *watch, struct follower *follower,
		     const struct jit_sample *sample)
{
	if (is_lent(follower))
		return false;
	if (!sample->may_wait)
		return true;
	if (!finds_dump(follower, sample)) {
		if (follower->file.fd < 0 || sample->time < follower->file.polled_at)
			return true;
		if (sample->now < follower->answered_at + POLL_PAUSE)
			return false;
	}
	ask_for_poll(watch, follower, sample->now);
	return false;
}

enum origin {
	COMPILED,
	GENERATED,
	UNDECIDED
};

/* A loader may yet find that anonymous memory is a program's moved text, or a memfd is ELF. */
static enum origin origin_of(struct frame frame)
{
	const struct module *module = frame.module;
	enum module_state state = module->state;
	const struct image *image = module->image;
	uint64_t address;

	if (!jit_watch_may_know(module) || (image && image_address(image, frame.offset, &address)))
		return COMPILED;
	return state == MODULE_IDLE || state == MODULE_LOADING ? UNDECIDED : GENERATED;
}

static void enter_frame(struct follower *follower, const struct jit_sample *sample,
			struct frame *frame)
{
	uint64_t address = frame->offset;

	/* Without a map, a file that could not be read is no sign of a JIT. */
	if (frame->module->kind == MODULE_ANONYMOUS ||
	    (follower->file.in_use && address_space_address_of(sample->space, *frame, &address)))
		*frame = jit_log_add(follower->address_log, address, sample->time);
}

bool jit_watch_settle(struct jit_watch *watch, const struct jit_sample *sample, struct stack *stack)
{
	struct follower *follower;
	unsigned int origins = 0;
	bool ready;

	for (uint32_t i = 0; i < stack->depth; i++)
		origins |= 1 << origin_of(stack->frames[i]);
	if (origins == 1 << COMPILED)
		return true;
	/* Even while the origin is open, as a short-lived process must be met in time. */
	follower = get_follower(watch, sample);
	ready = follower && is_ready(watch, follower, sample);
	if (sample->may_wait && ((follower && !ready) || origins & 1 << UNDECIDED))
		return false;
	if (follower)
		follower->sampled_at = MAX(follower->sampled_at, sample->time);

	for (struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
		if (origin_of(*frame) != GENERATED)
			continue;
		if (ready)
			enter_frame(follower, sample, frame);
		else if (frame->module->kind == MODULE_ANONYMOUS)
			*frame = (struct frame){ follower ? watch->too_late : watch->too_many, 0 };
	}
	return true;
}

static bool is_done_with(struct follower *follower, uint64_t time)
{
	bool in_history = jit_log_trim(follower->address_log);

	if (follower->ended_at != NEVER)
		return follower->ended_at + ENDED_KEPT < time;
	return !in_history && follower->sampled_at + IDLE_KEPT < time;
}

static void remove_follower(struct jit_watch *watch, unsigned int index)
{
	struct follower *follower = g_ptr_array_steal_index_fast(watch->followers, index);

	if (g_hash_table_lookup(watch->newest, GINT_TO_POINTER(follower->pid)) == follower)
		g_hash_table_remove(watch->newest, GINT_TO_POINTER(follower->pid));
	/* A large table takes a while to free, so the last reference goes with a last poll. */
	follower->notice->polls_due++;
	submit_poll(follower);
}

/* The poll frees the slice's parked samples, and a report waits for what it mends. */
void jit_watch_tick(struct jit_watch *watch, uint64_t time)
{
	unsigned int tables_in_use = 0;

	for (unsigned int i = watch->followers->len; i--;) {
		struct follower *follower = watch->followers->pdata[i];

		if (!is_lent(follower) && is_done_with(follower, time)) {
			remove_follower(watch, i);
			continue;
		}
		tables_in_use += is_lent(follower) || follower->file.in_use;
		follower->sought_dump = false;
		ask_for_poll(watch, follower, time);
	}
	watch->tables_in_use = tables_in_use;
}
