#include "symbols/core/srcline_cache.h"

#include <stdatomic.h>

#include "config/base/clock.h"
#include "config/base/compare.h"
#include "config/base/progress.h"
#include "symbols/core/name_qualifier.h"

/* Results are kept in two generations of this size; the older one is dropped whole. */
#define GENERATION_SIZE (1 << 16)

/* Closing a file costs memory, which is in vain if the run ends or the program starts again. */
#define UNMAPPED_KEPT (2 * NSEC_PER_SEC)

struct lookup {
	uint64_t address;
	GArray *frames;
};

struct srcline_cache {
	struct srcline_reader reader;
	GHashTable *results; /* frames by address; NULL while the lookup is pending */
	GHashTable *old_results;
	GHashTable *declarations; /* by name, the distinct functions seen so far */
	GArray *wanted;
	GArray *batch; /* the worker owns it until `batch_done` */
	bool batch_begun;
	bool batch_detaches;
	atomic_bool batch_done;
	unsigned int batches;
	bool holds_file;
	bool detach_wanted;
	uint64_t unmapped_at; /* or 0 */
};

static void frames_free(void *frames)
{
	if (frames)
		g_array_unref(frames);
}

static GHashTable *results_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, frames_free);
}

struct srcline_cache *srcline_cache_new(const struct srcline_reader *reader)
{
	struct srcline_cache *cache = g_new0(struct srcline_cache, 1);

	cache->reader = *reader;
	cache->holds_file = reader->detach;
	cache->results = results_new();
	cache->old_results = results_new();
	cache->declarations = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
						    (GDestroyNotify)g_ptr_array_unref);
	cache->wanted = g_array_new(false, false, sizeof(struct lookup));
	cache->batch = g_array_new(false, false, sizeof(struct lookup));
	return cache;
}

void srcline_cache_free(struct srcline_cache *cache)
{
	if (!cache)
		return;
	srcline_cache_refresh(cache);
	g_array_unref(cache->batch);
	g_array_unref(cache->wanted);
	g_hash_table_unref(cache->declarations);
	g_hash_table_unref(cache->old_results);
	g_hash_table_unref(cache->results);
	cache->reader.free(cache->reader.index);
	g_free(cache);
}

uint64_t srcline_cache_bytes(const struct srcline_cache *cache)
{
	return cache->reader.bytes;
}

const GArray *srcline_cache_find(struct srcline_cache *cache, uint64_t address)
{
	void *key = GSIZE_TO_POINTER(address), *frames;

	if (g_hash_table_lookup_extended(cache->results, key, NULL, &frames))
		return frames;
	if (!g_hash_table_steal_extended(cache->old_results, key, NULL, &frames)) {
		struct lookup lookup = { address, NULL };

		g_array_append_val(cache->wanted, lookup);
	}
	if (g_hash_table_size(cache->results) >= GENERATION_SIZE) {
		g_hash_table_unref(cache->old_results);
		cache->old_results = cache->results;
		cache->results = results_new();
	}
	g_hash_table_insert(cache->results, key, frames);
	return frames;
}

static gboolean is_same_function(const void *left, const void *right)
{
	const struct declaration *a = left, *b = right;

	return (a->external && b->external) || !strcmp(a->identity, b->identity);
}

static void note_declaration(struct srcline_cache *cache, const struct declaration *declaration)
{
	GPtrArray *met;

	if (!declaration)
		return;
	met = g_hash_table_lookup(cache->declarations, declaration->name);
	if (!met) {
		met = g_ptr_array_new();
		g_hash_table_insert(cache->declarations, (char *)declaration->name, met);
	}
	if (!g_ptr_array_find_with_equal_func(met, declaration, is_same_function, NULL))
		g_ptr_array_add(met, (void *)declaration);
}

char *srcline_cache_qualifier(const struct srcline_cache *cache,
			      const struct declaration *declaration)
{
	GPtrArray *met = g_hash_table_lookup(cache->declarations, declaration->name);
	g_autoptr(GPtrArray) paths = NULL;
	unsigned int own;

	if (!met || met->len == 1 ||
	    !g_ptr_array_find_with_equal_func(met, declaration, is_same_function, &own))
		return NULL;
	paths = g_ptr_array_new();
	for (size_t i = 0; i < met->len; i++)
		g_ptr_array_add(paths, (char *)((const struct declaration *)met->pdata[i])->path);
	return g_strdup_printf(" (%s)",
			       qualifier_path_end(paths->pdata[own], qualifier_path_depth(paths)));
}

unsigned int srcline_cache_refresh(struct srcline_cache *cache)
{
	if (!cache->batch_done)
		return cache->batches;
	for (size_t i = 0; i < cache->batch->len; i++) {
		const struct lookup *lookup = &g_array_index(cache->batch, struct lookup, i);

		g_hash_table_insert(cache->results, GSIZE_TO_POINTER(lookup->address),
				    lookup->frames);
		for (size_t j = 0; j < lookup->frames->len; j++)
			note_declaration(
				cache,
				g_array_index(lookup->frames, struct source_frame, j).declaration);
	}
	g_array_set_size(cache->batch, 0);
	cache->batch_done = cache->batch_begun = false;
	return ++cache->batches;
}

bool srcline_cache_is_pending(const struct srcline_cache *cache)
{
	return cache->wanted->len || (cache->batch->len && !cache->batch_done);
}

bool srcline_cache_holds_file(const struct srcline_cache *cache)
{
	return cache->holds_file;
}

void srcline_cache_note_mapped(struct srcline_cache *cache, bool is_mapped, uint64_t now)
{
	cache->unmapped_at = is_mapped ? 0 : cache->unmapped_at ?: now;
	cache->detach_wanted =
		cache->holds_file && !is_mapped && now >= cache->unmapped_at + UNMAPPED_KEPT;
}

bool srcline_cache_begin_batch(struct srcline_cache *cache)
{
	GArray *empty = cache->batch;

	srcline_cache_refresh(cache);
	if (cache->batch_begun || (!cache->wanted->len && !cache->detach_wanted))
		return false;
	cache->batch_begun = true;
	cache->batch_detaches = cache->detach_wanted;
	cache->holds_file &= !cache->detach_wanted;
	cache->detach_wanted = false;
	cache->batch = cache->wanted;
	cache->wanted = empty;
	return true;
}

void srcline_cache_run_batch(struct srcline_cache *cache)
{
	SCOPED_PROGRESS struct progress *progress =
		progress_begin(cache->batch->len, "finding source lines");

	/* Neighbours need the same parts of the DWARF. */
	g_array_sort(cache->batch, compare_u64);
	for (size_t i = 0; i < cache->batch->len; i++) {
		struct lookup *lookup = &g_array_index(cache->batch, struct lookup, i);

		progress->done = i;
		lookup->frames = cache->reader.look_up(cache->reader.index, lookup->address);
	}
	if (cache->batch_detaches)
		cache->reader.detach(cache->reader.index);
	cache->batch_done = true;
}
