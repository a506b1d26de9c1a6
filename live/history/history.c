#include "live/history/history.h"

#include "live/events/event_decoders.h"
#include "symbols/core/image.h"
#include "symbols/core/srcline_cache.h"

/* Fewer steps than this would no longer make a timeline. */
#define STEPS_MIN 4

/*
 * Stacks that rarely repeat take the same room in steps of any length. So that a day of them still
 * fits, the default --history stretches rather than make steps longer than both of these.
 */
#define STRETCH_FACTOR 8
#define USUAL_STEP_MAX (60 * NSEC_PER_SEC)
#define USUAL_STEPS_MIN 1000

/* A program can make up functions without end, so those of dropped epochs go now and then. */
#define QUALIFIERS_SPARE 65536

struct history *history_new(const struct settings *settings)
{
	struct history *history = g_new0(struct history, 1);

	history->settings = settings;
	history->epochs =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)epoch_symbols_free);
	history->open_modules =
		g_hash_table_new_full(NULL, NULL, (GDestroyNotify)module_unref, NULL);
	history->symbols = settings->symbols;
	symbol_cache_init(&history->cache, &history->symbols);
	history->cache.dsos = settings->rows.filter.dsos;
	history->cache.ignore_callees = settings->rows.filter.ignore_callees;
	return history;
}

void history_free(struct history *history)
{
	g_hash_table_unref(history->open_modules);
	g_hash_table_unref(history->epochs);
	symbol_cache_clear(&history->cache);
	g_queue_clear_full(&history->slices, (GDestroyNotify)slice_free);
	g_free(history);
}

struct epoch_symbols *history_symbols(const struct history *history, const struct epoch *epoch)
{
	return g_hash_table_lookup(history->epochs, epoch);
}

static void account_slice(struct history *history, const struct slice *slice)
{
	history->bytes += slice_bytes(slice);
	for (size_t i = 0; i < slice->by_epoch->len; i++) {
		const struct epoch_samples *samples = slice_epoch_samples(slice, i);
		struct epoch_symbols *symbols = history_symbols(history, samples->epoch);

		if (!symbols) {
			symbols = epoch_symbols_new(samples->epoch, &history->cache);
			g_hash_table_insert(history->epochs, samples->epoch, symbols);
		}
		symbols->by_epoch++;
		g_clear_pointer(&symbols->subtotal, g_free);
		history->bytes -= epoch_symbols_bytes(symbols);
		epoch_symbols_extend(symbols, &samples->fill);
		history->bytes += epoch_symbols_bytes(symbols);
	}
}

static void unaccount_slice(struct history *history, const struct slice *slice)
{
	history->bytes -= slice_bytes(slice);
	for (size_t i = 0; i < slice->by_epoch->len; i++) {
		const struct epoch *epoch = slice_epoch_samples(slice, i)->epoch;
		struct epoch_symbols *symbols = history_symbols(history, epoch);

		g_clear_pointer(&symbols->subtotal, g_free);
		if (--symbols->by_epoch)
			continue;
		history->bytes -= epoch_symbols_bytes(symbols);
		g_hash_table_remove(history->epochs, epoch);
	}
}

static void drop_oldest(struct history *history)
{
	struct slice *slice = g_queue_pop_head(&history->slices);

	history->shortened = true;
	if (slice->log)
		history->untraced += slice_count_untraced(slice);
	unaccount_slice(history, slice);
	slice_free(slice);
}

/* The symbols of programs that no longer run, which only older epochs keep in memory. */
static uint64_t pinned_bytes(const struct history *history)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	const struct epoch_symbols *previous = NULL;
	unsigned int epochs = 0;
	uint64_t bytes = 0;

	for (GList *link = history->slices.tail; link; link = link->prev) {
		const struct slice *slice = link->data;

		for (size_t i = slice->by_epoch->len; i--;) {
			const struct epoch *epoch = slice_epoch_samples(slice, i)->epoch;

			if (previous && previous->epoch == epoch)
				continue;
			previous = history_symbols(history, epoch);
			/* The newest epoch may have only just begun. */
			bytes += epoch_symbols_count_images(previous, seen) * (++epochs > 2);
		}
	}
	return bytes;
}

