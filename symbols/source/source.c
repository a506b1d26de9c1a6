#include "symbols/source/source.h"

#include <stdatomic.h>

#include "symbols/names/qualifier.h"

/* Answers are kept in two generations of this size; the older is dropped whole. */
#define GENERATION_SIZE (1 << 16)

struct question {
	uint64_t address;
	GArray *frames;
};

struct source {
	struct dwarf_index *index; /* NULL if there is a gap */
	enum line_gap gap;
	GHashTable *answers; /* frames by address; NULL for a question that is open */
	GHashTable *old_answers;
	GHashTable *declarations; /* by name, those that were met and differ */
	GArray *wanted;
	GArray *batch; /* the loader's until `answered` */
	atomic_bool answered;
	unsigned int batches;
};

bool source_is_in(const struct elf_file *file)
{
	GElf_Shdr header;

	return elf_file_find(file, ".debug_info", &header) ||
	       elf_file_find(file, ".zdebug_info", &header);
}

static void frames_free(void *frames)
{
	if (frames)
		g_array_unref(frames);
}

static GHashTable *answers_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, frames_free);
}

struct source *source_read(const struct elf_file *file, const struct elf_file *shared)
{
	struct source *source = g_new0(struct source, 1);

	source->index = dwarf_index_new(file, shared, &source->gap);
	source->answers = answers_new();
	source->old_answers = answers_new();
	source->declarations = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
						     (GDestroyNotify)g_ptr_array_unref);
	source->wanted = g_array_new(false, false, sizeof(struct question));
	source->batch = g_array_new(false, false, sizeof(struct question));
	return source;
}

void source_free(struct source *source)
{
	if (!source)
		return;
	source_refresh(source);
	g_array_unref(source->batch);
	g_array_unref(source->wanted);
	g_hash_table_unref(source->declarations);
	g_hash_table_unref(source->old_answers);
	g_hash_table_unref(source->answers);
	g_clear_pointer(&source->index, dwarf_index_free);
	g_free(source);
}

enum line_gap source_gap(const struct source *source)
{
	return source->gap;
}

uint64_t source_bytes(const struct source *source)
{
	return dwarf_index_bytes(source->index);
}

const GArray *source_find(struct source *source, uint64_t address)
{
	void *key = GSIZE_TO_POINTER(address), *frames;

	if (g_hash_table_lookup_extended(source->answers, key, NULL, &frames))
		return frames;
	if (!g_hash_table_steal_extended(source->old_answers, key, NULL, &frames)) {
		struct question question = { address, NULL };

		g_array_append_val(source->wanted, question);
	}
	if (g_hash_table_size(source->answers) >= GENERATION_SIZE) {
		g_hash_table_unref(source->old_answers);
		source->old_answers = source->answers;
		source->answers = answers_new();
	}
	g_hash_table_insert(source->answers, key, frames);
	return frames;
}

static gboolean is_same_function(const void *left, const void *right)
{
	const struct declaration *a = left, *b = right;

	return (a->external && b->external) || !strcmp(a->identity, b->identity);
}

static void note_declaration(struct source *source, const struct declaration *declaration)
{
	GPtrArray *met;

	if (!declaration)
		return;
	met = g_hash_table_lookup(source->declarations, declaration->name);
	if (!met) {
		met = g_ptr_array_new();
		g_hash_table_insert(source->declarations, (char *)declaration->name, met);
	}
	if (!g_ptr_array_find_with_equal_func(met, declaration, is_same_function, NULL))
		g_ptr_array_add(met, (void *)declaration);
}

char *source_qualifier(const struct source *source, const struct declaration *declaration)
{
	GPtrArray *met = g_hash_table_lookup(source->declarations, declaration->name);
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

unsigned int source_refresh(struct source *source)
{
	if (!source->answered)
		return source->batches;
	for (size_t i = 0; i < source->batch->len; i++) {
		const struct question *question = &g_array_index(source->batch, struct question, i);

		g_hash_table_insert(source->answers, GSIZE_TO_POINTER(question->address),
				    question->frames);
		for (size_t j = 0; j < question->frames->len; j++)
			note_declaration(source,
					 g_array_index(question->frames, struct source_frame, j)
						 .declaration);
	}
	g_array_set_size(source->batch, 0);
	source->answered = false;
	return ++source->batches;
}

bool source_is_pending(const struct source *source)
{
	return source->wanted->len || (source->batch->len && !source->answered);
}

bool source_begin_batch(struct source *source)
{
	GArray *empty = source->batch;

	source_refresh(source);
	if (empty->len || !source->wanted->len)
		return false;
	source->batch = source->wanted;
	source->wanted = empty;
	return true;
}

void source_answer_batch(struct source *source)
{
	for (size_t i = 0; i < source->batch->len; i++) {
		struct question *question = &g_array_index(source->batch, struct question, i);

		question->frames = dwarf_index_look_up(source->index, question->address);
	}
	source->answered = true;
}
