/*
 * The runtime for all virtual machines. It finds their processes, lends the unwinder a stepper for
 * their samples, and has workers read what a walk has lacked. Collector thread, except where noted.
 *
 * The samples of one drain are parked together. One batch then checks all that they use, so an
 * entry costs one read for all of them.
 */
#include <errno.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "symbols/runtime/runtime_search.h"
#include "symbols/runtime/vm_walker.h"
#include "symbols/runtime/vms.h"

#define PROCESSES_MAX 512

/* Each process holds a descriptor, but never one of the last. */
#define SPARE_FDS 128

/* The pause after a failure to attach doubles each time. A VM starts within a few. */
#define FIRST_PAUSE (5 * NSEC_PER_MSEC)
#define DOUBLINGS_MAX 12
#define TRIES_BEFORE_REFUSAL 8

/* Samples do not wait for a worker that has taken longer: its process may have made it hang. */
#define WORKER_TIMEOUT NSEC_PER_SEC

/* Nor do they wait for a while after a batch that was slow: that holds back everyone's report. */
#define SLOW_BATCH NSEC_PER_SEC
#define SLOW_BATCH_PENALTY (5 * NSEC_PER_SEC)

/* The end of a batch wakes the collector, which drains. What little it finds then can wait. */
#define BATCH_PAUSE (20 * NSEC_PER_MSEC)

/* While a process has only had routine batches, checks wait longer, unless many samples do. */
#define ROUTINE_AFTER (3 * NSEC_PER_SEC)
#define ROUTINE_PAUSE (450 * NSEC_PER_MSEC)
#define ROUTINE_SAMPLES_MAX 256 /* in a slice, of all processes */

/* A process is kept after its end for parked samples, and for a while after its last sample. */
#define ENDED_KEPT (3 * NSEC_PER_SEC)
#define IDLE_KEPT (60 * NSEC_PER_SEC)

/* For the cache of one process, and for those of all. */
#define CACHE_BYTES_MAX (48 << 20)
#define ALL_CACHES_BYTES_MAX (256 << 20)

#define VM_ADDRESS(ops) &(ops),

/* clang-format off */
static const struct vm_ops *const vms[] = {
	FOR_EACH_VM(VM_ADDRESS)
	NULL
};
/* clang-format on */

struct driver {
	struct runtime_search search;
	struct runtime_search jit_search; /* for samples in generated code, which looks further */
	GHashTable *frames;		  /* struct managed_frames, by struct vm_ops */
	uint64_t last_round;
	unsigned int parked; /* samples, in this slice */
};

/* A process that runs a VM. An atomic GRcBox. */
struct target {
	struct runtime_process process;
	const struct load_context *context;
	struct module *module; /* keeps the binary alive */

	/* A worker owns these while it is busy, and otherwise the collector does. */
	atomic_bool busy;
	struct vm_process vm; /* once it has a state, only `memory` is the worker's alone */
	int32_t tid;
	unsigned int failures;
	uint64_t retry_at;
	struct vm_batch *batch;
	_Atomic uint64_t no_waiting_until;

	/* Collector only. The last two are made when it is seen to be attached. */
	bool submitted; /* the worker's results are still to be taken in */
	bool urgent;	/* the next batch must not wait for BATCH_PAUSE */
	bool walking;	/* the sample at hand has the walker */
	uint64_t round; /* changes when results are taken in */
	uint64_t busy_since;
	uint64_t changed_at; /* its last batch that was not routine */
	struct vm_cache *cache;
	struct vm_walker *walker;
};

struct target_job {
	struct job job;
	struct target *target;
};

static void binary_free(struct runtime_binary *base)
{
	struct vm_binary *binary = (struct vm_binary *)base;

	if (binary->ops->free_binary)
		binary->ops->free_binary(binary);
	else
		g_free(binary);
}

