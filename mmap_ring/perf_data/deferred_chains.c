#include "mmap_ring/perf_data/deferred_chains.h"

#include "config/base/cursor.h"

struct deferred_chain {
	uint64_t cookie;
	uint32_t records; /* each event that defers writes one */
	uint32_t count;
	uint64_t addresses[];
};

GHashTable *deferred_chains_new(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
}

/* The addresses, or NULL if the record is too short for them. */
static const uint8_t *parse(const struct raw_record *record, uint64_t *cookie, uint64_t *count)
{
	struct cursor body = { record->bytes, record->header.size, sizeof(record->header), false };
	const uint8_t *addresses;

	*cookie = cursor_unsigned(&body, sizeof(*cookie));
	*count = cursor_unsigned(&body, sizeof(*count));
	addresses = cursor_take(&body, MIN(*count, UINT32_MAX) * sizeof(uint64_t));
	return body.failed ? NULL : addresses;
}

void deferred_chains_add(GHashTable *chains, const struct raw_record *record)
{
	uint64_t cookie, count;
	const uint8_t *addresses = parse(record, &cookie, &count);
	struct deferred_chain *chain = g_hash_table_lookup(chains, &cookie);

	if (!addresses)
		return;
	if (!chain) {
		chain = g_malloc(sizeof(*chain) + count * sizeof(uint64_t));
		*chain = (struct deferred_chain){ .cookie = cookie, .count = count };
		memcpy(chain->addresses, addresses, count * sizeof(uint64_t));
		g_hash_table_insert(chains, &chain->cookie, chain);
	}
	chain->records++;
}

void deferred_chains_remove(GHashTable *chains, const struct raw_record *record)
{
	uint64_t cookie, count;
	struct deferred_chain *chain =
		parse(record, &cookie, &count) ? g_hash_table_lookup(chains, &cookie) : NULL;

	if (chain && !--chain->records)
		g_hash_table_remove(chains, &cookie);
}

bool deferred_chains_complete(GHashTable *chains, uint32_t max_stack, struct sample_record *sample)
{
	const struct deferred_chain *chain = g_hash_table_lookup(chains, &sample->cookie);

	if (!chain)
		return false;
	sample->user_chain = (struct address_chain){ chain->addresses, chain->count };
	sample->chain_cut = !chain->count || chain->count >= max_stack;
	return true;
}
