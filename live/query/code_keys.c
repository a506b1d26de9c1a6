#include "live/query/code_keys.h"

void code_keys_clear(struct code_keys *keys)
{
	for (uint32_t i = 0; i < keys->count; i++)
		for (size_t value = 0; value < CODE_KEY_VALUES; value++)
			if (keys->all[i].values[value])
				g_ref_string_release((char *)keys->all[i].values[value]);
	g_free(keys->all);
	index_map_clear(&keys->by_hash);
}

/* Where the key is filed, or would be. Of two keys with one hash, the second takes the next. */
static uint64_t place_of(const struct code_keys *keys, const struct code_key *key, uint32_t *index)
{
	uint64_t hash = 0;

	for (size_t value = 0; value < CODE_KEY_VALUES; value++)
		hash = hash * UINT64_C(0x100000001b3) + (uintptr_t)key->values[value];
	while ((*index = index_map_find(&keys->by_hash, hash)) != INDEX_NONE &&
	       memcmp(keys->all[*index].values, key->values, sizeof(key->values)))
		hash++;
	return hash;
}

uint32_t code_keys_find(const struct code_keys *keys, const struct code_key *key)
{
	uint32_t index;

	place_of(keys, key, &index);
	return index;
}

uint32_t code_keys_intern(struct code_keys *keys, const struct code_key *key)
{
	uint32_t index;
	uint64_t place = place_of(keys, key, &index);

	if (index != INDEX_NONE)
		return index;
	if (keys->count == keys->room) {
		keys->room = 2 * keys->room + 1;
		keys->all = g_renew(struct code_key, keys->all, keys->room);
	}
	for (size_t value = 0; value < CODE_KEY_VALUES; value++)
		if (key->values[value])
			g_ref_string_acquire((char *)key->values[value]);
	keys->all[keys->count] = *key;
	*index_map_at(&keys->by_hash, place) = keys->count;
	return keys->count++;
}

void code_keys_update_names(struct code_keys *keys, struct qualifiers *qualifiers,
			    unsigned int *version)
{
	if (*version < qualifiers->version) {
		index_map_reset(&keys->by_hash);
		for (uint32_t i = 0, same; i < keys->count; i++) {
			struct code_key *key = &keys->all[i];
			const char **symbol = &key->values[SORT_SYMBOL - CODE_KEY_FIRST];

			if (key->kind == FRAME_MANAGED && *symbol)
				qualifiers_update(qualifiers, (char **)symbol, *version);
			*index_map_at(&keys->by_hash, place_of(keys, key, &same)) = i;
		}
	}
	*version = qualifiers->version;
}

struct code_key code_key_of_row(const struct row *row)
{
	struct code_key key = { .kind = row->kind };

	memcpy(key.values, row->values + CODE_KEY_FIRST, sizeof(key.values));
	return key;
}

struct row row_of_code(const struct code_key *key)
{
	struct row row = { .kind = key->kind };

	memcpy(row.values + CODE_KEY_FIRST, key->values, sizeof(key->values));
	return row;
}