/* The newest slice's epochs stay whatever is dropped, so they do not count. */
static bool exceeds(const struct history *history, uint64_t allowed)
{
	const struct slice *newest = history->slices.tail->data;

	for (size_t i = 0; i < newest->by_epoch->len; i++)
		allowed += epoch_symbols_bytes(
			history_symbols(history, slice_epoch_samples(newest, i)->epoch));
	return history->bytes > allowed;
}

static bool is_too_large(const struct history *history)
{
	const struct time_settings *time = &history->settings->time;
	const bool stretches = history->resolution && time->history_stretches;

	return exceeds(history, time->history_size * (stretches ? STRETCH_FACTOR : 1));
}

static uint64_t step_of(const struct history *history, const GList *link)
{
	return (((const struct slice *)link->data)->end - 1 - history->origin) /
	       history->resolution;
}

/* Sums up the slices of the link's step, and returns the link before them. */
static GList *join_step(struct history *history, GList *link)
{
	const uint64_t step = step_of(history, link);
	GList *first = link, *end = link->next;
	struct slice *sum;

	while (first->prev && step_of(history, first->prev) == step)
		first = first->prev;
	while (end && step_of(history, end) == step)
		end = end->next;
	if (first->next == end)
		return first->prev;
	sum = slice_sum(first, end);
	account_slice(history, sum);
	g_queue_insert_before(&history->slices, first, sum);
	first = first->prev;
	while (first->next != end) {
		unaccount_slice(history, first->next->data);
		slice_free(first->next->data);
		g_queue_delete_link(&history->slices, first->next);
	}
	return first->prev;
}

static GList *last_added(const struct history *history)
{
	return history->newest_first ? history->slices.head : history->slices.tail;
}

static void coarsen(struct history *history)
{
	/* Each is a multiple of the one before. */
	static const unsigned int resolutions[] = { 2,	 10,   30,   60,    120,
						    600, 1800, 3600, 21600, 86400 };
	const uint64_t size = history->settings->time.history_size;
	GList *added = last_added(history);
	GList *beside = history->newest_first ? added->next : added->prev;
	uint64_t held = ((struct slice *)history->slices.tail->data)->end -
			((struct slice *)history->slices.head->data)->start;

	if (history->resolution <= NSEC_PER_SEC && !exceeds(history, size))
		return;
	if (beside && step_of(history, beside) != step_of(history, added))
		join_step(history, beside);
	if (is_too_large(history))
		join_step(history, added);
	for (size_t i = 0; i < G_N_ELEMENTS(resolutions) && exceeds(history, size); i++) {
		const uint64_t step = resolutions[i] * NSEC_PER_SEC;

		if (step <= history->resolution || step > held / STEPS_MIN ||
		    (step > MAX(USUAL_STEP_MAX, held / USUAL_STEPS_MIN) && !is_too_large(history)))
			continue;
		history->resolution = step;
		for (GList *link = history->slices.tail; link;)
			link = join_step(history, link);
	}
}

void history_finish(struct history *history)
{
	if (history->resolution > NSEC_PER_SEC)
		join_step(history, last_added(history));
}

static bool oldest_ends_by(const struct history *history, uint64_t time)
{
	return history->slices.length > 1 &&
	       ((const struct slice *)history->slices.head->data)->end <= time;
}

/* It drops only slices that end by `limit`. */
static void shorten(struct history *history, bool new_epoch, uint64_t limit)
{
	while (oldest_ends_by(history, limit) && is_too_large(history))
		drop_oldest(history);
	/* A history in steps is of stored profiles, which bring their names and pin no symbols. */
	if (history->resolution)
		return;
	while (new_epoch && oldest_ends_by(history, limit) &&
	       history->bytes + pinned_bytes(history) > history->settings->time.history_size) {
		unsigned int epochs = g_hash_table_size(history->epochs);

		if (epochs <= 2)
			break;
		while (g_hash_table_size(history->epochs) == epochs &&
		       oldest_ends_by(history, limit))
			drop_oldest(history);
	}
}

