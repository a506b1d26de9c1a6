#include "live/query/history_scan.h"
#include "symbols/core/symbolize.h"

/* About 15 MB. Folding brings it down to half. */
#define TWIGS_MAX 250000

#define TRUNK 0

/* A frame's names; or, in a twig on the trunk, a comm as the symbol and how its stacks end. */
struct label {
	struct named_frame frame;
	enum stack_end end;
	uint32_t index;
	struct frame jit; /* if it has a module, a later map may yet change the name */
};

struct twig {
	uint32_t parent; /* an earlier twig */
	uint32_t label;
	uint64_t weight; /* of the stacks that end here */
	uint64_t cpu_time;
};

struct trie {
	GArray *twigs;
	struct index_map children;
	GPtrArray *labels;
	GHashTable *label_set;
};

struct digest {
	struct scan scan;
	struct totals totals;
	struct trie trie;
	char *rare;
	bool demangle;
	bool by_thread;
	uint32_t unseen[MAX_STACK_LIMIT];
};

static guint label_hash(const void *key)
{
	const struct label *label = key;

	return hash_word((uintptr_t)label->frame.symbol + 31 * (uintptr_t)label->frame.dso +
			 (uintptr_t)label->jit.module + label->jit.offset);
}

static gboolean label_equal(const void *left, const void *right)
{
	const struct label *a = left, *b = right;

	return a->frame.symbol == b->frame.symbol && a->frame.dso == b->frame.dso &&
	       a->frame.kind == b->frame.kind && a->frame.jit == b->frame.jit &&
	       a->frame.inlined == b->frame.inlined && a->end == b->end &&
	       a->jit.module == b->jit.module && a->jit.offset == b->jit.offset;
}

static void label_free(void *data)
{
	struct label *label = data;

	g_ref_string_release((char *)label->frame.symbol);
	g_ref_string_release((char *)label->frame.dso);
	module_unref(label->jit.module);
	g_free(label);
}

static void trie_init(struct trie *trie)
{
	*trie = (struct trie){
		.twigs = g_array_new(false, true, sizeof(struct twig)),
		.labels = g_ptr_array_new_with_free_func(label_free),
		.label_set = g_hash_table_new(label_hash, label_equal),
	};
	g_array_set_size(trie->twigs, TRUNK + 1);
}

static void trie_clear(struct trie *trie)
{
	g_hash_table_unref(trie->label_set);
	g_ptr_array_unref(trie->labels);
	index_map_clear(&trie->children);
	g_array_unref(trie->twigs);
}

static struct twig *twig_at(const struct trie *trie, uint32_t index)
{
	return &g_array_index(trie->twigs, struct twig, index);
}

static const struct label *label_of(const struct trie *trie, uint32_t twig)
{
	return trie->labels->pdata[twig_at(trie, twig)->label];
}

static uint32_t trie_child(struct trie *trie, uint32_t parent, const struct label *key)
{
	struct label *label = g_hash_table_lookup(trie->label_set, key);
	uint32_t *child;

	if (!label) {
		label = g_memdup2(key, sizeof(*key));
		label->index = trie->labels->len;
		g_ref_string_acquire((char *)label->frame.symbol);
		g_ref_string_acquire((char *)label->frame.dso);
		if (label->jit.module)
			module_ref(label->jit.module);
		g_ptr_array_add(trie->labels, label);
		g_hash_table_add(trie->label_set, label);
	}
	child = index_map_at(&trie->children, (uint64_t)parent << 32 | label->index);
	if (*child == INDEX_NONE) {
		struct twig twig = { .parent = parent, .label = label->index };

		*child = trie->twigs->len;
		g_array_append_val(trie->twigs, twig);
	}
	return *child;
}

/* A weight that fewer than a quarter of the largest number of twigs exceed. */
static uint64_t pick_threshold(const uint64_t *totals, uint32_t count)
{
	uint32_t by_magnitude[65] = {}, heavier = 0;
	unsigned int bits = 64;

	for (uint32_t i = TRUNK + 1; i < count; i++)
		by_magnitude[g_bit_storage(totals[i])]++;
	while (bits > 1 && (heavier += by_magnitude[bits]) < TWIGS_MAX / 4)
		bits--;
	return UINT64_MAX >> (64 - bits);
}

/* Moves the weight of each light branch into one `[rare]` frame where the branch began. */
static void fold_rare(struct digest *digest)
{
	const struct label rare = { .frame = { digest->rare, digest->rare, .kind = FRAME_NATIVE } };
	struct trie old = digest->trie, *trie = &digest->trie;
	g_autofree uint64_t *totals = g_new0(uint64_t, old.twigs->len);
	g_autofree uint32_t *moved = g_new0(uint32_t, old.twigs->len);
	uint64_t threshold;

	for (uint32_t i = old.twigs->len - 1; i != TRUNK; i--) {
		totals[i] += twig_at(&old, i)->weight;
		totals[twig_at(&old, i)->parent] += totals[i];
	}
	threshold = pick_threshold(totals, old.twigs->len);
	trie_init(trie);
	for (uint32_t i = TRUNK + 1; i < old.twigs->len; i++) {
		const struct twig *twig = twig_at(&old, i);

		if (totals[i] > threshold)
			moved[i] = trie_child(trie, moved[twig->parent], label_of(&old, i));
		else if (twig->parent == TRUNK)
			moved[i] = trie_child(trie, trie_child(trie, TRUNK, &rare), &rare);
		else if (totals[twig->parent] > threshold)
			moved[i] = trie_child(trie, moved[twig->parent], &rare);
		else
			moved[i] = moved[twig->parent];
		twig_at(trie, moved[i])->weight += twig->weight;
		twig_at(trie, moved[i])->cpu_time += twig->cpu_time;
	}
	trie_clear(&old);
	index_map_reset(&digest->scan.memo);
}

