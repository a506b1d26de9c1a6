/*
 * The runtime for all interpreters. It finds their processes, has a walker run at their samples,
 * and turns each walker's record into frames. Collector thread, except where noted.
 */
#include <errno.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "symbols/runtime/interpreters.h"
#include "symbols/runtime/runtime_search.h"
#include "symbols/runtime/script_cache.h"

#define PROCESSES_MAX (WALKER_MAX_PROCESSES / 2)

/* Each process holds a descriptor, but never one of the last. */
#define SPARE_FDS 128

/* The pause after a failure to attach doubles each time. An interpreter starts within a few. */
#define FIRST_PAUSE (10 * NSEC_PER_MSEC)
#define DOUBLINGS_MAX 12
#define TRIES_BEFORE_REFUSAL 6

/* Samples do not wait for a worker that has taken longer: its process may have made it hang. */
#define WORKER_TIMEOUT NSEC_PER_SEC

/* Nor do they wait for a while after a read that was slow: that holds back everyone's report. */
#define SLOW_READ (500 * NSEC_PER_MSEC)
#define SLOW_READ_PENALTY (10 * NSEC_PER_SEC)

/* A process is kept after its end for parked samples, and while idle unless room is short. */
#define ENDED_KEPT (3 * NSEC_PER_SEC)
#define IDLE_KEPT (10 * NSEC_PER_SEC)

#define INTERPRETER_ADDRESS(ops) &(ops),

/* clang-format off */
static const struct interpreter_ops *const interpreters[] = {
	FOR_EACH_INTERPRETER(INTERPRETER_ADDRESS)
	NULL
};
/* clang-format on */

struct driver {
	struct script_store *store;
	uint64_t last_cookie;
	struct runtime_search search;
	struct script_stack script;
	enum native_role roles[MAX_STACK_LIMIT];
};

/* A process that runs an interpreter. An atomic GRcBox. */
struct target {
	struct runtime_process process;
	struct walker_host walkers;
	const struct load_context *context;
	struct module *module; /* keeps the binary alive */
	uint64_t cookie;

	/* A worker owns these while it is busy, and otherwise the collector does. */
	atomic_bool busy;
	struct interpreter_process interpreter;
	int32_t tid;
	bool attached;
	bool added;   /* the walker has its entry */
	bool refused; /* it has not, for a reason that the user is told */
	uint64_t added_at;
	unsigned int failures;
	uint64_t retry_at;
	struct script_batch *batch;
	_Atomic uint64_t no_waiting_until;

	/* A copy of the parent's, once a walker has used that for a forked child; else NULL. */
	struct interpreter_process *_Atomic parent;

	/* Collector only. */
	struct script_cache *cache;
	uint64_t busy_since;
	bool was_walked; /* it was seen to be `added` */
};

struct target_job {
	struct job job;
	struct target *target;
};

static void binary_free(struct runtime_binary *base)
{
	struct interpreter_binary *binary = (struct interpreter_binary *)base;

	machinery_free(binary->machinery);
	g_free(binary);
}

/* Worker thread. */
static struct runtime_binary *driver_detect(const struct elf_file *file,
					    G_GNUC_UNUSED const struct unwind_table *table)
{
	for (const struct interpreter_ops *const *ops = interpreters; *ops; ops++) {
		struct interpreter_binary *binary = (*ops)->detect(file);

		if (!binary)
			continue;
		binary->ops = *ops;
		binary->machinery = machinery_read(file, (*ops)->name);
		binary->base = (struct runtime_binary){
			.labels = machinery_labels(binary->machinery),
			.free = binary_free,
			.language = (*ops)->name,
			.refusal = binary->supported ? NAME_FOUND : NAME_RUNTIME_UNKNOWN,
		};
		return &binary->base;
	}
	return NULL;
}

static struct interpreter_binary *binary_of(const struct module *module)
{
	return runtime_binary_of(module, &interpreter_runtime);
}

