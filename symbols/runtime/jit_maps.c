/*
 * The runtime for any JIT that writes /tmp/perf-PID.map or a jitdump. Workers follow the file as it
 * grows, and the collector gives each frame in generated code the entry that held its address when
 * the sample was taken. For a perf.data, the map is read once.
 */
#include "config/base/clock.h"
#include "symbols/runtime/jit_address_log.h"
#include "symbols/runtime/jit_file.h"
#include "symbols/runtime/runtime.h"

#define PROCESSES_MAX 256 /* each may hold descriptors */
#define TABLE_BYTES_MAX (64 << 20)
#define ALL_TABLES_BYTES_MAX (256 << 20)

/* A little less than the time between two drains. Without it, each poll would trigger the next. */
#define POLL_PAUSE (80 * NSEC_PER_MSEC)

/* A process is kept after its end for parked samples, and while idle to save reading it again. */
#define ENDED_KEPT (3 * NSEC_PER_SEC)
#define IDLE_KEPT (60 * NSEC_PER_SEC)

struct jit_maps {
	/*
	 * For frames that cannot be looked up: the poll came too late, or no process is attached.
	 */
	struct module *too_late;
	struct module *too_many;
	unsigned int tables_in_use;
};

/* All that is known of one process's generated code. An atomic GRcBox. */
struct follower {
	struct runtime_process process;
	const struct load_context *context;
	struct jit_status *status;

	/* A worker owns these while polls are due, and otherwise the collector does. */
	struct jit_process owner;
	struct jit_file file;
	struct jit_table *table;
	struct jit_log *log;
	struct mapping dump; /* a jitdump to be opened, if it has a module */
	int32_t tid;
	size_t table_limit;
	uint64_t poll_ended_at;

	/* Collector only. */
	bool sought_dump; /* in this slice */
	bool missed_cfi;  /* the unwinder asked while a worker had the table */
	bool counted;	  /* in tables_in_use */
};

struct poll {
	struct job job;
	struct follower *follower;
};

static void follower_clear(void *data)
{
	struct follower *follower = data;

	jit_log_free(follower->log);
	jitdump_handle_recall(&follower->status->dump);
	jit_file_clear(&follower->file);
	jit_table_free(follower->table);
	jit_process_clear(&follower->owner);
	module_unref(follower->dump.module);
	jit_status_release(follower->status);
}

static void follower_release(struct runtime_process *process)
{
	g_atomic_rc_box_release_full(process, follower_clear);
}

static bool is_polling(const struct follower *follower)
{
	return follower->status->polls_due;
}

static const char *recording_of(const struct follower *follower)
{
	return follower->context->settings->input;
}

static void read_recorded(struct follower *follower)
{
	if (follower->owner.pid)
		return;
	jit_process_init_recorded(&follower->owner, follower->process.pid, recording_of(follower));
	jit_table_limit(follower->table, follower->table_limit);
	jit_file_read_once(&follower->file, &follower->owner);
	follower->status->reason = jit_file_reason(&follower->file);
}

/* Worker thread. */
static void poll_once(struct follower *follower)
{
	struct jit_file *file = &follower->file;

	if (!follower->owner.pid)
		jit_process_init(&follower->owner, follower->process.pid, follower->tid,
				 follower->process.began_at);
	if (follower->dump.module)
		jit_file_take_dump(file, &follower->owner, follower->tid, &follower->dump);
	if (follower->dump.module && file->is_dump)
		jitdump_handle_lend(&follower->status->dump, &file->fd,
				    follower->dump.module->path);
	g_clear_pointer(&follower->dump.module, module_unref);
	jit_table_limit(follower->table, follower->table_limit);
	jit_file_poll(file, &follower->owner, follower->process.ended_at);
	jit_log_revise(follower->log);
	follower->poll_ended_at = clock_now();
	jit_table_age(follower->table, follower->poll_ended_at);
	follower->status->reason = jit_file_reason(file);
}

