#include "live/history/line_table_loader.h"

#include "live/track/load_requests.h"
#include "symbols/core/symbolize.h"

#define READER_THREADS 2

struct line_loader {
	struct load_context context;
	struct mailbox *display;
	struct worker_pool *readers;
	struct worker_pool *downloaders;
	GHashTable *asked; /* the images of the history that need no further request */
	atomic_uint reading;
	atomic_bool arrived; /* a table has arrived since the last request */
};

/* A copy of the module is loaded into a new image, whose line table then moves to the real one. */
struct reading {
	struct job job;
	struct line_loader *loader;
	struct image *image;
	struct module *copy;
	struct mapping_hint hint;
	GBytes *build_id;
};

static void reading_free(struct job *job)
{
	struct reading *reading = (struct reading *)job;

	image_unref(reading->image);
	module_unref(reading->copy);
	g_bytes_unref(reading->build_id);
	g_free(reading);
}

static void pass_on(const struct reading *reading)
{
	struct image *read = reading->copy->image;
	struct srcline_cache *source = read ? atomic_exchange(&read->srclines, NULL) : NULL;

	if (source) {
		image_publish_srclines(reading->image, source);
		reading->loader->arrived = true;
	} else if (read) {
		reading->image->line_status = read->line_status;
	}
}

static void run_download(struct job *job)
{
	struct reading *reading = (struct reading *)job;

	load_from_server(&reading->loader->context, reading->copy, &reading->hint,
			 reading->build_id);
	pass_on(reading);
	mailbox_wake(reading->loader->display);
}

static void note_download(void *listener, struct module *module G_GNUC_UNUSED,
			  const struct mapping_hint *hint G_GNUC_UNUSED, GBytes *build_id)
{
	((struct reading *)listener)->build_id = build_id;
}

static void download(struct reading *reading)
{
	struct reading *next = g_memdup2(reading, sizeof(*reading));

	next->job.run = run_download;
	*reading = (struct reading){ .job = reading->job, .loader = reading->loader };
	worker_pool_submit(reading->loader->downloaders, &next->job);
}

static void run_read(struct job *job)
{
	struct reading *reading = (struct reading *)job;
	struct line_loader *loader = reading->loader;
	struct load_context context = loader->context;

	context.images = image_store_new();
	context.listener = reading;
	load_module(&context, reading->copy, &reading->hint);
	image_store_free(context.images);
	pass_on(reading);
	if (reading->build_id)
		download(reading);
	loader->reading--;
	mailbox_wake(loader->display);
}

static void keep_quiet(void *listener G_GNUC_UNUSED, enum image_part part G_GNUC_UNUSED)
{
}

static GHashTable *image_set_new(void)
{
	return g_hash_table_new_full(NULL, NULL, (GDestroyNotify)image_unref, NULL);
}

struct line_loader *line_loader_new(const struct load_context *context, struct mailbox *display)
{
	struct line_loader *loader = g_new(struct line_loader, 1);

	*loader = (struct line_loader){
		.context = { .settings = context->settings,
			     .line_tables = true,
			     .lines_alone = true,
			     .announce = keep_quiet,
			     .roots = context->roots,
			     .server = context->server,
			     .download_later = note_download },
		.display = display,
		.readers = worker_pool_new_with_extra(READER_THREADS, WORKER_POOL_EXTRA_THREADS),
		.downloaders = worker_pool_new(1),
		.asked = image_set_new(),
	};
	return loader;
}

bool line_loader_destroy(struct line_loader *loader)
{
	/* Readers give work to the downloader, so they end first. */
	if (!worker_pool_destroy(loader->readers) || !worker_pool_destroy(loader->downloaders))
		return false;
	g_hash_table_unref(loader->asked);
	g_free(loader);
	return true;
}

static void submit(struct line_loader *loader, const struct module *module)
{
	struct reading reading = {
		.job = { run_read, reading_free },
		.loader = loader,
		.image = image_ref(module->image),
		.copy = requests_copy_module(module),
		.hint = module->hint,
	};

	loader->reading++;
	worker_pool_submit(loader->readers, g_memdup2(&reading, sizeof(reading)));
}

static void request(struct line_loader *loader, const struct module *module, GHashTable *before)
{
	struct image *image = module->image;

	if (!image || module->symbolizer || module->kind == MODULE_KERNEL ||
	    symbolize_is_loading(module) || g_hash_table_contains(loader->asked, image))
		return;
	g_hash_table_add(loader->asked, image_ref(image));
	if (!image->srclines && !g_hash_table_contains(before, image))
		submit(loader, module);
}

void line_loader_request(struct line_loader *loader, struct history *history)
{
	g_autoptr(GHashTable) before = loader->asked;
	bool arrived = atomic_exchange(&loader->arrived, false);
	GHashTableIter iterator;
	struct epoch_symbols *symbols;

	loader->asked = image_set_new();
	g_hash_table_iter_init(&iterator, history->epochs);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&symbols)) {
		/* Lookups that came before their table went unanswered, so repeat them. */
		if (arrived)
			symbols->frames_asked = 0;
		for (uint32_t i = 0; i < symbols->fill.modules; i++)
			request(loader, symbols->epoch->modules[i], before);
	}
}

bool line_loader_pending(const struct line_loader *loader)
{
	return loader->reading || loader->arrived;
}
