#include "live/codec/pprof_sample_tree.h"

#include "mmap_ring/sampled_event.h"

#define WHOLE_SHARE 0x1p48

void sample_tree_init(struct sample_tree *tree)
{
	*tree = (struct sample_tree){
		.twigs = g_array_new(false, true, sizeof(struct twig)),
		.terms = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
		.indexes = g_hash_table_new(g_bytes_hash, g_bytes_equal),
	};
	g_array_set_size(tree->twigs, SAMPLE_TREE_GROUND + 1);
}

void sample_tree_clear(struct sample_tree *tree)
{
	g_hash_table_unref(tree->indexes);
	g_ptr_array_unref(tree->terms);
	index_map_clear(&tree->children);
	g_array_unref(tree->twigs);
}

uint32_t sample_tree_add_term(struct sample_tree *tree, GBytes *term)
{
	uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(tree->indexes, term));

	if (known) {
		g_bytes_unref(term);
		return known - 1;
	}
	g_ptr_array_add(tree->terms, term);
	g_hash_table_insert(tree->indexes, term, GUINT_TO_POINTER(tree->terms->len));
	return tree->terms->len - 1;
}

uint32_t sample_tree_child(struct sample_tree *tree, uint32_t parent, uint32_t term)
{
	uint32_t *child = index_map_at(&tree->children, (uint64_t)parent << 32 | term);

	if (*child == INDEX_NONE) {
		struct twig twig = { .parent = parent, .term = term };

		*child = tree->twigs->len;
		g_array_append_val(tree->twigs, twig);
	}
	return *child;
}

static bool is_label_set(const struct sample_tree *tree, uint32_t twig)
{
	return sample_tree_twig(tree, twig)->parent == SAMPLE_TREE_GROUND;
}

uint64_t *sample_tree_shares(const struct sample_tree *tree)
{
	const uint32_t count = tree->twigs->len;
	g_autofree double *wholes = g_new0(double, EVENTS_MAX);
	g_autofree uint16_t *events = g_new0(uint16_t, count);
	uint64_t *shares = g_new0(uint64_t, count);

	for (uint32_t i = SAMPLE_TREE_GROUND + 1; i < count; i++) {
		events[i] = is_label_set(tree, i) ? label_set_of(sample_tree_term(tree, i))->event
						  : events[sample_tree_twig(tree, i)->parent];
		wholes[events[i]] += (double)sample_tree_twig(tree, i)->weight;
	}
	for (uint32_t i = count - 1; i != SAMPLE_TREE_GROUND; i--) {
		const struct twig *twig = sample_tree_twig(tree, i);

		if (twig->weight)
			shares[i] +=
				(uint64_t)((double)twig->weight / wholes[events[i]] * WHOLE_SHARE);
		shares[twig->parent] += shares[i];
	}
	return shares;
}

/* What a twig is to be in the next tree: a new reference, or NULL to join its parent. */
typedef GBytes *graft_fn(const struct sample_tree *old, uint32_t twig, const void *context);

static void regraft(struct sample_tree *tree, graft_fn *graft, const void *context)
{
	struct sample_tree old = *tree;
	g_autofree uint32_t *moved = g_new0(uint32_t, old.twigs->len);

	sample_tree_init(tree);
	for (uint32_t i = SAMPLE_TREE_GROUND + 1; i < old.twigs->len; i++) {
		const struct twig *twig = sample_tree_twig(&old, i);
		GBytes *term = graft(&old, i, context);

		moved[i] = moved[twig->parent];
		if (term)
			moved[i] =
				sample_tree_child(tree, moved[i], sample_tree_add_term(tree, term));
		sample_tree_twig(tree, moved[i])->samples += twig->samples;
		sample_tree_twig(tree, moved[i])->weight += twig->weight;
		sample_tree_twig(tree, moved[i])->cpu_time += twig->cpu_time;
	}
	sample_tree_clear(&old);
}

static const struct cut {
	bool of_badges;
	unsigned int spares; /* the heaviest twigs, up to one in this many of the limit */
	GBytes *(*coarsen)(GBytes *term); /* NULL: the branch becomes one `[rare]` frame */
} cuts[] = {
	{ true, 800, label_set_without_thread },
	{ false, 8, spot_without_address },
	{ true, 200, label_set_without_process },
	{ true, 50, label_set_without_names },
	{ false, 5, NULL },
};

struct cutting {
	const struct cut *cut;
	const uint64_t *shares;
	uint64_t threshold;
	GBytes *rare;
};

/* A share that fewer than `spared` of the cut's twigs reach. */
static uint64_t pick_threshold(const struct sample_tree *tree, const struct cutting *cutting,
			       uint32_t spared)
{
	uint32_t by_magnitude[64] = {}, heavier = 0;
	unsigned int bits = 63;

	for (uint32_t i = SAMPLE_TREE_GROUND + 1; i < tree->twigs->len; i++)
		if (is_label_set(tree, i) == cutting->cut->of_badges)
			by_magnitude[g_bit_storage(cutting->shares[i])]++;
	while (bits && (heavier += by_magnitude[bits]) < spared)
		bits--;
	return bits ? UINT64_C(1) << bits : 0;
}

static GBytes *graft_cut(const struct sample_tree *old, uint32_t twig, const void *context)
{
	const struct cutting *cutting = context;
	uint32_t parent = sample_tree_twig(old, twig)->parent;

	if (is_label_set(old, twig) != cutting->cut->of_badges ||
	    cutting->shares[twig] >= cutting->threshold)
		return g_bytes_ref(sample_tree_term(old, twig));
	if (cutting->cut->coarsen)
		return cutting->cut->coarsen(sample_tree_term(old, twig));
	if (is_label_set(old, parent) || cutting->shares[parent] >= cutting->threshold)
		return g_bytes_ref(cutting->rare);
	return NULL;
}

void sample_tree_thin(struct sample_tree *tree, uint32_t limit)
{
	g_autoptr(GBytes) rare = spot_new_rare();

	for (size_t i = 0; i < G_N_ELEMENTS(cuts) && tree->twigs->len > limit / 2; i++) {
		g_autofree uint64_t *shares = sample_tree_shares(tree);
		struct cutting cutting = { .cut = &cuts[i], .shares = shares, .rare = rare };

		cutting.threshold = pick_threshold(tree, &cutting, limit / cuts[i].spares);
		if (cutting.threshold)
			regraft(tree, graft_cut, &cutting);
	}
}

static GBytes *graft_named(const struct sample_tree *old, uint32_t twig, const void *demangle)
{
	GBytes *term = sample_tree_term(old, twig);

	return is_label_set(old, twig) ? g_bytes_ref(term)
				       : spot_name_late(term, *(const bool *)demangle);
}

void sample_tree_name_late(struct sample_tree *tree, bool demangle)
{
	regraft(tree, graft_named, &demangle);
}
