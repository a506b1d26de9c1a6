#include "live/track/load_requests.h"

#include <errno.h>
#include <signal.h>

#include "mmap_ring/sys/kernel_ops.h"

#define DOWNLOAD_THREADS 2
#define DOWNLOADS_WAITING_MAX 1024

struct request {
	struct job job;
	struct load_requests *requests;
	struct module *module;
	struct mapping_hint hint;
	GBytes *build_id;
	GArray *pids;
	bool all;
};

static void announce(void *listener, enum image_part part)
{
	struct load_requests *requests = listener;

	if (part == IMAGE_UNWIND_TABLE || requests->awaited)
		mailbox_wake(requests->collector);
	if (part != IMAGE_UNWIND_TABLE)
		mailbox_wake(requests->display);
}

static void download_later(void *listener, struct module *module, const struct mapping_hint *hint,
			   GBytes *build_id);

struct load_requests *requests_new(const struct settings *settings,
				   const struct stack_settings *stacks, unsigned int threads,
				   struct mailbox *collector, struct mailbox *display)
{
	struct load_requests *requests = g_new0(struct load_requests, 1);

	requests->workers = worker_pool_new_with_extra(threads, WORKER_POOL_EXTRA_THREADS);
	requests->downloaders = worker_pool_new(MIN(threads, DOWNLOAD_THREADS));
	requests->context = (struct load_context){
		.settings = settings,
		.stack_method = stacks->method,
		.unwind_tables = stacks->enabled || settings->event.off_cpu,
		.line_tables = settings->symbols.source,
		.images = image_store_new(),
		.announce = announce,
		.listener = requests,
		.roots = container_roots_new(),
		.server = debuginfod_server_new(settings->symbols.debuginfod),
		.download_later = download_later,
		.detect_runtime = runtime_detect,
	};
	if (!settings->input && settings->symbols.runtimes != RUNTIMES_OFF)
		requests->walkers = walkers_new(collector);
	requests->collector = collector;
	requests->display = display;
	return requests;
}

static uint64_t program_end(void *context, const struct runtime_process *attached, uint64_t now)
{
	struct tasks *tasks = context;
	const struct process *process = tasks_find_process(tasks, attached->pid);
	const struct thread *leader;

	if (module_set_program_lives(tasks->modules, attached->program) ||
	    (process && process->invalidated_at >= attached->began_at))
		return RUNTIME_STILL_RUNNING;
	leader = g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(attached->pid));
	return leader && leader->changed_at >= attached->sampled_at ? leader->changed_at : now;
}

struct runtimes *requests_new_runtimes(struct load_requests *requests, struct tasks *tasks)
{
	return runtimes_new(&(struct runtime_host){
		.context = &requests->context,
		.workers = requests->workers,
		.program_end = program_end,
		.tasks = tasks,
		.walkers = requests->walkers ? walkers_host(requests->walkers)
					     : (struct walker_host){},
	});
}

bool requests_destroy(struct load_requests *requests)
{
	requests->closing = true;
	/* Workers give work to the downloaders, so they end first. */
	if (!worker_pool_destroy(requests->workers) || !worker_pool_destroy(requests->downloaders))
		return false;
	g_clear_pointer(&requests->context.name_reader, worker_pool_destroy);
	g_clear_pointer(&requests->walkers, walkers_free);
	debuginfod_server_free(requests->context.server);
	container_roots_free(requests->context.roots);
	image_store_free(requests->context.images);
	g_free(requests);
	return true;
}

static void probe_spec_free(struct job *job)
{
	struct request *request = (struct request *)job;

	module_unref(request->module);
	g_bytes_unref(request->build_id);
	if (request->pids)
		g_array_unref(request->pids);
	g_free(request);
}

static struct job *job_new(struct load_requests *requests, void (*run)(struct job *job),
			   struct request request)
{
	request.job = (struct job){ run, probe_spec_free };
	request.requests = requests;
	return g_memdup2(&request, sizeof(request));
}

static void submit(struct load_requests *requests, void (*run)(struct job *job),
		   struct request request)
{
	worker_pool_submit(requests->workers, job_new(requests, run, request));
}

static void run_download(struct job *job)
{
	struct request *request = (struct request *)job;

	request->requests->downloads_waiting--;
	load_from_server(&request->requests->context, request->module, &request->hint,
			 request->build_id);
}

