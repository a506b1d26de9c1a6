#include "live/collect/requests.h"

struct request {
	struct job job;
	struct requests *requests;
	struct module *module;
	struct sighting sighting;
	GArray *pids;
	bool all;
};

static void announce(void *listener, enum image_part part)
{
	struct requests *requests = listener;

	mailbox_ring(part == IMAGE_UNWIND_TABLE ? requests->collector : requests->display);
}

struct requests *requests_new(const struct settings *settings, unsigned int threads,
			      struct mailbox *collector, struct mailbox *display)
{
	struct requests *requests = g_new0(struct requests, 1);

	requests->loaders = loaders_new(threads);
	requests->context =
		(struct load_context){ settings, image_store_new(), announce, requests };
	requests->collector = collector;
	requests->display = display;
	return requests;
}

bool requests_destroy(struct requests *requests)
{
	requests->closing = true;
	if (!loaders_destroy(requests->loaders))
		return false;
	image_store_free(requests->context.images);
	g_free(requests);
	return true;
}

static void request_free(struct job *job)
{
	struct request *request = (struct request *)job;

	module_unref(request->module);
	if (request->pids)
		g_array_unref(request->pids);
	g_free(request);
}

static void submit(struct requests *requests, void (*run)(struct job *job), struct request request)
{
	request.job = (struct job){ run, request_free };
	request.requests = requests;
	loaders_submit(requests->loaders, g_memdup2(&request, sizeof(request)));
}

static void run_load(struct job *job)
{
	struct request *request = (struct request *)job;

	load_module(&request->requests->context, request->module, &request->sighting);
}

void requests_load(struct requests *requests, struct module *module,
		   const struct sighting *sighting)
{
	module->state = MODULE_LOADING;
	submit(requests, run_load,
	       (struct request){ .module = module_ref(module), .sighting = *sighting });
}

static void read_all(struct requests *requests, const GArray *pids)
{
	for (size_t i = 0; i < pids->len && !requests->closing; i++)
		mailbox_post(requests->collector,
			     proc_reading_take(g_array_index(pids, int32_t, i)));
}

static void run_read(struct job *job)
{
	struct request *request = (struct request *)job;

	read_all(request->requests, request->pids);
}

void requests_read(struct requests *requests, int32_t pid)
{
	GArray *pids = g_array_new(false, false, sizeof(pid));

	g_array_append_val(pids, pid);
	submit(requests, run_read, (struct request){ .pids = pids });
}

static void run_sweep(struct job *job)
{
	struct request *request = (struct request *)job;

	read_all(request->requests, request->pids);
	if (request->all) {
		g_autoptr(GArray) pids = proc_list("/proc");

		read_all(request->requests, pids);
	}
	request->requests->sweeping = false;
}

void requests_sweep(struct requests *requests, GArray *pids, bool all)
{
	requests->sweeping = true;
	submit(requests, run_sweep, (struct request){ .pids = pids, .all = all });
}