/* Worker thread. */
static struct runtime_binary *driver_detect(const struct elf_file *file,
					    G_GNUC_UNUSED const struct unwind_table *table)
{
	for (const struct vm_ops *const *ops = vms; *ops; ops++) {
		struct vm_binary *binary = (*ops)->detect(file);

		if (!binary)
			continue;
		binary->ops = *ops;
		binary->base.free = binary_free;
		binary->base.language = (*ops)->name;
		binary->base.refusal = binary->supported ? NAME_FOUND : NAME_RUNTIME_UNKNOWN;
		return &binary->base;
	}
	return NULL;
}

static void target_clear(void *data)
{
	struct target *target = data;

	g_clear_pointer(&target->batch, vm_batch_free);
	g_clear_pointer(&target->walker, vm_walker_free);
	g_clear_pointer(&target->cache, vm_cache_free);
	if (target->vm.state)
		target->vm.binary->ops->detach(target->vm.state);
	process_memory_close(target->vm.memory);
	module_unref(target->module);
}

/* Worker thread. NAME_LOADING means that it is too early, or too late, to tell why it failed. */
static enum name_status try_attach(struct target *target, struct vm_binary *binary)
{
	struct vm_process *vm = &target->vm;

	if (!fds_available(SPARE_FDS) && !fds_raise_limit())
		return NAME_LOADING;
	vm->memory =
		process_memory_open(target->process.pid, target->tid, target->process.began_at);
	if (!vm->memory)
		return errno == EACCES || errno == EPERM ? NAME_MEMORY_DENIED : NAME_LOADING;
	vm->state = binary->ops->attach(vm);
	if (vm->state) {
		binary->layout_fits = true;
		return NAME_FOUND;
	}
	g_clear_pointer(&vm->memory, process_memory_close);
	return binary->layout_fits || target->failures < TRIES_BEFORE_REFUSAL
		       ? NAME_LOADING
		       : NAME_RUNTIME_UNKNOWN;
}

/* Worker thread. */
static void attach_process(struct target *target)
{
	struct vm_binary *binary = runtime_binary_of(target->module, &vm_runtime);
	enum name_status status = try_attach(target, binary);

	if (status != NAME_LOADING)
		binary->base.refusal = status;
	target->retry_at = clock_now() + (FIRST_PAUSE << MIN(target->failures, DOUBLINGS_MAX));
	target->failures++;
}

static void job_run(struct job *job)
{
	struct target *target = ((struct target_job *)job)->target;
	uint64_t began = clock_now();

	if (target->batch)
		vm_batch_read(target->batch, &target->vm);
	else
		attach_process(target);
	if (clock_now() > began + SLOW_BATCH)
		target->no_waiting_until = clock_now() + SLOW_BATCH_PENALTY;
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

	target->busy = target->submitted = true;
	target->urgent = false;
	target->busy_since = now;
	worker_pool_submit(target->process.runtime->host->workers, g_memdup2(&job, sizeof(job)));
}

static void make_walker(struct target *target, struct driver *driver)
{
	const struct vm_ops *ops = target->vm.binary->ops;
	struct managed_frames *frames = g_hash_table_lookup(driver->frames, ops);

	if (!frames) {
		frames = managed_frames_new(ops->name);
		g_hash_table_insert(driver->frames, (void *)ops, frames);
	}
	target->cache = vm_cache_new();
	target->walker =
		vm_walker_new(&target->vm, target->module, target->cache, frames,
			      target->context->settings->symbols.runtimes == RUNTIMES_SCRIPT);
}

/* Takes in what a worker has done. False while it is busy. */
static bool collect(struct target *target)
{
	struct driver *driver = target->process.runtime->state;

	if (target->busy)
		return false;
	if (!target->submitted)
		return true;
	target->submitted = false;
	target->round = ++driver->last_round;
	if (!target->batch && target->vm.state)
		make_walker(target, driver);
	if (!target->batch || !vm_cache_add_batch(target->cache, g_steal_pointer(&target->batch)))
		target->process.runtime->changed_at = target->changed_at = target->busy_since;
	return true;
}

bool runtime_is_vm_name(const char *name)
{
	for (const struct vm_ops *const *ops = vms; *ops; ops++)
		if (runtime_name_has_prefix(name, (*ops)->file_prefixes))
			return true;
	return false;
}

