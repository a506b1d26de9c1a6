/*
 * Decodes the branch stacks of -b and -j. Each branch in a sample counts by itself. Its payload has
 * the source as its first frame, the target as its second, and one byte for the prediction.
 */
#include <linux/perf_event.h>

#include "live/events/decoder_ops.h"

enum prediction {
	PREDICTION_UNKNOWN,
	PREDICTION_RIGHT,
	PREDICTION_WRONG,
};

static const char *const *branches_keys(void *state G_GNUC_UNUSED)
{
	static const char *const keys[] = {
		"symbol_from", "symbol_to", "dso_from", "dso_to", "mispredict", NULL,
	};

	return keys;
}

/* Some PMUs hand over the slots that they have not filled yet. */
static bool is_filled(const struct perf_branch_entry *branch)
{
	return branch->from || branch->to;
}

static struct frame end_at(const struct sample_ctx *ctx, uint64_t address)
{
	if (ctx->record->sample.mode == SAMPLE_GUEST)
		return ctx->stack->frames[0];
	return sample_frame_at(ctx, address, address_is_kernel(address));
}

static void count_branch(const struct sample_ctx *ctx, uint64_t weight)
{
	const struct perf_branch_entry *branch = ctx->branch;
	uint8_t prediction = branch->predicted ? PREDICTION_RIGHT : PREDICTION_UNKNOWN;
	struct payload payload = {
		.frame_count = 2,
		.frames = { end_at(ctx, branch->from), end_at(ctx, branch->to) },
		.size = sizeof(prediction),
		.bytes = &prediction,
	};
	const struct stack source = { payload.frames, 1, 1 };
	bool flat = ctx->stack->depth == 1 && ctx->end == UNWIND_COMPLETE;

	if (branch->mispred)
		prediction = PREDICTION_WRONG;
	sample_add_entry(ctx, &payload, flat ? &source : ctx->stack, weight);
}

/* The branches share the sample's weight, and count oldest first. */
static void branches_take(void *state G_GNUC_UNUSED, const struct sample_ctx *ctx)
{
	const struct sample_record *sample = &ctx->record->sample;
	struct record record = *ctx->record;
	struct sample_ctx each = *ctx;
	uint64_t weight = sample->weight;
	uint32_t left = 0;

	for (uint32_t i = 0; i < sample->branch_count; i++)
		left += is_filled(&sample->branches[i]);
	if (!left)
		sample_add_entry(ctx, NULL, ctx->stack, weight);
	each.record = &record;
	for (uint32_t i = sample->branch_count; left; i--) {
		uint64_t share = weight / left;

		each.branch = &sample->branches[i - 1];
		if (!is_filled(each.branch))
			continue;
		count_branch(&each, share);
		record.sample.ticks = 0; /* the CPU time that they stand for passed only once */
		weight -= share;
		left--;
	}
}

static char *branches_value(void *state G_GNUC_UNUSED, const struct payload *payload,
			    const char *key, struct symbol_cache *cache)
{
	static const char *const mispredicted[] = {
		[PREDICTION_UNKNOWN] = NAME_NO_VALUE,
		[PREDICTION_RIGHT] = "N",
		[PREDICTION_WRONG] = "Y",
	};
	const struct location *location;

	if (!payload->frame_count)
		return g_ref_string_new_intern(NAME_NO_VALUE);
	if (!strcmp(key, "mispredict"))
		return g_ref_string_new_intern(mispredicted[payload->bytes[0]]);
	location = symbol_cache_location(
		cache, symbol_cache_lookup(cache, &payload->frames[g_str_has_suffix(key, "_to")]));
	return g_ref_string_acquire(g_str_has_prefix(key, "dso") ? location->dso
								 : location->symbol);
}

const struct event_decoder_ops branches_decoder = {
	.take = branches_take,
	.keys = branches_keys,
	.value = branches_value,
};
