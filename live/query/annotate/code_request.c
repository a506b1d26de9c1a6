#include "live/query/annotate/code_request.h"

#include "symbols/load/load_module.h"

#define RECENT_REQUESTS_MAX 64

struct code_cache {
	GPtrArray *recent; /* display thread only; the newest first */
	/* A worker takes it out while it uses it. */
	struct function_source_cache *_Atomic dwarf;
};

struct request_job {
	struct job job;
	const struct settings *settings;
	struct mailbox *display;
	GPtrArray *requests;
	struct code_cache *cache;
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

struct code_cache *code_cache_new(void)
{
	struct code_cache *cache = g_atomic_rc_box_new0(struct code_cache);

	cache->recent = g_ptr_array_new_with_free_func(request_unref);
	return cache;
}

static void cache_clear(void *pointer)
{
	struct code_cache *cache = pointer;

	g_ptr_array_unref(cache->recent);
	function_source_cache_free(cache->dwarf);
}

void code_cache_unref(struct code_cache *cache)
{
	if (cache)
		g_atomic_rc_box_release_full(cache, cache_clear);
}

/* Whatever was missing may be there by now, as after installing a debug package or the sources. */
static bool is_complete(const struct code_request *request)
{
	if (request->stage != REQUEST_HAS_LINES || request->source->reason != LINE_FOUND)
		return false;
	for (size_t fault = SOURCE_MISSING; fault < SOURCE_FAULT_COUNT; fault++)
		if (request->source->faults[fault].files)
			return false;
	return true;
}

static struct code_request *cache_find(const struct code_cache *cache,
				       const struct code_range *range)
{
	for (size_t i = 0; i < cache->recent->len; i++) {
		struct code_request *request = cache->recent->pdata[i];

		if (machine_code_is_same(&request->range, range) && is_complete(request))
			return g_atomic_rc_box_acquire(request);
	}
	return NULL;
}

static void cache_add(struct code_cache *cache, struct code_request *request)
{
	uint64_t bytes = 0;
	size_t kept = 0;

	g_ptr_array_insert(cache->recent, 0, g_atomic_rc_box_acquire(request));
	while (kept < MIN(cache->recent->len, RECENT_REQUESTS_MAX) &&
	       bytes < MACHINE_CODE_BYTES_MAX)
		bytes += ((struct code_request *)cache->recent->pdata[kept++])->range.size;
	g_ptr_array_set_size(cache->recent, (int)kept);
}

static void job_free(struct job *job)
{
	code_cache_unref(((struct request_job *)job)->cache);
	g_ptr_array_unref(((struct request_job *)job)->requests);
	g_free(job);
}

static struct job *job_new(const struct history *history, struct code_cache *cache,
			   void (*run)(struct job *job), struct code_request *const *requests,
			   size_t count)
{
	struct request_job job = { { run, job_free },
				   history->settings,
				   history->display,
				   g_ptr_array_new_with_free_func(request_unref),
				   cache ? g_atomic_rc_box_acquire(cache) : NULL };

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
	struct function_source_cache *dwarf =
		asked->cache ? atomic_exchange(&asked->cache->dwarf, NULL) : NULL;

	for (size_t i = 0; i < asked->requests->len; i++) {
		struct code_request *request = asked->requests->pdata[i];

		if (request->abandoned)
			continue;
		request->source =
			function_source_read(&context, &dwarf, request->disassembly, request->pids);
		request->stage = REQUEST_HAS_LINES;
		mailbox_wake(asked->display);
	}
	if (asked->cache && (asked->settings->input || !function_source_cache_holds_file(dwarf)))
		dwarf = atomic_exchange(&asked->cache->dwarf, dwarf);
	function_source_cache_free(dwarf);
	g_clear_pointer(&context.roots, container_roots_free);
}

struct code_request *code_request_begin(const struct history *history, struct code_cache *cache,
					const struct code_range *range, const GArray *pids)
{
	/* Code that is not in a file may change. */
	bool is_cached = cache && range->module->kind == MODULE_FILE;
	struct code_request *request = is_cached ? cache_find(cache, range) : NULL;
	struct job *job;

	if (request)
		return request;
	request = g_atomic_rc_box_new0(struct code_request);
	request->range = *range;
	module_ref(range->module);
	request->pids = g_array_copy((GArray *)pids);
	if (is_cached)
		cache_add(cache, request);
	job = job_new(history, NULL, read_code, &request, 1);
	if (history->workers) {
		worker_pool_submit(history->workers, job);
		return request;
	}
	/* An input that brings its names has no workers, and at most a script to read. */
	job->run(job);
	job->free(job);
	return request;
}

void code_request_ask_lines(const struct history *history, struct code_cache *cache,
			    const GPtrArray *requests)
{
	worker_pool_submit_large(history->workers,
				 job_new(history, cache, read_lines,
					 (struct code_request *const *)requests->pdata,
					 requests->len));
}