static void *driver_init(void)
{
	struct driver *driver = g_new0(struct driver, 1);

	driver->search =
		(struct runtime_search){ &vm_runtime, .is_usual_name = runtime_is_vm_name };
	driver->jit_search = driver->search;
	driver->frames =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)managed_frames_free);
	return driver;
}

static void driver_exit(void *state)
{
	struct driver *driver = state;

	index_map_clear(&driver->search.native);
	index_map_clear(&driver->jit_search.native);
	g_hash_table_unref(driver->frames);
	g_free(driver);
}

static bool is_on(const struct runtime *runtime, const struct runtime_sample *sample)
{
	return sample->space && runtime->host->context->settings->symbols.runtimes != RUNTIMES_OFF;
}

static bool driver_wants(const struct runtime *runtime, const struct runtime_sample *sample)
{
	const struct driver *driver = runtime->state;

	return is_on(runtime, sample) && runtime_search_is_due(&driver->search, sample);
}

static struct runtime_process *driver_attach(const struct runtime_process *process,
					     G_GNUC_UNUSED const struct runtime_sample *sample)
{
	struct target *target = g_atomic_rc_box_new0(struct target);
	struct driver *driver = process->runtime->state;

	target->process = *process;
	target->context = process->runtime->host->context;
	target->round = ++driver->last_round;
	return &target->process;
}

/* NULL if the process cannot be had. */
static struct target *get_target(struct runtime *runtime, const struct runtime_sample *sample,
				 const struct runtime_found *found)
{
	const struct vm_binary *binary = runtime_binary_of(found->module, &vm_runtime);
	struct target *target =
		g_hash_table_lookup(runtime->newest_by_pid, GINT_TO_POINTER(sample->pid));

	if (!binary->supported)
		return NULL;
	/* The record of its exec may have been lost. */
	if (target && target->process.program < sample->program &&
	    (target->vm.binary != binary || target->vm.bias != found->bias))
		target->process.ended_at = MIN(target->process.ended_at, sample->time);
	target = (struct target *)runtime_get_process(runtime, sample);
	if (target && !target->module) {
		target->module = module_ref(found->module);
		target->vm = (struct vm_process){ .binary = binary, .bias = found->bias };
	}
	return target;
}

static bool has_vm_frame(const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct vm_binary *binary =
			runtime_binary_of(stack->frames[i].module, &vm_runtime);

		if (binary && binary->supported)
			return true;
	}
	return false;
}

static bool has_generated_frame(const struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (stack->frames[i].module->kind == MODULE_ANONYMOUS)
			return true;
	return false;
}

static struct target *find_target(struct runtime *runtime, const struct runtime_sample *sample,
				  const struct stack *stack, bool *worth_waiting)
{
	struct driver *driver = runtime->state;
	bool generated = has_generated_frame(stack);
	struct runtime_search *search = generated ? &driver->jit_search : &driver->search;
	struct target *target = NULL;
	struct runtime_found found;

	if (!runtime_search_is_due(search, sample) && !has_vm_frame(stack))
		return NULL;
	found = runtime_search_run(search, sample, generated);
	if (found.module && !(target = get_target(runtime, sample, &found)))
		runtime_search_give_up(search, sample);
	*worth_waiting = found.worth_waiting;
	return target;
}

static bool may_wait_for(const struct target *target, const struct runtime_sample *sample)
{
	return sample->may_wait && sample->now >= target->no_waiting_until &&
	       (!target->submitted || sample->now < target->busy_since + WORKER_TIMEOUT);
}

static bool driver_begin(struct runtime *runtime, const struct runtime_sample *sample,
			 struct frame_stepper **stepper)
{
	struct target *target = (struct target *)runtime_find_process(runtime, sample);
	bool may_wait;

	if (!target || !sample->space)
		return true;
	collect(target);
	may_wait = may_wait_for(target, sample);
	if (may_wait && *sample->awaited_round == target->round)
		return false;
	target->walking = target->walker;
	if (target->walking)
		*stepper = vm_walker_begin(target->walker, sample->space, sample->time, may_wait);
	return true;
}