static void target_clear(void *data)
{
	struct target *target = data;

	g_clear_pointer(&target->batch, script_batch_free);
	if (target->parent)
		process_memory_close(target->parent->memory);
	g_free(target->parent);
	process_memory_close(target->interpreter.memory);
	module_unref(target->module);
}

/* Worker thread. NAME_LOADING means that it is too early, or too late, to tell why it failed. */
static enum name_status attach_process(struct target *target, struct interpreter_binary *binary)
{
	struct interpreter_process *interpreter = &target->interpreter;
	const struct interpreter_ops *ops = binary->ops;

	if (!fds_available(SPARE_FDS) && !fds_raise_limit())
		return NAME_LOADING;
	interpreter->memory =
		process_memory_open(target->process.pid, target->tid, target->process.began_at);
	if (!interpreter->memory)
		return errno == EACCES || errno == EPERM ? NAME_MEMORY_DENIED : NAME_LOADING;
	memset(interpreter->entry.layout, 0, sizeof(interpreter->entry.layout));
	target->attached = ops->attach(interpreter);
	if (!target->attached || !ops->read_code)
		g_clear_pointer(&interpreter->memory, process_memory_close);
	if (target->attached) {
		binary->layout_fits = true;
		return NAME_FOUND;
	}
	/* An editor, say, may map an interpreter that it never starts. */
	if (binary->layout_fits || target->failures < TRIES_BEFORE_REFUSAL)
		return NAME_LOADING;
	return NAME_RUNTIME_UNKNOWN;
}

/* Worker thread. */
static void add_to_walker(struct target *target)
{
	struct interpreter_binary *binary = binary_of(target->module);
	enum name_status status = target->attached ? NAME_FOUND : attach_process(target, binary);

	if (status == NAME_FOUND)
		status = target->walkers.add(target->walkers.context, target->process.pid,
					     &target->interpreter.entry);
	if (status != NAME_LOADING)
		binary->base.refusal = status;
	target->added = status == NAME_FOUND;
	target->refused = !target->added && status != NAME_LOADING;
	target->added_at = clock_now();
	if (!target->added)
		target->retry_at =
			target->added_at + (FIRST_PAUSE << MIN(target->failures, DOUBLINGS_MAX));
	target->failures += !target->added;
}

/* Worker thread. */
static void read_batch(struct target *target)
{
	uint64_t began = clock_now();

	if (target->attached)
		script_batch_read(target->batch, &target->interpreter);
	/* The code that a child had from its parent is still there. */
	if (target->parent &&
	    (!target->attached || process_memory_is_gone(target->interpreter.memory)))
		script_batch_read(target->batch, target->parent);
	if (clock_now() > began + SLOW_READ)
		target->no_waiting_until = clock_now() + SLOW_READ_PENALTY;
}

static void job_run(struct job *job)
{
	struct target *target = ((struct target_job *)job)->target;

	if (target->batch)
		read_batch(target);
	else
		add_to_walker(target);
	target->busy = false;
	target->context->announce(target->context->listener, IMAGE_UNWIND_TABLE);
}

static void job_free(struct job *job)
{
	g_atomic_rc_box_release_full(((struct target_job *)job)->target, target_clear);
	g_free(job);
}

static void submit(struct target *target, uint64_t now)
{
	struct target_job job = { { job_run, job_free }, g_atomic_rc_box_acquire(target) };

	target->busy = true;
	target->busy_since = now;
	worker_pool_submit(target->process.runtime->host->workers, g_memdup2(&job, sizeof(job)));
}

/* Takes in what a worker has done. False while it is busy. */
static bool collect(struct target *target)
{
	if (target->busy)
		return false;
	target->was_walked |= target->added;
	if (target->batch)
		script_cache_add_batch(target->cache, g_steal_pointer(&target->batch));
	return true;
}

static void read_wanted_code(struct target *target, uint64_t now)
{
	if (collect(target) && (target->batch = script_cache_take_batch(target->cache)))
		submit(target, now);
}

static struct target *newest_target(const struct runtime *runtime, int32_t pid)
{
	return g_hash_table_lookup(runtime->newest_by_pid, GINT_TO_POINTER(pid));
}

