#include "symbols/runtime/vm_cache.h"

#include "config/base/clock.h"
#include "config/base/index_map.h"

#define RECENT_SLOTS 4096
#define WANTED_MAX 8192
#define UNUSED_KEPT (30 * NSEC_PER_SEC)
#define TRIM_PERIOD (10 * NSEC_PER_SEC)

/*
 * At a low rate, most of a large program's code is sampled more rarely than that. So a small cache
 * keeps dated entries longer. Others would cast doubt on samples when they are found to be reused.
 */
#define DATED_KEPT (300 * NSEC_PER_SEC)
#define SMALL_CACHE_BYTES (12 << 20)

/* A batch is routine if nothing has changed, and it and those before have few reads to a check. */
#define ROUTINE_CHECKS_PER_READ 16
#define SPARE_CHECKS_MAX 256

/* Until the next trim, a cache that has reached this takes nothing more. */
#define BYTES_LIMIT (96 << 20)

/* About what a node of the tree costs. */
#define OVERHEAD_BYTES 64

/*
 * Nothing can be checked once a process has gone. Its last samples may use an entry if none was
 * found stale for this long.
 */
#define CALM_TIME (3 * NSEC_PER_SEC)

/* One read takes all witnesses that lie in such a block, which no page boundary crosses. */
#define BLOCK_SIZE 4096

struct cached {
	struct vm_key key;	/* its address is the first that it serves */
	uint64_t last;		/* and this is the last */
	uint64_t asked;		/* the address that it was read for */
	struct vm_entry *entry; /* NULL if the read failed */
	uint64_t true_from;	/* before this, something else may have been there */
	uint64_t true_until;
	uint64_t tried_at; /* samples after `true_until` and up to this are in doubt for good */
	uint64_t used_at;
	bool stale;  /* later samples need a new read, not a check */
	bool reused; /* and only the cache can tell which of them the new read may serve */
	bool queued;
};

struct recent {
	uint32_t kind;
	uint64_t address;
	uint64_t detail;
	struct cached *cached;
};

struct vm_cache {
	GTree *tree; /* struct cached; no two overlap */
	size_t bytes;
	unsigned int generation;
	unsigned int recent_generation;
	uint64_t stale_at; /* when an entry was last found to be */
	uint64_t trimmed_at;
	int64_t spare_checks; /* beyond ROUTINE_CHECKS_PER_READ for each read */
	struct vm_history history;
	GTree *wanted; /* struct cached, with only a key */
	GPtrArray *to_check;
	struct recent recent[RECENT_SLOTS];
};

enum verdict {
	UNCHANGED,
	UNREAD,
	CHANGED,
	REUSED,
};

struct vm_batch {
	GPtrArray *reads;  /* struct cached, its own, in the order of their keys */
	GPtrArray *checks; /* struct cached, the cache's; a worker looks only at their entries */
	uint8_t *verdicts; /* enum verdict, of each check */
	uint64_t began_at;
	uint64_t checked_at;
	bool gone;
};