static void poll_run(struct job *job)
{
	struct follower *follower = ((struct poll *)job)->follower;
	const struct load_context *context = follower->context;
	unsigned int due;

	/* One poll serves all requests that were made before it began. */
	do {
		due = follower->status->polls_due;
		(recording_of(follower) ? read_recorded : poll_once)(follower);
	} while (atomic_fetch_sub(&follower->status->polls_due, due) != due);
	context->announce(context->listener, IMAGE_UNWIND_TABLE);
	if (atomic_exchange(&follower->status->awaited, false))
		context->announce(context->listener, IMAGE_SYMTAB);
}

static void poll_free(struct job *job)
{
	follower_release(&((struct poll *)job)->follower->process);
	g_free(job);
}

/* Takes over a reference. */
static void submit_poll(struct follower *follower)
{
	struct poll poll = { { poll_run, poll_free }, follower };

	worker_pool_submit(follower->process.runtime->host->workers,
			   g_memdup2(&poll, sizeof(poll)));
}

static void request_poll(struct follower *follower, uint64_t now)
{
	const struct jit_maps *maps = follower->process.runtime->state;

	runtime_check_end(&follower->process, now);
	if (!is_polling(follower))
		follower->table_limit =
			MIN(ALL_TABLES_BYTES_MAX / MAX(maps->tables_in_use, 1), TABLE_BYTES_MAX);
	if (!follower->status->polls_due++)
		submit_poll(g_atomic_rc_box_acquire(follower));
}

static void *jit_maps_init(void)
{
	struct jit_maps maps = {
		.too_late = jit_log_blank_page(NAME_NOT_IN_JIT_MAP),
		.too_many = jit_log_blank_page(NAME_JIT_MAP_REFUSED),
	};

	return g_memdup2(&maps, sizeof(maps));
}

static void jit_maps_exit(void *state)
{
	struct jit_maps *maps = state;

	module_unref(maps->too_many);
	module_unref(maps->too_late);
	g_free(maps);
}

static struct runtime_process *jit_maps_attach(const struct runtime_process *process,
					       const struct runtime_sample *sample)
{
	struct follower *follower = g_atomic_rc_box_new0(struct follower);

	follower->process = *process;
	follower->context = process->runtime->host->context;
	follower->status = g_atomic_rc_box_new0(struct jit_status);
	follower->status->reason = NAME_NO_JIT_MAP;
	follower->tid = sample->tid;
	follower->owner.tmp = -1;
	follower->table = jit_table_new();
	follower->log = jit_log_new(follower->table, follower->status);
	jit_file_init(&follower->file, follower->table);
	request_poll(follower, sample->now);
	return &follower->process;
}

/* A JIT announces its jitdump by mapping it. A forked child has its parent's mapped too. */
static bool find_dump(struct follower *follower, const struct runtime_sample *sample)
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

/* Whether the sample can be looked up now. Without a map file there is nothing to wait for. */
static bool is_ready(struct follower *follower, const struct runtime_sample *sample)
{
	bool missed_cfi = follower->missed_cfi;

	follower->missed_cfi = false;
	if (is_polling(follower))
		return false;
	if (!sample->may_wait || recording_of(follower))
		return true;
	if (missed_cfi && follower->file.parse.has_cfi)
		return false;
	if (!find_dump(follower, sample)) {
		if (follower->file.fd < 0 || sample->time < follower->file.polled_at)
			return true;
		if (sample->now < follower->poll_ended_at + POLL_PAUSE)
			return false;
	}
	request_poll(follower, sample->now);
	return false;
}

/* A JIT that keeps writable and executable views of its code apart maps a file of its own. */
static bool may_be_generated(const struct module *module)
{
	return module->kind == MODULE_ANONYMOUS ||
	       (module->state != MODULE_LOADED && (g_str_has_prefix(module->path, "/memfd:") ||
						   g_str_has_prefix(module->path, "/dev/shm/")));
}

enum origin {
	COMPILED,
	GENERATED,
	UNDECIDED
};

/* A worker may yet find that anonymous memory holds a program's text, or that a memfd is ELF. */
static enum origin origin_of(struct frame frame)
{
	const struct module *module = frame.module;
	enum module_state state = module->state;
	const struct image *image = module->image;
	uint64_t address;