static bool runs_binary(const struct target *target, const struct interpreter_binary *binary,
			uint64_t bias)
{
	return target->interpreter.binary == binary && target->interpreter.bias == bias;
}

static void inherit(struct target *target, const struct runtime_sample *sample)
{
	struct target *parent = newest_target(target->process.runtime, sample->parent_pid);
	struct interpreter_process *copy;

	if (!parent || parent->cookie != sample->walk->cookie ||
	    !runs_binary(parent, target->interpreter.binary, target->interpreter.bias))
		return;
	/* Nothing that is copied here changes once a walker has had it. */
	collect(parent);
	if (!parent->was_walked)
		return;
	copy = g_memdup2(&parent->interpreter, sizeof(*copy));
	if (copy->memory)
		copy->memory = process_memory_clone(copy->memory);
	target->parent = copy;
}

/* Whether a walker has read the sample's frames by an entry that fits the process. */
static bool has_walk(struct target *target, const struct runtime_sample *sample)
{
	if (!sample->walk || sample->walk->cookie == target->cookie)
		return sample->walk;
	if (!target->parent)
		inherit(target, sample);
	return target->parent && sample->walk->cookie == target->parent->entry.cookie;
}

/* Makes the walker's entry for the process what this sample would have needed. */
static void update_entry(struct target *target, const struct runtime_sample *sample,
			 uint32_t max_frames)
{
	struct walker_process *entry = &target->interpreter.entry;
	/* A worker for the pid's former program may have finished after ours. */
	bool displaced = sample->walk && sample->walk->cookie != target->cookie &&
			 sample->time > target->added_at;

	if ((target->added && !displaced && entry->max_frames >= max_frames) ||
	    sample->now < target->retry_at)
		return;
	runtime_check_end(&target->process, sample->now);
	if (target->process.ended_at != RUNTIME_STILL_RUNNING)
		return;
	entry->max_frames = MAX(entry->max_frames, max_frames);
	target->tid = sample->tid;
	submit(target, sample->now);
}

static void *driver_init(void)
{
	struct driver *driver = g_new0(struct driver, 1);

	driver->search = (struct runtime_search){ &interpreter_runtime,
						  .is_usual_name = runtime_is_interpreter_name };
	driver->store = script_store_new();
	return driver;
}

static void driver_exit(void *state)
{
	struct driver *driver = state;

	index_map_clear(&driver->search.native);
	script_store_free(driver->store);
	g_free(driver);
}

static bool driver_wants(const struct runtime *runtime, const struct runtime_sample *sample)
{
	const struct driver *driver = runtime->state;

	return sample->space && runtime->host->walkers.add &&
	       runtime_search_is_due(&driver->search, sample);
}

bool runtime_is_interpreter_name(const char *name)
{
	for (const struct interpreter_ops *const *ops = interpreters; *ops; ops++)
		if (runtime_name_has_prefix(name, (*ops)->file_prefixes))
			return true;
	return false;
}

static struct runtime_process *driver_attach(const struct runtime_process *process,
					     G_GNUC_UNUSED const struct runtime_sample *sample)
{
	struct target *target = g_atomic_rc_box_new0(struct target);
	struct driver *driver = process->runtime->state;

	target->process = *process;
	target->walkers = process->runtime->host->walkers;
	target->context = process->runtime->host->context;
	target->cookie = ++driver->last_cookie;
	return &target->process;
}

/* NULL if the process cannot be had. */
static struct target *get_target(struct runtime *runtime, const struct runtime_sample *sample,
				 const struct runtime_found *found)
{
	const struct interpreter_binary *binary = binary_of(found->module);
	struct target *target = newest_target(runtime, sample->pid);
	const struct driver *driver = runtime->state;

	if (!binary->supported)
		return NULL;
	/* The record of its exec may have been lost. */
	if (target && target->process.program < sample->program &&
	    !runs_binary(target, binary, found->bias))
		target->process.ended_at = MIN(target->process.ended_at, sample->time);
	target = (struct target *)runtime_get_process(runtime, sample);
	if (!target || target->module)
		return target;
	target->module = module_ref(found->module);
	target->cache = script_cache_new(driver->store, binary->ops);
	target->interpreter = (struct interpreter_process){
		.binary = binary,
		.bias = found->bias,
		.entry = { .cookie = target->cookie, .language = binary->ops->language },
	};
	return target;
}