static int compare_words(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* Ranges that overlap are equal. */
static int cached_compare(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
	const struct cached *a = left, *b = right;

	if (a->key.kind != b->key.kind)
		return compare_words(a->key.kind, b->key.kind);
	if (a->key.detail != b->key.detail)
		return compare_words(a->key.detail, b->key.detail);
	return (a->key.address > b->last) - (a->last < b->key.address);
}

static void entry_free(struct vm_entry *entry)
{
	if (entry && entry->free)
		entry->free(entry);
	else
		g_free(entry);
}

static void cached_free(void *data)
{
	struct cached *cached = data;

	if (cached)
		entry_free(cached->entry);
	g_free(cached);
}

static size_t cached_bytes(const struct cached *cached)
{
	return sizeof(*cached) + OVERHEAD_BYTES +
	       (cached->entry ? MAX(cached->entry->bytes, sizeof(*cached->entry)) : 0);
}

struct vm_cache *vm_cache_new(void)
{
	struct vm_cache *cache = g_new0(struct vm_cache, 1);

	cache->tree = g_tree_new_full(cached_compare, NULL, NULL, cached_free);
	cache->wanted = g_tree_new_full(cached_compare, NULL, NULL, cached_free);
	cache->to_check = g_ptr_array_new();
	return cache;
}

void vm_cache_free(struct vm_cache *cache)
{
	g_ptr_array_unref(cache->to_check);
	g_tree_unref(cache->wanted);
	g_tree_unref(cache->tree);
	g_free(cache);
}

static struct cached *look_up(struct vm_cache *cache, struct vm_key key)
{
	struct recent *recent =
		&cache->recent[hash_word(key.address + key.detail * 31 + key.kind) % RECENT_SLOTS];

	if (!recent->cached || recent->address != key.address || recent->detail != key.detail ||
	    recent->kind != key.kind)
		*recent = (struct recent){
			key.kind, key.address, key.detail,
			g_tree_lookup(cache->tree, &(struct cached){ key, .last = key.address })
		};
	return recent->cached;
}

static bool want_read(struct vm_cache *cache, struct vm_key key)
{
	struct cached wanted = { key, .last = key.address }, *copy;

	if (cache->bytes >= BYTES_LIMIT)
		return false;
	if (g_tree_nnodes(cache->wanted) < WANTED_MAX && !g_tree_lookup(cache->wanted, &wanted)) {
		copy = g_memdup2(&wanted, sizeof(wanted));
		g_tree_insert(cache->wanted, copy, copy);
	}
	return true;
}

static bool is_dated(const struct cached *cached)
{
	return cached->entry && cached->entry->is_dated;
}

const struct vm_entry *vm_cache_find(struct vm_cache *cache, struct vm_key key, uint64_t time,
				     bool *pending)
{
	struct cached *cached = look_up(cache, key);

	if (cached) {
		cached->used_at = MAX(cached->used_at, time);
		if (time <= cached->true_until)
			return time >= cached->true_from ? cached->entry : NULL;
		if (time <= cached->tried_at && !(cached->stale && is_dated(cached)))
			return NULL;
	}
	if (!cached || cached->stale) {
		*pending |= want_read(cache, key);
		return NULL;
	}
	if (!cached->queued)
		g_ptr_array_add(cache->to_check, cached);
	cached->queued = *pending = true;
	return cached->entry;
}

struct vm_history vm_cache_history(const struct vm_cache *cache)
{
	return cache->history;
}

unsigned int vm_cache_generation(const struct vm_cache *cache)
{
	return cache->generation;
}

static void drop(struct vm_cache *cache, struct cached *cached)
{
	if (cached->queued)
		g_ptr_array_remove_fast(cache->to_check, cached);
	cache->bytes -= cached_bytes(cached);
	cache->generation += !!cached->entry;
	cache->recent_generation++;
	g_tree_remove(cache->tree, cached);
}

static void forget_recent(struct vm_cache *cache, unsigned int generation_before)
{
	if (cache->recent_generation != generation_before)
		memset(cache->recent, 0, sizeof(cache->recent));
}

static GPtrArray *list_tree(GTree *tree)
{
	GPtrArray *list = g_ptr_array_sized_new(g_tree_nnodes(tree));

	for (GTreeNode *node = g_tree_node_first(tree); node; node = g_tree_node_next(node))
		g_ptr_array_add(list, g_tree_node_value(node));
	return list;
}

void vm_cache_trim(struct vm_cache *cache, uint64_t now, size_t bytes_max)
{
	unsigned int generation = cache->recent_generation;
	uint64_t kept = UNUSED_KEPT;

	if (cache->bytes <= bytes_max && now < cache->trimmed_at + TRIM_PERIOD)
		return;
	cache->trimmed_at = now;
	do {
		g_autoptr(GPtrArray) all = list_tree(cache->tree);
		bool is_small = cache->bytes <= MIN(SMALL_CACHE_BYTES, bytes_max);

		for (unsigned int i = 0; i < all->len; i++) {
			struct cached *cached = all->pdata[i];
			uint64_t life = is_small && is_dated(cached) ? DATED_KEPT : kept;

			if (!cached->queued && (!kept || cached->used_at + life < now))
				drop(cache, cached);
		}
		if (!kept)
			break;
		kept = kept > NSEC_PER_SEC ? kept / 6 : 0;
	} while (cache->bytes > bytes_max);
	forget_recent(cache, generation);
}

bool vm_cache_wants_reads(const struct vm_cache *cache)
{
	return g_tree_nnodes(cache->wanted);
}

bool vm_cache_has_wants(const struct vm_cache *cache)
{
	return cache->to_check->len || vm_cache_wants_reads(cache);
}

struct vm_batch *vm_cache_take_batch(struct vm_cache *cache)
{
	g_autoptr(GPtrArray) wanted = list_tree(cache->wanted);
	struct vm_batch *batch = g_new0(struct vm_batch, 1);

	batch->reads = g_ptr_array_new_with_free_func(cached_free);
	for (unsigned int i = 0; i < wanted->len; i++) {
		/* The last batch may have brought it. */
		const struct cached *known = g_tree_lookup(cache->tree, wanted->pdata[i]);

		if (!known || known->stale)
			g_ptr_array_add(batch->reads, g_memdup2(wanted->pdata[i], sizeof(*known)));
		g_tree_remove(cache->wanted, wanted->pdata[i]);
	}
	batch->checks = g_steal_pointer(&cache->to_check);
	batch->verdicts = g_malloc0(batch->checks->len + 1);
	cache->to_check = g_ptr_array_new();
	return batch;
}

struct comparison {
	uint64_t address;
	const struct vm_witness *witness;
	uint8_t *verdict;
};

static int comparison_compare(const void *a, const void *b)
{
	return compare_words(((const struct comparison *)a)->address,
			     ((const struct comparison *)b)->address);
}

static void add_comparisons(GArray *all, const struct vm_entry *entry, uint8_t *verdict)
{
	for (const struct vm_witness *witness = entry->witnesses;
	     witness < entry->witnesses + entry->witness_count; witness++)
		g_array_append_vals(all, &(struct comparison){ witness->address, witness, verdict },
				    1);
}

/* Compares those that begin in the block of the first, and returns the next. */
static struct comparison *compare_block(struct process_memory *memory, struct comparison *first,
					const struct comparison *end)
{
	uint8_t bytes[BLOCK_SIZE + VM_WITNESS_BYTES];
	struct comparison *next = first;
	enum verdict verdict = UNCHANGED;
	size_t size = 0;

	for (; next < end && next->address / BLOCK_SIZE == first->address / BLOCK_SIZE; next++)
		size = MAX(size, next->address - first->address + next->witness->size);
	if (!process_memory_read(memory, first->address, bytes, size))
		verdict = process_memory_is_throttled(memory) || process_memory_is_gone(memory)
				  ? UNREAD
				  : REUSED;
	for (const struct comparison *one = first; one < next; one++) {
		bool differs = verdict == UNCHANGED &&
			       memcmp(bytes + (one->address - first->address), one->witness->bytes,
				      one->witness->size) != 0;
		enum verdict change = one->witness->is_mutable ? CHANGED : REUSED;

		*one->verdict = MAX(*one->verdict, differs ? change : verdict);
	}
	return next;
}

static void compare_all(struct process_memory *memory, GArray *all)
{
	struct comparison *next = (struct comparison *)all->data;

	g_array_sort(all, comparison_compare);
	while (all->len && next < &g_array_index(all, struct comparison, all->len))
		next = compare_block(memory, next,
				     &g_array_index(all, struct comparison, all->len));
	g_array_set_size(all, 0);
}

static void read_entry(struct cached *cached, const struct vm_process *process, GArray *scratch)
{
	uint64_t now = clock_now();
	struct vm_entry *entry = process->binary->ops->read(process, cached->key);
	uint8_t verdict = UNCHANGED;

	cached->asked = cached->key.address;
	cached->tried_at = cached->used_at = now;
	if (entry) {
		add_comparisons(scratch, entry, &verdict);
		compare_all(process->memory, scratch);
	}
	/* A read that was cut short by the allowance may have left parts out. */
	if (!entry || verdict != UNCHANGED || process_memory_is_throttled(process->memory)) {
		entry_free(entry);
		cached->stale = true;
		return;
	}
	entry->read_at = now;
	cached->entry = entry;
	cached->true_until = entry->witness_count ? now : UINT64_MAX;
	if (entry->start <= cached->key.address && cached->key.address < entry->end) {
		cached->key.address = entry->start;
		cached->last = entry->end - 1;
	}
}

void vm_batch_read(struct vm_batch *batch, const struct vm_process *process)
{
	g_autoptr(GArray) comparisons = g_array_new(false, false, sizeof(struct comparison));
	const struct cached *previous = NULL;

	batch->began_at = clock_now();
	for (unsigned int i = 0; i < batch->checks->len; i++)
		add_comparisons(comparisons, ((struct cached *)batch->checks->pdata[i])->entry,
				&batch->verdicts[i]);
	compare_all(process->memory, comparisons);
	batch->checked_at = clock_now();
	for (unsigned int i = 0; i < batch->reads->len; i++) {
		struct cached *cached = batch->reads->pdata[i];

		if (previous && !cached_compare(previous, cached, NULL)) {
			g_clear_pointer(&batch->reads->pdata[i], cached_free);
			continue;
		}
		read_entry(cached, process, comparisons);
		previous = cached;
	}
	batch->gone = memchr(batch->verdicts, UNREAD, batch->checks->len) &&
		      process_memory_is_gone(process->memory);
}

static void add_verdict(struct vm_cache *cache, struct cached *cached, enum verdict verdict,
			const struct vm_batch *batch)
{
	bool was_calm = cache->stale_at + CALM_TIME < batch->began_at &&
			cached->true_until + CALM_TIME > batch->began_at;

	cached->queued = false;
	cached->stale = verdict >= CHANGED;
	cached->tried_at = cached->stale ? batch->checked_at : batch->began_at;
	/* The next read may serve the samples since the last check, as a first read would. */
	if (verdict == CHANGED)
		cached->tried_at = cached->true_until;
	if (verdict == REUSED)
		cache->history.reused_at = batch->checked_at;
	cached->reused = verdict == REUSED && !is_dated(cached);
	/* Samples are in doubt until it is read again, so that must not wait for one. */
	if (cached->reused) {
		struct vm_key key = cached->key;

		key.address = cached->asked;
		want_read(cache, key);
	}
	if (cached->stale)
		cache->stale_at = batch->began_at;
	else if (verdict == UNCHANGED || (batch->gone && was_calm))
		cached->true_until = batch->began_at;
}

static void add_read(struct vm_cache *cache, struct cached *cached)
{
	struct cached *old = g_tree_lookup(cache->tree, cached);

	/* A stale entry stays until it has a successor, as a sign that its range was reused. */
	if (old && old->reused && !cached->entry) {
		old->tried_at = cached->tried_at;
		cached_free(cached);
		return;
	}
	while ((old = g_tree_lookup(cache->tree, cached))) {
		uint64_t old_until = is_dated(old) ? old->true_until : old->tried_at;

		/* What was replaced once may have been again before the read. */
		if (old->reused)
			old_until = cached->tried_at;
		cached->true_from = MAX(cached->true_from, old->entry ? old_until : old->true_from);
		drop(cache, old);
	}
	cache->bytes += cached_bytes(cached);
	g_tree_insert(cache->tree, cached, cached);
}

bool vm_cache_add_batch(struct vm_cache *cache, struct vm_batch *batch)
{
	unsigned int generation = cache->recent_generation;
	int64_t spare = cache->spare_checks + batch->checks->len -
			(int64_t)batch->reads->len * ROUTINE_CHECKS_PER_READ;
	bool is_routine = spare >= 0;

	cache->spare_checks = CLAMP(spare, 0, SPARE_CHECKS_MAX);
	if (!cache->history.first_read_at)
		cache->history.first_read_at = batch->began_at;
	for (unsigned int i = 0; i < batch->checks->len; i++) {
		add_verdict(cache, batch->checks->pdata[i], batch->verdicts[i], batch);
		is_routine &= batch->verdicts[i] == UNCHANGED;
	}
	for (unsigned int i = 0; i < batch->reads->len; i++)
		if (batch->reads->pdata[i])
			add_read(cache, g_steal_pointer(&batch->reads->pdata[i]));
	forget_recent(cache, generation);
	vm_batch_free(batch);
	return is_routine;
}

void vm_batch_free(struct vm_batch *batch)
{
	g_ptr_array_unref(batch->reads);
	g_ptr_array_unref(batch->checks);
	g_free(batch->verdicts);
	g_free(batch);
}