static uint32_t add_location(struct trie *trie, uint32_t caller, const struct location *location)
{
	const struct label label = { .frame = { location->symbol, location->dso, location->kind,
						location->kind == FRAME_JIT,
						location->outer != NULL } };

	return trie_child(trie,
			  location->outer ? add_location(trie, caller, location->outer) : caller,
			  &label);
}

static uint32_t add_node(struct scan *scan, uint32_t caller, uint32_t node)
{
	struct trie *trie = &((struct digest *)scan)->trie;
	struct epoch_symbols *symbols = scan->symbols;
	const struct frame *code = epoch_frame(symbols->epoch, node);
	const struct location *location = node_location(symbols, node);
	const struct label late = { .frame = { location->dso, location->dso, .jit = true },
				    .jit = *code };

	return code->module->kind == MODULE_JIT ? trie_child(trie, caller, &late)
						: add_location(trie, caller, location);
}

static void add_entry(struct scan *scan, const struct entry *entry)
{
	struct digest *digest = (struct digest *)scan;
	const char *comm = digest->by_thread
				   ? epoch_symbols_comm(scan->symbols, entry->task)
				   : epoch_symbols_process_comm(scan->symbols, entry->task);
	const struct label root = {
		{ comm, comm, .kind = FRAME_NATIVE }, scan_stack_end(entry), 0, {}
	};
	uint32_t twig;

	if (!scan_location_passes(scan, node_location(scan->symbols, entry->stack)))
		return;
	if (digest->trie.twigs->len >= TWIGS_MAX)
		fold_rare(digest);
	twig = scan_copy_stack(scan, trie_child(&digest->trie, TRUNK, &root), entry->stack,
			       digest->unseen, add_node);
	twig_at(&digest->trie, twig)->weight += entry->weight;
	twig_at(&digest->trie, twig)->cpu_time += entry->cpu_time;
}

struct digest *digest_new(void)
{
	struct digest *digest = g_new0(struct digest, 1);

	digest->scan.totals = &digest->totals;
	digest->scan.visit = add_entry;
	digest->rare = g_ref_string_new_intern(NAME_RARE);
	trie_init(&digest->trie);
	return digest;
}

void digest_free(struct digest *digest)
{
	if (!digest)
		return;
	trie_clear(&digest->trie);
	g_ref_string_release(digest->rare);
	g_free(digest);
}

void digest_add(struct digest *digest, struct history *history, const struct query *query)
{
	digest->scan.query = query;
	digest->by_thread = sort_order_command_key(&query->sort) == SORT_COMM;
	digest->demangle = history->settings->symbols.demangle;
	scan_run(&digest->scan, history);
}

const struct totals *digest_totals(const struct digest *digest)
{
	return &digest->totals;
}

static void release_name(void *name)
{
	if (name)
		g_ref_string_release(name);
}

/* By the index of their labels. A JVM tells its names only as it exits. */
static GPtrArray *name_jit_labels(const struct digest *digest)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(release_name);

	for (uint32_t i = 0; i < digest->trie.labels->len; i++) {
		const struct label *label = digest->trie.labels->pdata[i];
		struct frame_name name = {};

		if (label->jit.module)
			name = symbolize(label->jit.module, label->jit.offset, digest->demangle);
		g_ptr_array_add(names, name.symbol);
		release_name(name.dso);
	}
	return names;
}

void digest_foreach(const struct digest *digest,
		    void (*visit)(void *context, const struct named_stack *stack), void *context)
{
	const struct trie *trie = &digest->trie;
	/* No stack has more frames than there are twigs, and only the end is ever touched. */
	g_autofree struct named_frame *frames = g_new(struct named_frame, trie->twigs->len);
	g_autoptr(GPtrArray) jit_names = name_jit_labels(digest);
	struct named_frame *end = frames + trie->twigs->len;

	for (uint32_t i = TRUNK + 1; i < trie->twigs->len; i++) {
		struct named_stack stack = { .weight = twig_at(trie, i)->weight,
					     .cpu_time = twig_at(trie, i)->cpu_time };
		struct named_frame *outermost = end;
		uint32_t twig = i;

		if (!stack.weight && !stack.cpu_time)
			continue;
		for (; twig_at(trie, twig)->parent != TRUNK; twig = twig_at(trie, twig)->parent) {
			const struct label *label = label_of(trie, twig);

			*--outermost = label->frame;
			if (label->jit.module)
				outermost->symbol = jit_names->pdata[label->index];
		}
		stack.comm = label_of(trie, twig)->frame.symbol;
		stack.end = label_of(trie, twig)->end;
		stack.frames = outermost;
		stack.depth = end - outermost;
		visit(context, &stack);
	}
}