	if (!may_be_generated(module) || (image && image_address(image, frame.offset, &address)))
		return COMPILED;
	return state == MODULE_IDLE || state == MODULE_LOADING ? UNDECIDED : GENERATED;
}

static void rewrite_frame(struct follower *follower, const struct runtime_sample *sample,
			  struct frame *frame)
{
	uint64_t address = frame->offset;

	/* Unless the process has a map, a file that could not be read is no sign of a JIT. */
	if (frame->module->kind == MODULE_ANONYMOUS ||
	    (follower->file.in_use && address_space_address_of(sample->space, *frame, &address)))
		*frame = jit_log_add(follower->log, address, sample->time);
}

static bool jit_maps_rewrite(struct runtime *runtime, const struct runtime_sample *sample,
			     struct stack *stack, enum unwind_end *end G_GNUC_UNUSED)
{
	const struct jit_maps *maps = runtime->state;
	struct follower *follower;
	unsigned int origins = 0;
	bool ready;

	for (uint32_t i = 0; i < stack->depth; i++)
		origins |= 1 << origin_of(stack->frames[i]);
	if (origins == 1 << COMPILED)
		return true;
	/* Attach even if the origin is undecided: a short-lived process must be read in time. */
	follower = (struct follower *)runtime_get_process(runtime, sample);
	ready = follower && is_ready(follower, sample);
	if (sample->may_wait && ((follower && !ready) || origins & 1 << UNDECIDED))
		return false;
	if (follower)
		follower->process.sampled_at = MAX(follower->process.sampled_at, sample->time);
	for (struct frame *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
		if (origin_of(*frame) != GENERATED)
			continue;
		if (ready)
			rewrite_frame(follower, sample, frame);
		else if (frame->module->kind == MODULE_ANONYMOUS)
			*frame = (struct frame){ follower ? maps->too_late : maps->too_many, 0 };
	}
	return true;
}

/* If the table is not up to date, rewrite() has the sample parked and unwound again. */
static bool jit_maps_find_cfi(struct runtime *runtime, const struct runtime_sample *sample,
			      uint64_t address, struct cfi_entry *entry)
{
	struct follower *follower = (struct follower *)runtime_find_process(runtime, sample);
	struct jit_match match;

	if (!follower)
		return false;
	follower->missed_cfi |= is_polling(follower);
	if (follower->missed_cfi || !follower->file.parse.has_cfi)
		return false;
	match = jit_table_find(follower->table, address,
			       (struct time_span){ sample->time, sample->time });
	return jitdump_find_cfi(&match, address, entry);
}

static bool has_expired(struct follower *follower, uint64_t time)
{
	bool in_history = jit_log_trim(follower->log);

	if (follower->process.ended_at != RUNTIME_STILL_RUNNING)
		return follower->process.ended_at + ENDED_KEPT < time;
	return !in_history && follower->process.sampled_at + IDLE_KEPT < time;
}

/* The poll releases the slice's parked samples, and a report waits for the names it corrects. */
static bool jit_maps_tick(struct runtime_process *process, uint64_t time)
{
	struct follower *follower = (struct follower *)process;
	struct jit_maps *maps = process->runtime->state;

	maps->tables_in_use -= follower->counted;
	if (!is_polling(follower) && has_expired(follower, time)) {
		/* A large table takes a while to free, so a worker drops the last reference. */
		follower->status->polls_due++;
		submit_poll(follower);
		return false;
	}
	follower->counted = is_polling(follower) || follower->file.in_use;
	maps->tables_in_use += follower->counted;
	follower->sought_dump = follower->missed_cfi = false;
	request_poll(follower, time);
	return true;
}

const struct runtime_ops jit_maps_runtime = {
	.init = jit_maps_init,
	.exit = jit_maps_exit,
	.attach = jit_maps_attach,
	.tick = jit_maps_tick,
	.detach = follower_release,
	.processes_max = PROCESSES_MAX,
	.reads_only_files = true,
	.find_cfi = jit_maps_find_cfi,
	.rewrite = jit_maps_rewrite,
};