static void download_later(void *listener, struct module *module, const struct mapping_hint *hint,
			   GBytes *build_id)
{
	struct load_requests *requests = listener;

	if (requests->downloads_waiting >= DOWNLOADS_WAITING_MAX) {
		g_bytes_unref(build_id);
		return;
	}
	requests->downloads_waiting++;
	worker_pool_submit(requests->downloaders,
			   job_new(requests, run_download,
				   (struct request){ .module = module_ref(module),
						     .hint = *hint,
						     .build_id = build_id }));
}

static void load(const struct request *request, struct module *module)
{
	struct load_context context = request->requests->context;

	context.unwind_tables |= request->requests->tables;
	load_module(&context, module, &request->hint);
}

static void run_load(struct job *job)
{
	struct request *request = (struct request *)job;

	load(request, request->module);
}

void requests_load(struct load_requests *requests, struct module *module,
		   const struct mapping_hint *hint)
{
	module->state = MODULE_LOADING;
	submit(requests, run_load, (struct request){ .module = module_ref(module), .hint = *hint });
}

struct worker_pool *requests_start_name_reader(struct load_requests *requests)
{
	requests->context.name_reader = worker_pool_new(1);
	return requests->context.name_reader;
}

void requests_start_tables(struct load_requests *requests)
{
	requests->tables = true;
}

struct module *requests_copy_module(const struct module *module)
{
	struct module *copy = module_new(module->kind, module->path);

	copy->identity = module->identity;
	copy->mapped_at = module->mapped_at;
	return copy;
}

/* Loading a copy of the module leads to the same image, which then gets the table that it lacks. */
static void run_load_table(struct job *job)
{
	struct request *request = (struct request *)job;
	struct module *copy = requests_copy_module(request->module);
	struct image *image = request->module->image;

	load(request, copy);
	module_unref(copy);
	/* If the process has exited, the file may still be reachable through another. */
	if ((!kill(request->hint.tasks[1], 0) || errno != ESRCH) &&
	    image_claim(image, IMAGE_UNWIND_TABLE)) {
		image_publish_no_unwind_table(image);
		announce(request->requests, IMAGE_UNWIND_TABLE);
	}
}

void requests_load_table(struct load_requests *requests, struct module *module,
			 const struct mapping_hint *hint)
{
	submit(requests, run_load_table,
	       (struct request){ .module = module_ref(module), .hint = *hint });
}

static void read_all(struct load_requests *requests, const GArray *pids)
{
	for (size_t i = 0; i < pids->len && !requests->closing; i++) {
		int32_t pid = g_array_index(pids, int32_t, i);

		mailbox_post(requests->collector,
			     proc_reading_take(pid, requests->context.settings->event.memory));
		container_roots_note(requests->context.roots, pid);
	}
}

static void run_read(struct job *job)
{
	struct request *request = (struct request *)job;

	read_all(request->requests, request->pids);
}

void requests_read(struct load_requests *requests, int32_t pid)
{
	GArray *pids = g_array_new(false, false, sizeof(pid));

	g_array_append_val(pids, pid);
	submit(requests, run_read, (struct request){ .pids = pids });
}

static void run_read_many(struct job *job)
{
	struct request *request = (struct request *)job;

	read_all(request->requests, request->pids);
	if (request->all) {
		g_autoptr(GArray) pids = kernel_list_ids(&kernel_linux, "/proc");

		read_all(request->requests, pids);
	}
	request->requests->reading_many = false;
}

void requests_read_many(struct load_requests *requests, GArray *pids, bool all)
{
	requests->reading_many = true;
	submit(requests, run_read_many, (struct request){ .pids = pids, .all = all });
}

static void run_learn_roots(struct job *job)
{
	struct request *request = (struct request *)job;

	for (size_t i = 0; i < request->pids->len; i++)
		container_roots_note(request->requests->context.roots,
				     g_array_index(request->pids, int32_t, i));
}

void requests_learn_roots(struct load_requests *requests, struct tasks *tasks)
{
	GHashTableIter iterator;
	struct process *process;
	GArray *pids;

	if (!tasks->roots_unknown)
		return;
	tasks->roots_unknown = false;
	pids = g_array_new(false, false, sizeof(int32_t));
	g_hash_table_iter_init(&iterator, tasks->processes);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&process)) {
		if (process->root_unknown)
			g_array_append_val(pids, process->pid);
		process->root_unknown = false;
	}
	submit(requests, run_learn_roots, (struct request){ .pids = pids });
}