/* A report still has to cover these slices, so it will show their samples as lost. */
static void drop_oldest_samples(struct history *history)
{
	for (GList *link = history->slices.head; link->next && is_too_large(history);
	     link = link->next) {
		unaccount_slice(history, link->data);
		slice_drop_samples(link->data);
		account_slice(history, link->data);
	}
}

static void sweep_locations(struct history *history)
{
	GHashTableIter iterator;
	void *symbols;

	g_hash_table_iter_init(&iterator, history->epochs);
	while (g_hash_table_iter_next(&iterator, NULL, &symbols))
		epoch_symbols_mark_locations(symbols);
	symbol_cache_sweep(&history->cache);
}

void history_add(struct history *history, struct slice *slice)
{
	unsigned int epochs = g_hash_table_size(history->epochs);
	bool new_epoch;

	if (history->newest_first && history->shortened) {
		slice_free(slice);
		return;
	}
	(history->newest_first ? g_queue_push_head : g_queue_push_tail)(&history->slices, slice);
	account_slice(history, slice);
	if (slice->log)
		slice_sort_log(slice);
	if (history->resolution)
		coarsen(history);
	new_epoch = g_hash_table_size(history->epochs) > epochs;
	if (!history->settings->output.batch || (slice->log && !history->settings->input)) {
		shorten(history, new_epoch, UINT64_MAX);
	} else if (!history->settings->input) {
		shorten(history, new_epoch, history->spare_until);
		drop_oldest_samples(history);
	}
	if (symbol_cache_sweep_is_due(&history->cache))
		sweep_locations(history);
}

void history_add_task_stats(struct history *history, struct task_stats_batch *batch)
{
	GList *link = history_seek(history, batch->start);
	struct slice *slice = link ? link->data : NULL;

	if (!slice || slice->start > batch->start || slice->task_stats) {
		task_stats_batch_free(batch);
		return;
	}
	slice->task_stats = batch;
	history->bytes += task_stats_batch_bytes(batch);
	if (!history->settings->output.batch)
		shorten(history, false, UINT64_MAX);
}

void history_forget(struct history *history, uint64_t time)
{
	while (oldest_ends_by(history, time))
		drop_oldest(history);
}

struct event_counts history_read_counts(const struct history *history, const struct slice *slice,
					unsigned int event)
{
	struct event_parts parts = event_decoders_parts(history->decoders, event);
	struct event_counts counts = slice_read_counts(slice, parts.first), more;

	if (parts.second == parts.first)
		return counts;
	more = slice_read_counts(slice, parts.second);
	event_counts_add(&counts, &more);
	/* Both parts of the sum include these. */
	counts.lost -= slice->unattributed.lost;
	counts.throttled -= slice->unattributed.throttled;
	return counts;
}

GList *history_seek(const struct history *history, uint64_t time)
{
	GList *oldest = history->slices.head, *first = NULL;

	/* Reports ask for the oldest, and may be far behind. The screen asks for the newest. */
	if (oldest && ((struct slice *)oldest->data)->end > time)
		return oldest;
	for (GList *link = history->slices.tail; link && ((struct slice *)link->data)->end > time;
	     link = link->prev)
		first = link;
	return first;
}

uint64_t history_reach(const struct history *history, uint64_t from, uint64_t to, uint64_t bytes)
{
	uint64_t cost = 0;

	for (GList *link = history_seek(history, from); link; link = link->next) {
		const struct slice *slice = link->data;

		cost += slice_cost(slice);
		if (slice->end >= to || cost >= bytes)
			return MIN(slice->end, to);
	}
	return to;
}

static void add_losses(struct event_counts *sum, const struct event_counts *counts)
{
	sum->lost += counts->lost;
	sum->throttled += counts->throttled;
}

struct event_counts history_count_losses(const struct history *history, uint64_t from, uint64_t to,
					 uint16_t event)
{
	struct event_counts sum = {};

	for (GList *link = history_seek(history, from); link; link = link->next) {
		struct slice *slice = link->data;

		if (slice->end > to)
			break;
		if (event == EVENT_ANY)
			add_losses(&sum, &slice->unattributed);
		for (size_t i = 0; i < slice->events->len; i++)
			if (event == EVENT_ANY || event == i)
				add_losses(&sum, slice_counts(slice, i));
	}
	return sum;
}

