#include "symbols/core/image.h"

#include "symbols/core/srcline_cache.h"
#include "symbols/core/symbol_memory.h"

/* Estimates, including the name and the unwind information. */
#define FUNCTION_BYTES 150
#define VARIABLE_BYTES 60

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
	if (image->unwind_table)
		image->free_unwind_table(image->unwind_table);
	srcline_cache_free(image->srclines);
	if (image->runtime)
		image->runtime->free(image->runtime);
	g_free(image->name);
	g_bytes_unref(image->memory);
	g_bytes_unref(image->function_bounds);
	variables_free(image->fresh_variables);
	variables_free(image->variables);
	symtab_free(image->fresh_symtab);
	symtab_free(image->symtab);
	symbol_memory_release(&(uint64_t){ image->names_held });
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

void image_publish_no_unwind_table(struct image *image)
{
	image->finished |= IMAGE_UNWIND_TABLE;
}

void image_publish_srclines(struct image *image, struct srcline_cache *cache)
{
	struct srcline_cache *none = NULL;

	if (atomic_compare_exchange_strong(&image->srclines, &none, cache))
		image->bytes += srcline_cache_bytes(cache);
	else
		srcline_cache_free(cache);
}

void image_publish_variables(struct image *image, struct variables *variables)
{
	image->bytes += variables_count(variables) * VARIABLE_BYTES;
	variables_free(atomic_exchange(&image->fresh_variables, variables));
}

void image_publish_bounds(struct image *image, const struct symtab *symtab)
{
	GBytes *bounds =
		g_bytes_new(symtab_symbols(symtab), symtab_count(symtab) * sizeof(struct symbol));
	GBytes *none = NULL;

	if (atomic_compare_exchange_strong(&image->function_bounds, &none, bounds))
		image->bytes += g_bytes_get_size(bounds);
	else
		g_bytes_unref(bounds);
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
