/* What the history asks of the loaders for its names, and whether it still waits for any. */
#include "live/history/history.h"
#include "symbols/core/image.h"
#include "symbols/core/srcline_cache.h"

struct source_job {
	struct job job;
	struct image *image;
	struct mailbox *display;
};

static void run(struct job *job)
{
	struct source_job *asked = (struct source_job *)job;

	srcline_cache_run_batch(asked->image->source);
	mailbox_wake(asked->display);
}

static void release(struct job *job)
{
	image_unref(((struct source_job *)job)->image);
	g_free(job);
}

static void request(struct image *image, struct worker_pool *workers, struct mailbox *display)
{
	struct source_job job = { { run, release }, image, display };

	if (image && image->source && srcline_cache_begin_batch(image->source)) {
		image_ref(image);
		worker_pool_submit(workers, g_memdup2(&job, sizeof(job)));
	}
}

void history_request_sources(struct history *history, struct worker_pool *workers,
			     struct mailbox *display)
{
	GHashTableIter iterator;
	struct epoch_symbols *symbols;

	history->workers = workers;
	history->display = display;
	if (!history->symbols.source)
		return;
	g_hash_table_iter_init(&iterator, history->epochs);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&symbols)) {
		epoch_symbols_ask_sources(symbols);
		for (uint32_t i = 0; i < symbols->fill.modules; i++)
			request(symbols->epoch->modules[i]->image, workers, display);
	}
}

/* Modules that no legend has now may come back, so the atlas forgets its frames as well. */
static void outdate_names(struct history *history)
{
	GHashTableIter iterator;
	struct epoch_symbols *symbols;

	g_hash_table_iter_init(&iterator, history->epochs);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&symbols))
		for (uint32_t i = 0; i < symbols->fill.modules; i++)
			symbols->epoch->modules[i]->generation = 0;
	index_map_reset(&history->cache.by_frame);
}

void history_prepare(struct history *history, const struct query *query)
{
	if (history->symbols.source || !query_needs_lines(query))
		return;
	history->symbols.source = true;
	outdate_names(history);
	if (history->display)
		mailbox_wake(history->display);
}

bool history_names_pending(const struct history *history, uint64_t from, uint64_t to)
{
	for (GList *link = history_seek(history, from); link; link = link->next) {
		const struct slice *slice = link->data;

		for (size_t i = 0; slice->end <= to && i < slice->by_epoch->len; i++) {
			const struct epoch_samples *samples = slice_epoch_samples(slice, i);

			if (epoch_symbols_is_pending(history_symbols(history, samples->epoch),
						     &samples->fill))
				return true;
		}
	}
	return false;
}
