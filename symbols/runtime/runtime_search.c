#include "symbols/runtime/runtime_search.h"

#include "config/base/clock.h"

/* A program without the binary is looked at again once a slice, and while it is starting. */
#define STARTING_MAPPINGS 32

#define LOAD_TIMEOUT NSEC_PER_SEC

struct scan {
	const struct runtime_search *search;
	const struct runtime_sample *sample;
	const struct mapping *largest; /* V8 maps a part of its binary a second time */
	const struct mapping *largest_file;
	bool undecided;
	bool worth_waiting;
};

bool runtime_name_has_prefix(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (*name == **prefixes && g_str_has_prefix(name, *prefixes))
			return true;
	return false;
}

static uint32_t mapping_count(const struct runtime_sample *sample)
{
	size_t count = address_space_count(sample->space);

	return MIN(count, STARTING_MAPPINGS);
}

bool runtime_search_is_due(const struct runtime_search *search, const struct runtime_sample *sample)
{
	return index_map_find(&search->native, sample->program) != mapping_count(sample);
}

void runtime_search_give_up(struct runtime_search *search, const struct runtime_sample *sample)
{
	*index_map_at(&search->native, sample->program) = mapping_count(sample);
}

/* A binary is shown to the runtimes before its symbols are read. */
static bool awaits_detection(const struct module *module)
{
	enum module_state state = module->state;
	const struct image *image = module->image;

	return state == MODULE_IDLE || state == MODULE_LOADING ||
	       (image && !(image->finished & IMAGE_SYMTAB));
}

static bool is_larger(const struct mapping *mapping, const struct mapping *other)
{
	return !other || mapping->end - mapping->start > other->end - other->start;
}

static void consider(struct scan *scan, const struct mapping *mapping)
{
	const struct mapping *largest = scan->largest;

	if (!largest ||
	    (mapping->module->image == largest->module->image && is_larger(mapping, largest)))
		scan->largest = mapping;
}

static void look_into(struct scan *scan, const struct mapping *mapping, bool is_likely)
{
	const struct runtime_sample *sample = scan->sample;
	struct module *module = mapping->module;
	bool undecided = awaits_detection(module);

	if (runtime_binary_of(module, scan->search->ops)) {
		consider(scan, mapping);
	} else if (is_likely) {
		sample->request_module(sample->context, module);
		undecided |= module->state == MODULE_LOADING;
		scan->undecided |= undecided;
		scan->worth_waiting |=
			undecided && sample->now < module->requested_at + LOAD_TIMEOUT;
	}
}

static bool visit_mapping(const struct mapping *mapping, void *context)
{
	struct scan *scan = context;

	if (mapping->module->kind == MODULE_FILE && is_larger(mapping, scan->largest_file))
		scan->largest_file = mapping;
	look_into(scan, mapping, scan->search->is_usual_name(mapping->module->name));
	return false;
}

/* The middle of the mapping is clear of the pages that it shares with other segments. */
static bool find_bias(const struct mapping *mapping, uint64_t *bias)
{
	uint64_t middle = mapping->start + (mapping->end - mapping->start) / 2, address;

	if (!image_address(mapping->module->image, mapping_frame(mapping, middle).offset, &address))
		return false;
	*bias = middle - address;
	return true;
}

/* It looks at all that the process maps, since it may be sampled for long in libc or the kernel. */
struct runtime_found runtime_search_run(struct runtime_search *search,
					const struct runtime_sample *sample, bool in_generated_code)
{
	struct scan scan = { .search = search, .sample = sample };
	struct runtime_found found = {};

	address_space_search(sample->space, visit_mapping, &scan);
	if (!scan.largest && in_generated_code && scan.largest_file)
		look_into(&scan, scan.largest_file, true);
	if (scan.largest && find_bias(scan.largest, &found.bias))
		found.module = scan.largest->module;
	found.worth_waiting = !found.module && scan.worth_waiting;
	*index_map_at(&search->native, sample->program) =
		found.module || scan.undecided ? INDEX_NONE : mapping_count(sample);
	return found;
}