struct source_job {
	struct job job;
	struct image *image;
	struct mailbox *display;
};

static void run_source_job(struct job *job)
{
	struct source_job *asked = (struct source_job *)job;

	srcline_cache_run_batch(asked->image->srclines);
	mailbox_wake(asked->display);
}

static void free_source_job(struct job *job)
{
	image_unref(((struct source_job *)job)->image);
	g_free(job);
}

static void request_lines(struct image *image, struct worker_pool *workers, struct mailbox *display)
{
	struct source_job job = { { run_source_job, free_source_job }, image, display };

	if (image && image->srclines && srcline_cache_begin_batch(image->srclines)) {
		image_ref(image);
		worker_pool_submit(workers, g_memdup2(&job, sizeof(job)));
	}
}

static bool holds_file(const struct module *module)
{
	const struct image *image = module->image;

	return module->kind != MODULE_KERNEL && image && image->srclines &&
	       srcline_cache_holds_file(image->srclines);
}

/* An open file would keep a deleted binary on its disk, and a stopped container's mounts busy. */
static void close_unmapped(struct history *history)
{
	const struct slice *newest = history->slices.tail->data;
	g_autoptr(GHashTable) mapped = g_hash_table_new(NULL, NULL);
	GHashTableIter iterator;
	struct module *module;

	g_hash_table_iter_init(&iterator, history->open_modules);
	while (g_hash_table_iter_next(&iterator, (void **)&module, NULL))
		if (module->mappings)
			g_hash_table_add(mapped, module->image);
	g_hash_table_iter_init(&iterator, history->open_modules);
	while (g_hash_table_iter_next(&iterator, (void **)&module, NULL)) {
		struct image *image = module->image;

		srcline_cache_note_mapped(image->srclines, g_hash_table_contains(mapped, image),
					  newest->end);
		request_lines(image, history->workers, history->display);
		if (!holds_file(module))
			g_hash_table_iter_remove(&iterator);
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
		for (uint32_t i = 0; i < symbols->fill.modules; i++) {
			struct module *module = symbols->epoch->modules[i];

			request_lines(module->image, workers, display);
			if (!history->settings->input && holds_file(module))
				g_hash_table_add(history->open_modules, module_ref(module));
		}
	}
	if (history->slices.length)
		close_unmapped(history);
}

/* A module that no epoch has now may come back, so the cache forgets its frames as well. */
static void outdate_names(struct history *history)
{
	GHashTableIter iterator;
	struct epoch_symbols *symbols;

	g_hash_table_iter_init(&iterator, history->epochs);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&symbols))
		for (uint32_t i = 0; i < symbols->fill.modules; i++)
			symbols->epoch->modules[i]->generation = 0;
	symbol_cache_forget_frames(&history->cache);
}

void history_need_lines(struct history *history)
{
	if (history->symbols.source)
		return;
	history->symbols.source = true;
	outdate_names(history);
	if (history->display)
		mailbox_wake(history->display);
}

struct qualifiers *history_qualify_names(struct history *history)
{
	struct qualifiers *qualifiers = &history->cache.qualifiers;
	bool afresh = qualifiers_count(qualifiers) > history->qualifiers_limit + QUALIFIERS_SPARE;
	GHashTableIter iterator;
	struct epoch_symbols *symbols;

	if (afresh)
		qualifiers_reset(qualifiers);
	g_hash_table_iter_init(&iterator, history->epochs);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&symbols)) {
		for (uint32_t i = afresh ? 0 : symbols->frames_declared; i < symbols->fill.frames;
		     i++)
			symbol_cache_declare(&history->cache, &symbols->epoch->frames[i]);
		symbols->frames_declared = symbols->fill.frames;
	}
	if (afresh)
		history->qualifiers_limit = qualifiers_count(qualifiers) / 2 * 3;
	return qualifiers;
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
