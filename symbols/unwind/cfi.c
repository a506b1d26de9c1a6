#include "symbols/unwind/cfi.h"

struct indexing {
	GArray *pairs;
	uint64_t near;
};

static int compare_pairs(const void *left, const void *right)
{
	const struct cfi_pair *a = left, *b = right;

	return (a->code > b->code) - (a->code < b->code);
}

static void add_pair(void *context, const struct cfi_entry *entry)
{
	const struct indexing *indexing = context;
	struct cfi_pair pair = { entry->start - indexing->near, entry->offset };

	/* Linkers leave the entries of discarded functions at address 0. */
	if (entry->start && indexing->near + pair.code == entry->start)
		g_array_append_val(indexing->pairs, pair);
}

void cfi_build_index(struct cfi *cfi, uint64_t near)
{
	GArray *pairs = g_array_new(false, false, sizeof(struct cfi_pair));

	cfi_entry_foreach(&cfi->section, cfi->dialect, add_pair, &(struct indexing){ pairs, near });
	g_array_sort(pairs, compare_pairs);
	cfi->index.size = pairs->len * sizeof(struct cfi_pair);
	cfi->index.bytes = cfi->own_index = g_array_free(pairs, false);
	cfi->code_base = near;
	cfi->entry_base = 0;
}

void cfi_clear(struct cfi *cfi)
{
	g_free(cfi->own_bytes);
	g_free(cfi->own_index);
}

static struct cfi_pair pair_at(const struct cfi *cfi, size_t i)
{
	struct cfi_pair pair;

	memcpy(&pair, cfi->index.bytes + i * sizeof(pair), sizeof(pair));
	return pair;
}

bool cfi_find(const struct cfi *cfi, uint64_t address, struct cfi_entry *entry)
{
	size_t low = 0, count = cfi->index.size / sizeof(struct cfi_pair);
	int64_t code = address - cfi->code_base;
	uint64_t offset;

	if (!count)
		return false;
	for (; count > 1; count -= count / 2)
		if (pair_at(cfi, low + count / 2).code <= code)
			low += count / 2;
	offset = cfi->entry_base + pair_at(cfi, low).entry;
	return cfi_entry_read(&cfi->section, cfi->dialect, offset, entry) &&
	       address - entry->start < entry->size;
}
