/*
 * Decodes the data addresses of --mem. A payload's first frame names the memory region. If the data
 * may be a variable of a binary, a second frame points into that binary's code.
 */
#include <inttypes.h>
#include <linux/perf_event.h>

#include "live/events/decoder_ops.h"
#include "symbols/core/data_regions.h"
#include "symbols/core/image.h"
#include "symbols/core/symbolize.h"

#define LATENCY_NOT_KEPT UINT64_MAX

struct memory {
	struct module *kernel;
	struct module *unknown;
	atomic_bool keeps_latency; /* it makes nearly every payload a new one */
};

/* A payload's bytes. It has no padding, since payloads are compared by their bytes. */
struct access {
	struct data_address clue;
	uint64_t source; /* union perf_mem_data_src, with the level alone */
	uint64_t latency;
};

static void *memory_open(const struct sampled_event *event G_GNUC_UNUSED,
			 const struct settings *settings, void **shared G_GNUC_UNUSED,
			 GError **error G_GNUC_UNUSED)
{
	struct memory *memory = g_new0(struct memory, 1);

	memory->keeps_latency = settings->output.trace;
	memory->kernel = module_new(MODULE_UNKNOWN, "[kernel]");
	memory->unknown = module_new(MODULE_UNKNOWN, NAME_UNKNOWN);
	return memory;
}

static void memory_close(void *state)
{
	struct memory *memory = state;

	module_unref(memory->unknown);
	module_unref(memory->kernel);
	g_free(memory);
}

static const char *const *memory_keys(void *state G_GNUC_UNUSED)
{
	static const char *const keys[] = { "symbol_daddr", "dso_daddr", "mem", "local_weight",
					    NULL };

	return keys;
}

static void memory_keep(void *state, const char *key)
{
	if (!strcmp(key, "local_weight"))
		((struct memory *)state)->keeps_latency = true;
}

static void locate(const struct memory *memory, const struct sample_ctx *ctx,
		   struct payload *payload, struct data_address *clue)
{
	const struct sample_record *sample = &ctx->record->sample;
	struct module **region = &payload->frames[payload->frame_count++].module;
	uint64_t code;

	*region = memory->unknown;
	if (sample->mode == SAMPLE_GUEST)
		return;
	if (address_is_kernel(sample->address)) {
		*region = memory->kernel;
		return;
	}
	*region = regions_find(ctx->data, sample->address) ?: memory->unknown;
	if (regions_find_binary(ctx->data, sample->address, &code, clue))
		payload->frames[payload->frame_count++] = sample_frame_at(ctx, code, false);
}

static void memory_take(void *state, const struct sample_ctx *ctx)
{
	const union perf_mem_data_src level = { .mem_lvl = 0x3fff,
						.mem_lvl_num = 0xf,
						.mem_remote = 1 };
	const struct sample_record *sample = &ctx->record->sample;
	const struct memory *memory = state;
	struct access access = {
		.source = sample->data_source & level.val,
		.latency = memory->keeps_latency ? sample->latency : LATENCY_NOT_KEPT,
	};
	struct payload payload = { .size = sizeof(access), .bytes = (const uint8_t *)&access };

	if (sample->address)
		locate(memory, ctx, &payload, &access.clue);
	sample_add_entry(ctx, &payload, ctx->stack, sample->weight);
}

/* The kernel has two ways to tell a level: a number, and before that a bit for each. */
static const char *level_name(union perf_mem_data_src source)
{
	static const char *const by_number[16] = {
		[1] = "L1",	[2] = "L2",   [3] = "L3",	[4] = "L4",    [5] = "L2 MHB",
		[6] = "MSC",	[7] = "L0",   [8] = "uncached", [9] = "CXL",   [10] = "I/O",
		[11] = "cache", [12] = "LFB", [13] = "RAM",	[14] = "PMEM",
	};
	static const struct {
		unsigned int bits;
		const char *name;
	} by_bit[] = {
		{ PERF_MEM_LVL_L1, "L1" },
		{ PERF_MEM_LVL_LFB, "LFB" },
		{ PERF_MEM_LVL_L2, "L2" },
		{ PERF_MEM_LVL_L3, "L3" },
		{ PERF_MEM_LVL_LOC_RAM, "RAM" },
		{ PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, "RAM" },
		{ PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, "cache" },
		{ PERF_MEM_LVL_IO, "I/O" },
		{ PERF_MEM_LVL_UNC, "uncached" },
	};
	const char *name = NULL;

	if (by_number[source.mem_lvl_num])
		return by_number[source.mem_lvl_num];
	for (size_t i = 0; i < G_N_ELEMENTS(by_bit); i++) {
		if (source.mem_lvl & by_bit[i].bits)
			name = name ? "several levels" : by_bit[i].name;
	}
	return name;
}

static char *describe_level(union perf_mem_data_src source)
{
	const unsigned int far = PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 |
				 PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2;
	const char *name = level_name(source), *outcome = "";

	if (!name)
		return g_strdup(NAME_NO_VALUE);
	if (source.mem_lvl & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS))
		outcome = source.mem_lvl & PERF_MEM_LVL_HIT ? " hit" : " miss";
	return g_strconcat(source.mem_remote || source.mem_lvl & far ? "remote " : "", name,
			   outcome, NULL);
}

static char *describe_latency(uint64_t latency)
{
	if (latency == LATENCY_NOT_KEPT)
		return g_strdup(NAME_NOT_KEPT);
	return latency ? g_strdup_printf("%" PRIu64, latency) : g_strdup(NAME_NO_VALUE);
}

/* The variable if one is wanted and known, else the binary, else the region. */
static const char *name_data(const struct payload *payload, bool variable, bool demangled)
{
	const struct access *access = (const void *)payload->bytes;
	const struct frame *code = &payload->frames[1];
	const struct image *image = payload->frame_count > 1 ? code->module->image : NULL;
	uint64_t address;

	if (!payload->frame_count)
		return NAME_NO_VALUE;
	if (!image || !image->variables ||
	    !variables_address(image->variables, code->offset, &access->clue, &address))
		return payload->frames[0].module->name;
	return (variable ? variables_name(image->variables, address, demangled) : NULL)
		       ?: code->module->name;
}

static char *memory_value(void *state G_GNUC_UNUSED, const struct payload *payload, const char *key,
			  struct symbol_cache *cache)
{
	const struct access *access = (const void *)payload->bytes;
	g_autofree char *text = NULL;

	if (!payload->size)
		return g_ref_string_new_intern(NAME_NO_VALUE);
	if (!strcmp(key, "mem"))
		text = describe_level((union perf_mem_data_src){ .val = access->source });
	else if (!strcmp(key, "local_weight"))
		text = describe_latency(access->latency);
	return g_ref_string_new_intern(text
					       ?: name_data(payload, !strcmp(key, "symbol_daddr"),
							    cache->settings->demangle));
}

const struct event_decoder_ops memory_decoder = {
	.open = memory_open,
	.close = memory_close,
	.take = memory_take,
	.keys = memory_keys,
	.keep = memory_keep,
	.value = memory_value,
};
