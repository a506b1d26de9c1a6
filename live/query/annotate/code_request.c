#include "live/query/annotate/code_request.h"

#include "symbols/load/load_module.h"

struct request_job {
	struct job job;
	const struct settings *settings;
	struct mailbox *display;
	GPtrArray *requests;
};

static void request_clear(void *pointer)
{
	struct code_request *request = pointer;

	function_source_free(request->source);
	g_clear_error(&request->error);
	disassembly_free(request->disassembly);
	g_array_unref(request->pids);
	module_unref(request->range.module);
}

static void request_unref(void *request)
{
	g_atomic_rc_box_release_full(request, request_clear);
}

void code_request_abandon(struct code_request *request)
{
	request->abandoned = true;
	request_unref(request);
}

static void job_free(struct job *job)
{
	g_ptr_array_unref(((struct request_job *)job)->requests);
	g_free(job);
}

static struct job *job_new(const struct history *history, void (*run)(struct job *job),
			   struct code_request *const *requests, size_t count)
{
	struct request_job job = { { run, job_free },
				   history->settings,
				   history->display,
				   g_ptr_array_new_with_free_func(request_unref) };

	for (size_t i = 0; i < count; i++)
		g_ptr_array_add(job.requests, g_atomic_rc_box_acquire(requests[i]));
	return g_memdup2(&job, sizeof(job));
}

/* Containers' roots are looked for only if a file is not found without them. */
static struct load_context context_make(const struct settings *settings)
{
	return (struct load_context){ .settings = settings,
				      .roots = settings->input ? NULL : container_roots_new() };
}

static void read_code(struct job *job)
{
	struct request_job *asked = (struct request_job *)job;
	struct code_request *request = asked->requests->pdata[0];
	struct load_context context;

	if (request->abandoned)
		return;
	if (request->range.script) {
		request->source = function_source_read_script(asked->settings, &request->range,
							      request->pids);
		request->stage = REQUEST_HAS_LINES;
		mailbox_wake(asked->display);
		return;
	}
	context = context_make(asked->settings);
	request->disassembly =
		disassembly_read(&context, &request->range, request->pids, &request->error);
	request->stage = REQUEST_HAS_CODE;
	mailbox_wake(asked->display);
	g_clear_pointer(&context.roots, container_roots_free);
}

static void read_lines(struct job *job)
{
	struct request_job *asked = (struct request_job *)job;
	struct load_context context = context_make(asked->settings);
	struct function_source_cache cache = {};

	for (size_t i = 0; i < asked->requests->len; i++) {
		struct code_request *request = asked->requests->pdata[i];

		if (request->abandoned)
			continue;
		request->source =
			function_source_read(&context, &cache, request->disassembly, request->pids);
		request->stage = REQUEST_HAS_LINES;
		mailbox_wake(asked->display);
	}
	function_source_cache_clear(&cache);
	g_clear_pointer(&context.roots, container_roots_free);
}

struct code_request *code_request_begin(const struct history *history,
					const struct code_range *range, const GArray *pids)
{
	struct code_request *request = g_atomic_rc_box_new0(struct code_request);
	struct job *job;

	request->range = *range;
	module_ref(range->module);
	request->pids = g_array_copy((GArray *)pids);
	job = job_new(history, read_code, &request, 1);
	if (history->workers) {
		worker_pool_submit(history->workers, job);
		return request;
	}
	/* An input that brings its names has no workers, and at most a script to read. */
	job->run(job);
	job->free(job);
	return request;
}

void code_request_ask_lines(const struct history *history, const GPtrArray *requests)
{
	worker_pool_submit_large(history->workers,
				 job_new(history, read_lines,
					 (struct code_request *const *)requests->pdata,
					 requests->len));
}