static bool has_interpreter_frame(const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct interpreter_binary *binary = binary_of(stack->frames[i].module);

		if (binary && binary->supported)
			return true;
	}
	return false;
}

static struct target *find_target(struct runtime *runtime, const struct runtime_sample *sample,
				  struct runtime_found *found)
{
	struct driver *driver = runtime->state;
	struct target *target = NULL;

	*found = runtime_search_run(&driver->search, sample, false);
	if (found->module && !(target = get_target(runtime, sample, found)))
		runtime_search_give_up(&driver->search, sample);
	return target;
}

static bool may_wait_for(const struct target *target, const struct runtime_sample *sample)
{
	return sample->may_wait && sample->now < target->busy_since + WORKER_TIMEOUT &&
	       sample->now >= target->no_waiting_until;
}

/* Returns false if the sample should wait for its code to be read. */
static bool name_frames(struct target *target, const struct runtime_sample *sample, uint32_t limit,
			struct script_stack *script)
{
	if (script_cache_name(target->cache, sample->walk, sample->time, limit, script))
		return true;
	read_wanted_code(target, sample->now);
	if (collect(target))
		return script_cache_name(target->cache, sample->walk, sample->time, limit,
					 script) ||
		       !sample->may_wait;
	return !may_wait_for(target, sample);
}

static enum native_role role_of(const struct interpreter_binary *binary, struct frame frame)
{
	const struct image *image = frame.module->image;
	uint64_t address;

	if (image && image->runtime == &binary->base &&
	    image_address(image, frame.offset, &address))
		return machinery_role(binary->machinery, address);
	return frame.module->kind == MODULE_ANONYMOUS ? binary->ops->generated_code : NATIVE_OWN;
}

static bool apply_walk(struct target *target, const struct runtime_sample *sample,
		       struct stack *stack, enum unwind_end *end)
{
	const struct interpreter_binary *binary = target->interpreter.binary;
	struct driver *driver = target->process.runtime->state;
	bool fold = target->context->settings->symbols.runtimes == RUNTIMES_SCRIPT;
	struct script_stack *script = &driver->script;
	enum native_role *roles = driver->roles;

	for (uint32_t i = 0; i < stack->depth; i++)
		roles[i] = role_of(binary, stack->frames[i]);
	if (sample->flat && !sample->waits &&
	    (roles[0] == NATIVE_OWN || (roles[0] == NATIVE_MACHINERY && !fold)))
		return true;
	if (!name_frames(target, sample, sample->flat ? 1 : stack->limit, script))
		return false;
	if (!sample->flat)
		script_merge(script, (struct native_frames){ roles, sample->pointers }, fold, stack,
			     end);
	else if (script->depth)
		stack->frames[0] = script->frames[0];
	return true;
}

/* Whether a stack with no walk runs a script, and would pass for whole. */
static bool lacks_script(const struct interpreter_binary *binary,
			 const struct runtime_sample *sample, const struct stack *stack,
			 enum unwind_end end)
{
	if (!sample->can_be_walked || sample->flat || end != UNWIND_COMPLETE)
		return false;
	for (uint32_t i = 0; i < stack->depth; i++)
		if (role_of(binary, stack->frames[i]) == NATIVE_LOOP)
			return true;
	return false;
}

/*
 * A sample from before the walker ran lacks the script frames that later ones have, and is marked.
 * It waits for the first attempt to attach: after a refusal, C frames are all that any will have.
 */
