#include "config/base/index_map.h"
#include "live/query/call_times.h"
#include "live/query/query.h"

guint row_hash(const void *key)
{
	const struct row *row = key;
	uint64_t mixed = 0;

	for (size_t i = 0; i < SORT_KEY_COUNT; i++)
		mixed = mixed * 31 + (uintptr_t)row->values[i];
	return hash_word(mixed);
}

gboolean row_equal(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return !memcmp(a->values, b->values, sizeof(a->values));
}

void rows_update_names(GHashTable *rows, struct qualifiers *qualifiers, unsigned int *version)
{
	g_autoptr(GList) keys = *version < qualifiers->version ? g_hash_table_get_keys(rows) : NULL;

	for (GList *link = keys; link; link = link->next) {
		struct row *row = link->data;
		void *value;

		if (row->kind != FRAME_MANAGED || !row->values[SORT_SYMBOL] ||
		    !g_hash_table_steal_extended(rows, row, NULL, &value))
			continue;
		qualifiers_update(qualifiers, (char **)&row->values[SORT_SYMBOL], *version);
		g_hash_table_insert(rows, row, value);
	}
	*version = qualifiers->version;
}

char *row_number(int32_t number)
{
	char text[16];

	g_snprintf(text, sizeof(text), "%d", number);
	return g_ref_string_new_intern(text);
}

void row_acquire_values(const struct row *row)
{
	for (size_t i = 0; i < SORT_KEY_COUNT; i++)
		if (row->values[i])
			g_ref_string_acquire((char *)row->values[i]);
	call_times_ref(row->times);
}

void row_release_values(const struct row *row)
{
	for (size_t i = 0; i < SORT_KEY_COUNT; i++)
		if (row->values[i])
			g_ref_string_release((char *)row->values[i]);
	call_times_unref(row->times);
}

void row_free(void *row)
{
	row_release_values(row);
	g_free(row);
}