/* Returns false if the sample should wait for the outcome. */
static bool request_attach(struct target *target, const struct runtime_sample *sample)
{
	if (!target->submitted && sample->now >= target->retry_at &&
	    /* One try is enough for a sample. */
	    !*sample->awaited_round) {
		runtime_check_end(&target->process, sample->now);
		target->tid = sample->tid;
		if (target->process.ended_at == RUNTIME_STILL_RUNNING)
			submit(target, sample->now);
	}
	return !target->submitted || !may_wait_for(target, sample);
}

static bool driver_rewrite(struct runtime *runtime, const struct runtime_sample *sample,
			   struct stack *stack, G_GNUC_UNUSED enum unwind_end *end)
{
	struct target *target;
	bool walked, is_done, worth_waiting = false;

	if ((sample->aside && !sample->may_wait) || !is_on(runtime, sample))
		return true;
	target = (struct target *)runtime_find_process(runtime, sample);
	walked = target && target->walking && !sample->prepares;
	if (!target)
		target = find_target(runtime, sample, stack, &worth_waiting);
	if (worth_waiting)
		runtime->sought_at = sample->now;
	if (!target)
		return !(worth_waiting && sample->may_wait);
	target->process.sampled_at = MAX(target->process.sampled_at, sample->time);
	if (sample->prepares) {
		collect(target);
		if (target->walker)
			return true;
	}
	/* A process that goes on under a new program number has its walker, but not this sample. */
	if (target->walker && !walked)
		return !sample->may_wait;
	is_done = walked ? !vm_walker_is_pending(target->walker) : request_attach(target, sample);
	if (!is_done) {
		((struct driver *)runtime->state)->parked++;
		target->urgent |= !!*sample->awaited_round;
		*sample->awaited_round = target->round;
	}
	return is_done;
}

static uint64_t pause_of(const struct target *target)
{
	const struct driver *driver = target->process.runtime->state;
	bool is_routine = target->busy_since > target->changed_at + ROUTINE_AFTER &&
			  !vm_cache_wants_reads(target->cache) &&
			  driver->parked <= ROUTINE_SAMPLES_MAX;

	return target->urgent ? 0 : is_routine ? ROUTINE_PAUSE : BATCH_PAUSE;
}

static void driver_flush(struct runtime_process *process, uint64_t now)
{
	struct target *target = (struct target *)process;

	if (!collect(target) || !target->cache || !vm_cache_has_wants(target->cache) ||
	    now < target->busy_since + pause_of(target))
		return;
	target->batch = vm_cache_take_batch(target->cache);
	submit(target, now);
}

static void driver_detach(struct runtime_process *process)
{
	g_atomic_rc_box_release_full(process, target_clear);
}

static bool has_expired(const struct runtime_process *process, uint64_t time)
{
	if (process->ended_at != RUNTIME_STILL_RUNNING)
		return process->ended_at + ENDED_KEPT < time;
	return process->sampled_at + IDLE_KEPT < time;
}

static bool driver_tick(struct runtime_process *process, uint64_t time)
{
	struct target *target = (struct target *)process;
	bool idle = collect(target);

	runtime_check_end(process, time);
	if (idle && has_expired(process, time)) {
		driver_detach(process);
		return false;
	}
	if (idle && target->cache)
		vm_cache_trim(target->cache, time,
			      MIN(CACHE_BYTES_MAX,
				  ALL_CACHES_BYTES_MAX / process->runtime->processes->len));
	/* The slice cannot be sealed before its samples are named. */
	target->urgent = true;
	return true;
}

static void driver_end_slice(void *state)
{
	struct driver *driver = state;

	driver->parked = 0;
	index_map_reset(&driver->search.native);
	index_map_reset(&driver->jit_search.native);
}

const struct runtime_ops vm_runtime = {
	.detect = driver_detect,
	.init = driver_init,
	.exit = driver_exit,
	.end_slice = driver_end_slice,
	.processes_max = PROCESSES_MAX,
	.attach = driver_attach,
	.tick = driver_tick,
	.flush = driver_flush,
	.detach = driver_detach,
	.wants = driver_wants,
	.begin = driver_begin,
	.rewrite = driver_rewrite,
};