static bool do_without_walk(struct target *target, const struct runtime_sample *sample,
			    const struct stack *stack, enum unwind_end *end)
{
	bool lacks_frames = lacks_script(target->interpreter.binary, sample, stack, *end);
	bool is_known = collect(target);

	if (!lacks_frames && !sample->prepares)
		return true;
	if (!is_known && !target->was_walked)
		return !may_wait_for(target, sample);
	if (lacks_frames && !(is_known && target->refused))
		*end = UNWIND_SCRIPT_UNREAD;
	return true;
}

/* A process for which there is no room lacks the frames that others of its binary have. */
static bool do_without_target(const struct runtime_found *found,
			      const struct runtime_sample *sample, const struct stack *stack,
			      enum unwind_end *end)
{
	const struct interpreter_binary *binary = found->module ? binary_of(found->module) : NULL;

	if (binary && binary->base.refusal == NAME_FOUND &&
	    lacks_script(binary, sample, stack, *end))
		*end = UNWIND_SCRIPT_UNREAD;
	/* A parked sample is tried again as soon as the binary is known, not at the next drain. */
	return !(found->worth_waiting && sample->may_wait);
}

static bool driver_rewrite(struct runtime *runtime, const struct runtime_sample *sample,
			   struct stack *stack, enum unwind_end *end)
{
	const struct walker_host *walkers = &runtime->host->walkers;
	struct runtime_found found = {};
	struct target *target;

	if (sample->aside || !sample->space || !walkers->add)
		return true;
	target = (struct target *)runtime_find_process(runtime, sample);
	if (!target && (driver_wants(runtime, sample) || has_interpreter_frame(stack)))
		target = find_target(runtime, sample, &found);
	if (!target)
		return do_without_target(&found, sample, stack, end);
	target->process.sampled_at = MAX(target->process.sampled_at, sample->time);
	if (collect(target))
		update_entry(target, sample,
			     sample->flat ? 1 : MIN(stack->limit, WALKER_MAX_FRAMES));
	if (target->was_walked || sample->walk)
		walkers->sampled(walkers->context, sample->now);
	if (has_walk(target, sample))
		return apply_walk(target, sample, stack, end);
	return do_without_walk(target, sample, stack, end);
}

static void driver_detach(struct runtime_process *process)
{
	struct target *target = (struct target *)process;

	script_cache_free(target->cache);
	g_atomic_rc_box_release_full(target, target_clear);
}

/* The entry for its pid may by now be a later program's. False if that cannot be told yet. */
static bool remove_from_walker(struct target *target)
{
	struct target *newest = newest_target(target->process.runtime, target->process.pid);

	if (!target->added)
		return true;
	if (newest && newest != target && !collect(newest))
		return false;
	if (!newest || newest == target || !newest->added)
		target->walkers.remove(target->walkers.context, target->process.pid);
	target->added = false;
	return true;
}

static bool has_expired(const struct runtime_process *process, uint64_t time)
{
	if (process->ended_at != RUNTIME_STILL_RUNNING)
		return process->ended_at + ENDED_KEPT < time;
	return process->runtime->processes->len > PROCESSES_MAX / 2 &&
	       process->sampled_at + IDLE_KEPT < time;
}

static bool driver_tick(struct runtime_process *process, uint64_t time)
{
	struct target *target = (struct target *)process;
	bool idle = collect(target), expired;

	runtime_check_end(process, time);
	expired = has_expired(process, time);
	if (idle && (expired || process->ended_at != RUNTIME_STILL_RUNNING))
		idle = remove_from_walker(target);
	if (idle && expired) {
		driver_detach(process);
		return false;
	}
	script_cache_trim(target->cache);
	read_wanted_code(target, time);
	return true;
}

static void driver_end_slice(void *state)
{
	struct driver *driver = state;

	index_map_reset(&driver->search.native);
}

const struct runtime_ops interpreter_runtime = {
	.detect = driver_detect,
	.init = driver_init,
	.exit = driver_exit,
	.end_slice = driver_end_slice,
	.processes_max = PROCESSES_MAX,
	.attach = driver_attach,
	.tick = driver_tick,
	.detach = driver_detach,
	.wants = driver_wants,
	.rewrite = driver_rewrite,
};
