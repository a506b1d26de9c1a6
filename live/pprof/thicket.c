#include "live/pprof/thicket.h"

#include "mmap_ring/sampled_event.h"

#define WHOLE_SHARE 0x1p48

void thicket_init(struct thicket *thicket)
{
	*thicket = (struct thicket){
		.twigs = g_array_new(false, true, sizeof(struct twig)),
		.terms = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
		.indexes = g_hash_table_new(g_bytes_hash, g_bytes_equal),
	};
	g_array_set_size(thicket->twigs, THICKET_GROUND + 1);
}

void thicket_clear(struct thicket *thicket)
{
	g_hash_table_unref(thicket->indexes);
	g_ptr_array_unref(thicket->terms);
	index_map_clear(&thicket->children);
	g_array_unref(thicket->twigs);
}

uint32_t thicket_add_term(struct thicket *thicket, GBytes *term)
{
	uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(thicket->indexes, term));

	if (known) {
		g_bytes_unref(term);
		return known - 1;
	}
	g_ptr_array_add(thicket->terms, term);
	g_hash_table_insert(thicket->indexes, term, GUINT_TO_POINTER(thicket->terms->len));
	return thicket->terms->len - 1;
}

uint32_t thicket_child(struct thicket *thicket, uint32_t parent, uint32_t term)
{
	uint32_t *child = index_map_at(&thicket->children, (uint64_t)parent << 32 | term);

	if (*child == INDEX_NONE) {
		struct twig twig = { .parent = parent, .term = term };

		*child = thicket->twigs->len;
		g_array_append_val(thicket->twigs, twig);
	}
	return *child;
}

static bool is_badge(const struct thicket *thicket, uint32_t twig)
{
	return thicket_twig(thicket, twig)->parent == THICKET_GROUND;
}

uint64_t *thicket_shares(const struct thicket *thicket)
{
	const uint32_t count = thicket->twigs->len;
	g_autofree double *wholes = g_new0(double, EVENTS_MAX);
	g_autofree uint16_t *events = g_new0(uint16_t, count);
	uint64_t *shares = g_new0(uint64_t, count);

	for (uint32_t i = THICKET_GROUND + 1; i < count; i++) {
		events[i] = is_badge(thicket, i) ? badge_of(thicket_term(thicket, i))->event
						 : events[thicket_twig(thicket, i)->parent];
		wholes[events[i]] += (double)thicket_twig(thicket, i)->weight;
	}
	for (uint32_t i = count - 1; i != THICKET_GROUND; i--) {
		const struct twig *twig = thicket_twig(thicket, i);

		if (twig->weight)
			shares[i] +=
				(uint64_t)((double)twig->weight / wholes[events[i]] * WHOLE_SHARE);
		shares[twig->parent] += shares[i];
	}
	return shares;
}

/* What a twig is to be in the next thicket: a new reference, or NULL to join its parent. */
typedef GBytes *graft_fn(const struct thicket *old, uint32_t twig, const void *context);

static void regraft(struct thicket *thicket, graft_fn *graft, const void *context)
{
	struct thicket old = *thicket;
	g_autofree uint32_t *moved = g_new0(uint32_t, old.twigs->len);

	thicket_init(thicket);
	for (uint32_t i = THICKET_GROUND + 1; i < old.twigs->len; i++) {
		const struct twig *twig = thicket_twig(&old, i);
		GBytes *term = graft(&old, i, context);

		moved[i] = moved[twig->parent];
		if (term)
			moved[i] =
				thicket_child(thicket, moved[i], thicket_add_term(thicket, term));
		thicket_twig(thicket, moved[i])->samples += twig->samples;
		thicket_twig(thicket, moved[i])->weight += twig->weight;
	}
	thicket_clear(&old);
}

static const struct cut {
	bool of_badges;
	unsigned int spares; /* the heaviest twigs, up to one in this many of the limit */
	GBytes *(*coarsen)(GBytes *term); /* NULL: the branch becomes one `[rare]` frame */
} cuts[] = {
	{ true, 800, badge_without_thread },
	{ false, 8, spot_without_address },
	{ true, 200, badge_without_process },
	{ true, 50, badge_without_names },
	{ false, 5, NULL },
};

struct cutting {
	const struct cut *cut;
	const uint64_t *shares;
	uint64_t threshold;
	GBytes *rare;
};

/* A share that fewer than `spared` of the cut's twigs reach. */
static uint64_t pick_threshold(const struct thicket *thicket, const struct cutting *cutting,
			       uint32_t spared)
{
	uint32_t by_magnitude[64] = {}, heavier = 0;
	unsigned int bits = 63;

	for (uint32_t i = THICKET_GROUND + 1; i < thicket->twigs->len; i++)
		if (is_badge(thicket, i) == cutting->cut->of_badges)
			by_magnitude[g_bit_storage(cutting->shares[i])]++;
	while (bits && (heavier += by_magnitude[bits]) < spared)
		bits--;
	return bits ? UINT64_C(1) << bits : 0;
}

static GBytes *graft_cut(const struct thicket *old, uint32_t twig, const void *context)
{
	const struct cutting *cutting = context;
	uint32_t parent = thicket_twig(old, twig)->parent;

	if (is_badge(old, twig) != cutting->cut->of_badges ||
	    cutting->shares[twig] >= cutting->threshold)
		return g_bytes_ref(thicket_term(old, twig));
	if (cutting->cut->coarsen)
		return cutting->cut->coarsen(thicket_term(old, twig));
	if (is_badge(old, parent) || cutting->shares[parent] >= cutting->threshold)
		return g_bytes_ref(cutting->rare);
	return NULL;
}

void thicket_thin(struct thicket *thicket, uint32_t limit)
{
	g_autoptr(GBytes) rare = spot_new_rare();

	for (size_t i = 0; i < G_N_ELEMENTS(cuts) && thicket->twigs->len > limit / 2; i++) {
		g_autofree uint64_t *shares = thicket_shares(thicket);
		struct cutting cutting = { .cut = &cuts[i], .shares = shares, .rare = rare };

		cutting.threshold = pick_threshold(thicket, &cutting, limit / cuts[i].spares);
		if (cutting.threshold)
			regraft(thicket, graft_cut, &cutting);
	}
}

static GBytes *graft_named(const struct thicket *old, uint32_t twig, const void *demangle)
{
	GBytes *term = thicket_term(old, twig);

	return is_badge(old, twig) ? g_bytes_ref(term)
				   : spot_name_late(term, *(const bool *)demangle);
}

void thicket_name_late(struct thicket *thicket, bool demangle)
{
	regraft(thicket, graft_named, &demangle);
}
