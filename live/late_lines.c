#include "live/late_lines.h"

#include "live/track/requests.h"
#include "symbols/core/symbolize.h"

#define READER_THREADS 2

struct late_lines {
	struct settings settings; /* the run's, but with source lines */
	struct load_context context;
	struct mailbox *display;
	struct loaders *readers;
	struct loaders *downloaders;
	GHashTable *asked; /* the images of the history that have been taken care of */
	atomic_uint reading;
	atomic_bool arrived; /* a table, since the last request */
};

/* A copy of the module is loaded into an image of its own, which then gives up its source. */
struct reading {
	struct job job;
	struct late_lines *lines;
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
	struct srcline_cache *source = read ? atomic_exchange(&read->source, NULL) : NULL;

	if (source) {
		image_publish_srclines(reading->image, source);
		reading->lines->arrived = true;
	} else if (read) {
		reading->image->line_status = read->line_status;
	}
}

static void run_download(struct job *job)
{
	struct reading *reading = (struct reading *)job;

	load_from_server(&reading->lines->context, reading->copy, &reading->hint,
			 reading->build_id);
	pass_on(reading);
	mailbox_ring(reading->lines->display);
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
	*reading = (struct reading){ .job = reading->job, .lines = reading->lines };
	loaders_submit(reading->lines->downloaders, &next->job);
}

static void run_read(struct job *job)
{
	struct reading *reading = (struct reading *)job;
	struct late_lines *lines = reading->lines;
	struct load_context context = lines->context;

	context.images = image_store_new();
	context.listener = reading;
	load_module(&context, reading->copy, &reading->hint);
	image_store_free(context.images);
	pass_on(reading);
	if (reading->build_id)
		download(reading);
	lines->reading--;
	mailbox_ring(lines->display);
}

static void keep_quiet(void *listener G_GNUC_UNUSED, enum image_part part G_GNUC_UNUSED)
{
}

static GHashTable *image_set_new(void)
{
	return g_hash_table_new_full(NULL, NULL, (GDestroyNotify)image_unref, NULL);
}

struct late_lines *late_lines_new(const struct load_context *context, struct mailbox *display)
{
	struct late_lines *lines = g_new(struct late_lines, 1);

	*lines = (struct late_lines){
		.settings = *context->settings,
		.context = { .settings = &lines->settings,
			     .announce = keep_quiet,
			     .roots = context->roots,
			     .server = context->server,
			     .download_later = note_download, },
		.display = display,
		.readers = loaders_new_with_stand_ins(READER_THREADS, LOADERS_STAND_INS),
		.downloaders = loaders_new(1),
		.asked = image_set_new(),
	};
	lines->settings.symbols.source = true;
	lines->settings.stacks.enabled = false;
	return lines;
}

bool late_lines_destroy(struct late_lines *lines)
{
	/* Readers give work to the downloader, so they end first. */
	if (!loaders_destroy(lines->readers) || !loaders_destroy(lines->downloaders))
		return false;
	g_hash_table_unref(lines->asked);
	g_free(lines);
	return true;
}

static void submit(struct late_lines *lines, const struct module *module)
{
	struct reading reading = {
		.job = { run_read, reading_free },
		.lines = lines,
		.image = image_ref(module->image),
		.copy = requests_copy_module(module),
		.hint = module->hint,
	};

	lines->reading++;
	loaders_submit(lines->readers, g_memdup2(&reading, sizeof(reading)));
}

static void request(struct late_lines *lines, const struct module *module, GHashTable *before)
{
	struct image *image = module->image;

	if (!image || module->symbolizer || module->kind == MODULE_KERNEL ||
	    symbolize_is_loading(module) || g_hash_table_contains(lines->asked, image))
		return;
	g_hash_table_add(lines->asked, image_ref(image));
	if (!image->source && !g_hash_table_contains(before, image))
		submit(lines, module);
}

void late_lines_request(struct late_lines *lines, struct history *history)
{
	g_autoptr(GHashTable) before = lines->asked;
	bool arrived = atomic_exchange(&lines->arrived, false);
	GHashTableIter iterator;
	struct epoch_symbols *symbols;

	lines->asked = image_set_new();
	g_hash_table_iter_init(&iterator, history->epochs);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&symbols)) {
		/* Nobody heard the questions that came before their table. */
		if (arrived)
			symbols->frames_asked = 0;
		for (uint32_t i = 0; i < symbols->fill.modules; i++)
			request(lines, symbols->epoch->modules[i], before);
	}
}

bool late_lines_pending(const struct late_lines *lines)
{
	return lines->reading || lines->arrived;
}
