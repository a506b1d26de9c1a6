#include "symbols/core/image.h"

#include <pthread.h>

#include "symbols/core/srcline_cache.h"
#include "symbols/elf/checksum.h"
#include "symbols/unwind/unwind_table.h"

/* With its name and its unwind information. */
#define FUNCTION_BYTES 150
#define VARIABLE_BYTES 60

#define CHECKSUMS_MAX 4096

struct image_store {
	pthread_mutex_t lock;
	GHashTable *images;
	GHashTable *checksums;
};

struct image *image_new(GArray *segments)
{
	struct image *image = g_new0(struct image, 1);

	image->references = 1;
	image->segments = segments;
	return image;
}

struct image *image_ref(struct image *image)
{
	image->references++;
	return image;
}

void image_unref(struct image *image)
{
	if (!image || --image->references)
		return;
	unwind_table_free(image->unwind_table);
	srcline_cache_free(image->source);
	if (image->runtime)
		image->runtime->free(image->runtime);
	g_free(image->name);
	g_bytes_unref(image->memory);
	g_bytes_unref(image->function_bounds);
	variables_free(image->fresh_variables);
	variables_free(image->variables);
	symtab_free(image->fresh_symtab);
	symtab_free(image->symtab);
	if (image->segments)
		g_array_unref(image->segments);
	g_free(image);
}

bool image_address(const struct image *image, uint64_t offset, uint64_t *address)
{
	*address = offset;
	if (!image->segments)
		return true;
	for (size_t i = 0; i < image->segments->len; i++) {
		const struct segment *segment = &g_array_index(image->segments, struct segment, i);

		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

bool image_offset(const struct image *image, uint64_t address, uint64_t *offset)
{
	for (size_t i = 0; image->segments && i < image->segments->len; i++) {
		const struct segment *segment = &g_array_index(image->segments, struct segment, i);

		if (address - segment->address < segment->size) {
			*offset = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}

bool image_claim(struct image *image, enum image_part part)
{
	return !(atomic_fetch_or(&image->claimed, part) & part);
}

void image_publish_unwind_table(struct image *image, struct unwind_table *table)
{
	image->unwind_table = table;
	image->finished |= IMAGE_UNWIND_TABLE;
}

void image_publish_srclines(struct image *image, struct srcline_cache *source)
{
	struct srcline_cache *none = NULL;
	enum line_status reason = line_status(source);

	if (reason != LINE_FOUND)
		image->line_status = reason;
	if (reason == LINE_FOUND && atomic_compare_exchange_strong(&image->source, &none, source))
		image->bytes += srcline_cache_bytes(source);
	else
		srcline_cache_free(source);
}

void image_publish_variables(struct image *image, struct variables *variables)
{
	image->bytes += variables_count(variables) * VARIABLE_BYTES;
	variables_free(atomic_exchange(&image->fresh_variables, variables));
}

void image_publish_symtab(struct image *image, struct symtab *symtab)
{
	image->bytes += symtab_count(symtab) * FUNCTION_BYTES;
	symtab_free(atomic_exchange(&image->fresh_symtab, symtab));
	image->finished |= IMAGE_SYMTAB;
}

void image_take_symtab(struct image *image)
{
	if (!image->fresh_symtab)
		return;
	symtab_free(image->symtab);
	image->symtab = atomic_exchange(&image->fresh_symtab, NULL);
	if (image->fresh_variables) {
		variables_free(image->variables);
		image->variables = atomic_exchange(&image->fresh_variables, NULL);
	}
	image->symtabs_taken++;
}

struct image_store *image_store_new(void)
{
	struct image_store *store = g_new(struct image_store, 1);

	pthread_mutex_init(&store->lock, NULL);
	store->images =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)image_unref);
	store->checksums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return store;
}

void image_store_free(struct image_store *store)
{
	g_hash_table_unref(store->checksums);
	g_hash_table_unref(store->images);
	pthread_mutex_destroy(&store->lock);
	g_free(store);
}

struct image *image_store_get(struct image_store *store, const char *key, GArray *segments)
{
	struct image *image;

	pthread_mutex_lock(&store->lock);
	image = g_hash_table_lookup(store->images, key);
	if (!image) {
		image = image_new(g_array_copy(segments));
		g_hash_table_insert(store->images, g_strdup(key), image);
	}
	image_ref(image);
	pthread_mutex_unlock(&store->lock);
	return image;
}

uint32_t image_store_checksum(struct image_store *store, const char *file_key,
			      const struct elf_file *file)
{
	void *checksum;
	bool known;

	pthread_mutex_lock(&store->lock);
	known = g_hash_table_lookup_extended(store->checksums, file_key, NULL, &checksum);
	pthread_mutex_unlock(&store->lock);
	if (known)
		return GPOINTER_TO_UINT(checksum);

	checksum = GUINT_TO_POINTER(checksum_of_sections(file));
	pthread_mutex_lock(&store->lock);
	if (g_hash_table_size(store->checksums) >= CHECKSUMS_MAX)
		g_hash_table_remove_all(store->checksums);
	g_hash_table_insert(store->checksums, g_strdup(file_key), checksum);
	pthread_mutex_unlock(&store->lock);
	return GPOINTER_TO_UINT(checksum);
}

static gboolean is_unused(void *key G_GNUC_UNUSED, void *image, void *context G_GNUC_UNUSED)
{
	return ((struct image *)image)->references == 1;
}

void image_store_sweep(struct image_store *store)
{
	pthread_mutex_lock(&store->lock);
	g_hash_table_foreach_remove(store->images, is_unused, NULL);
	pthread_mutex_unlock(&store->lock);
}
