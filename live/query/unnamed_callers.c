#include "live/query/unnamed_callers.h"

#include "symbols/runtime/runtime.h"
#include "symbols/unwind/unwind.h"

enum {
	TRAIT_KNOWN = 1,
	TRAIT_UNNAMED = 2,
	TRAIT_INTERPRETS = 4,
	/* If it calls an interpreter, it is like Debian's ruby: a main() that calls libruby. */
	TRAIT_LAUNCHER = 8,
};

void unnamed_callers_init(struct unnamed_callers *unnamed, const struct scan *scan)
{
	const struct epoch_fill *fill = &scan->symbols->fill;

	*unnamed = (struct unnamed_callers){
		.scan = scan,
		.codes = g_array_new(false, true, sizeof(struct unnamed_code)),
		.lists = g_new0(uint32_t, scan->query->children ? fill->nodes : NODE_ROOT + 1),
		.traits = g_new0(uint8_t, fill->frames),
	};
	g_array_set_size(unnamed->codes, UNNAMED_END + 1);
	unnamed_code_at(unnamed, UNNAMED_END)->without_launchers = UNNAMED_END;
	unnamed->lists[NODE_ROOT] = UNNAMED_END;
}

void unnamed_callers_clear(struct unnamed_callers *unnamed)
{
	g_array_unref(unnamed->codes);
	g_free(unnamed->lists);
	g_free(unnamed->traits);
}

static uint8_t find_traits(const struct scan *scan, uint32_t node)
{
	const struct location *location = node_location(scan->symbols, node);
	const struct module *module = epoch_frame(scan->symbols->epoch, node)->module;
	uint8_t traits = TRAIT_KNOWN;

	if (location->kind == FRAME_MANAGED || image_interpreter(module->image))
		traits |= TRAIT_INTERPRETS;
	if (location->name_status == NAME_FOUND || !scan_location_passes(scan, location))
		return traits;
	if (location->name_status == NAME_STRIPPED && runtime_is_interpreter_name(location->dso))
		return traits & TRAIT_INTERPRETS ? traits : traits | TRAIT_UNNAMED | TRAIT_LAUNCHER;
	return traits | TRAIT_UNNAMED;
}

static inline uint8_t traits_of(struct unnamed_callers *unnamed, uint32_t node)
{
	uint8_t *traits = &unnamed->traits[unnamed->scan->symbols->epoch->nodes[node].frame];

	if (!*traits)
		*traits = find_traits(unnamed->scan, node);
	return *traits;
}

bool unnamed_is_innermost(struct unnamed_callers *unnamed, uint32_t stack)
{
	return traits_of(unnamed, stack) & TRAIT_UNNAMED;
}

static bool is_same_code(struct epoch_symbols *symbols, uint32_t node, uint32_t other)
{
	const struct location *a, *b;

	if (epoch_frame(symbols->epoch, node)->module != epoch_frame(symbols->epoch, other)->module)
		return false;
	a = node_location(symbols, node);
	b = node_location(symbols, other);
	return a->name_status == b->name_status && a->dso == b->dso;
}

/* Returns the list with the node's code in it. */
static uint32_t add_code(struct unnamed_callers *unnamed, uint32_t list, uint32_t node)
{
	struct unnamed_code code = { node, list,
				     .without_launchers =
					     unnamed_code_at(unnamed, list)->without_launchers };

	for (uint32_t at = list; at != UNNAMED_END; at = unnamed_code_at(unnamed, at)->next)
		if (is_same_code(unnamed->scan->symbols, node, unnamed_code_at(unnamed, at)->node))
			return list;
	if (!(traits_of(unnamed, node) & TRAIT_LAUNCHER))
		code.without_launchers = code.without_launchers == list
						 ? unnamed->codes->len
						 : add_code(unnamed, code.without_launchers, node);
	return g_array_append_val(unnamed->codes, code)->len - 1;
}

static inline uint32_t as_seen_from(const struct unnamed_callers *unnamed, uint32_t list,
				    uint8_t traits)
{
	return traits & TRAIT_INTERPRETS ? unnamed_code_at(unnamed, list)->without_launchers : list;
}

uint32_t unnamed_callers_of(struct unnamed_callers *unnamed, uint32_t stack)
{
	const struct epoch_symbols *symbols = unnamed->scan->symbols;
	uint32_t unseen[MAX_STACK_LIMIT], count = 0, node = node_caller(symbols, stack), list;

	if (!unnamed->scan->query->children)
		return UNNAMED_END;
	for (; !unnamed->lists[node]; node = node_caller(symbols, node))
		unseen[count++] = node;
	for (list = unnamed->lists[node]; count--;) {
		const uint8_t traits = traits_of(unnamed, unseen[count]);

		list = as_seen_from(unnamed, list, traits);
		if (traits & TRAIT_UNNAMED)
			list = add_code(unnamed, list, unseen[count]);
		unnamed->lists[unseen[count]] = list;
	}
	return as_seen_from(unnamed, list, traits_of(unnamed, stack));
}
