#include "live/codec/served_limits.h"

#define SAMPLES_MAX 16000
#define BYTES_MAX (4 << 20)
#define LABEL_BYTES_MAX 2048

/* For the comments that follow the samples, and for indexes of strings that take a byte more. */
#define BYTES_SPARE (256 << 10)

char *served_cut_label(const char *text)
{
	/* A byte that is not UTF-8 is written as three. */
	char *cut = strlen(text) > LABEL_BYTES_MAX / 3 ? g_utf8_make_valid(text, -1) : NULL;

	if (cut && strlen(cut) > LABEL_BYTES_MAX)
		*g_utf8_prev_char(cut + LABEL_BYTES_MAX + 1) = '\0';
	return cut;
}

void served_fit_tree(struct call_tree *tree, uint64_t (*encoded_bytes)(const void *context),
		     const void *context)
{
	for (bool prunes = true;;) {
		const uint32_t before = tree->count;
		double excess = (double)(tree->self_rows - 1) / SAMPLES_MAX;

		if (excess <= 1)
			excess = (double)encoded_bytes(context) / (BYTES_MAX - BYTES_SPARE);
		if (excess <= 1)
			return;
		if (prunes) {
			tree->limit = excess > 2 ? before / 2 : before;
			call_tree_prune(tree);
			prunes = tree->count < before;
		} else if (!call_tree_coarsen(tree)) {
			return;
		}
	}
}
