/* Copies the stacks of a scan from their epochs into a call tree. */
#include "live/query/call_tree.h"

#include <stdlib.h>

#include "config/base/arrays.h"
#include "live/query/time_steps.h"
#include "symbols/core/build_id.h"
#include "symbols/core/srcline_cache.h"
#include "symbols/core/symbolize.h"

/*
 * The scan's memo has the tree's node for an epoch's node, by the top of its stack in the upper
 * half of the key. These mark its other keys.
 */
#define MEMO_TOP (UINT64_C(2) << 62)
#define MEMO_COPIES (UINT64_C(2) << 61) /* the tree's `copies` are of this epoch */
#define MEMO_LOCATION (UINT64_C(6) << 61)
#define MEMO_FRAME (UINT64_C(7) << 61)

/*
 * Most nodes of an epoch are met below one top only. A table by node has the first, and misses the
 * cache far less than the memo does.
 */
struct node_copy {
	uint32_t top; /* CALL_ROOT until the node is met */
	uint32_t copy;
};

struct stack_scan {
	struct scan scan;
	struct call_tree *tree;
	bool by_thread;
};

static char *intern_build_id(const struct module *module)
{
	const struct file_identity *identity = &module->identity;
	g_autofree char *digits = NULL;

	if (!identity->build_id_size && module->image)
		identity = &module->loaded_file.identity;
	if (!identity->build_id_size)
		return NULL;
	digits = build_id_text(identity->build_id, identity->build_id_size);
	return g_ref_string_new_intern(digits);
}

/* Of a file that could not be read, offsets must do as addresses. */
static struct segment segment_of(const struct frame *frame)
{
	const struct image *image = frame->module->image;

	for (size_t i = 0; image && image->segments && i < image->segments->len; i++) {
		struct segment segment = g_array_index(image->segments, struct segment, i);

		if (frame->offset - segment.offset < segment.size &&
		    (segment.address | segment.size) < LOCATION_ADDRESS_LIMIT / 2)
			return segment;
	}
	return (struct segment){ .size = LOCATION_ADDRESS_LIMIT / 2 };
}

static void set_binary(struct location *location, const struct frame *frame, bool with_address)
{
	uint64_t within;

	location->build_id = intern_build_id(frame->module);
	if (frame->module->kind != MODULE_FILE)
		return;
	location->path = g_ref_string_new_intern(frame->module->path);
	location->segment = segment_of(frame);
	within = frame->offset - location->segment.offset;
	/* The offsets of a module that brings its own names are not offsets in a file. */
	if (with_address && !frame->module->symbolizer && within < location->segment.size)
		location->address = location->segment.address + within;
}

/* The symbol cache keeps only a file's last name. `depth` counts the functions around this one. */
static char *find_source_path(const struct location *location, const struct frame *code,
			      size_t depth)
{
	const GArray *source = symbolize_lines(code->module, code->offset);
	size_t count = source ? source->len : 0;
	const size_t candidates[] = { count - 1 - depth, 0 };

	for (size_t i = 0; i < G_N_ELEMENTS(candidates) && depth < count; i++) {
		const struct source_frame *frame =
			&g_array_index(source, struct source_frame, candidates[i]);
		g_autofree char *name = g_path_get_basename(frame->file ?: "");
		g_autofree char *line = g_strdup_printf("%s:%u", name, frame->line);

		if (frame->file && !strcmp(line, location->srcline))
			return g_ref_string_new_intern(frame->file);
	}
	return g_ref_string_acquire(location->srcfile);
}

/* Interns the function and those around it, for pprof. `depth` returns how many those are. */
static uint32_t intern_whole_frame(struct call_tree *tree, const struct frame *frame,
				   const struct location *cached, size_t *depth)
{
	const char *colon = cached->srcline ? strrchr(cached->srcline, ':') : NULL;
	const struct source_frame *managed = cached->outer ? NULL : symbolize_managed(frame);
	struct location location = { .symbol = g_ref_string_new_intern(managed ? managed->name
									       : cached->symbol),
				     .first_line = managed ? managed->first_line : 0,
				     .dso = g_ref_string_acquire(cached->dso),
				     .kind = cached->kind };
	uint32_t index;

	if (cached->outer) {
		index = intern_whole_frame(tree, frame, cached->outer, depth);
		location.outer = tree->locations->pdata[index];
		++*depth;
	} else {
		location.name_status = cached->name_status;
		location.line_status = cached->line_status;
		set_binary(&location, frame,
			   tree->flags & CALLS_ADDRESSES || !strcmp(cached->symbol, NAME_UNKNOWN));
		*depth = 0;
	}
	if (colon) {
		location.source_path = find_source_path(cached, frame, *depth);
		location.line = strtoul(colon + 1, NULL, 10);
	}
	index = call_tree_intern(tree, &location);
	location_clear(&location);
	return index;
}

/* A later map can change a name, but has nothing to add to a frame with a source line. */
static bool is_named_late(const struct call_tree *tree, const struct frame *frame,
			  const struct location *cached)
{
	if (frame->module->kind != MODULE_JIT || cached->outer)
		return false;
	return !(tree->flags & CALLS_LABELLED) ||
	       (tree->flags & CALLS_ADDRESSES &&
		(!cached->srcline || cached->line_status != LINE_FOUND));
}

static uint32_t intern_unnamed(struct call_tree *tree, const struct frame *frame,
			       const struct location *cached)
{
	g_autoptr(GRefString) unknown = g_ref_string_new_intern(NAME_UNKNOWN);

	return call_tree_intern(tree, &(struct location){
					      .symbol = unknown,
					      .dso = unknown,
					      .kind = FRAME_JIT,
					      .line_status = tree->flags & CALLS_LABELLED
								     ? cached->line_status
								     : LINE_FOUND,
					      .unnamed = *frame,
				      });
}

uint32_t call_tree_intern_function(struct call_tree *tree, const struct location *location)
{
	return call_tree_intern(tree, &(struct location){ .symbol = location->symbol,
							  .dso = location->dso,
							  .kind = location->kind });
}

static uint32_t add_functions(struct call_tree *tree, struct scan *scan, uint32_t parent,
			      const struct location *cached)
{
	uint32_t *index;

	if (cached->outer)
		parent = add_functions(tree, scan, parent, cached->outer);
	index = index_map_at(&scan->memo, MEMO_LOCATION | cached->index);
	if (*index == INDEX_NONE)
		*index = call_tree_intern_function(tree, cached);
	return call_tree_child(tree, parent, *index, cached->outer);
}

static uint32_t add_frame(struct call_tree *tree, struct scan *scan, uint32_t parent, uint32_t node)
{
	const struct epoch *epoch = scan->symbols->epoch;
	const struct frame *frame = epoch_frame(epoch, node);
	const struct location *cached = node_location(scan->symbols, node);
	bool late = is_named_late(tree, frame, cached);
	uint32_t *index;
	size_t depth;

	if (!late && !(tree->flags & CALLS_LABELLED))
		return add_functions(tree, scan, parent, cached);
	/* A module has a new generation whenever its names may have changed. */
	if (tree->flags & CALLS_REFILLED && frame->offset == (uint64_t)(int32_t)frame->offset)
		index = index_map_at(&tree->frames, (uint64_t)frame->module->generation << 32 |
							    (uint32_t)frame->offset);
	else
		index = index_map_at(&scan->memo, MEMO_FRAME | epoch->nodes[node].frame);
	if (*index == INDEX_NONE)
		*index = late ? intern_unnamed(tree, frame, cached)
			      : intern_whole_frame(tree, frame, cached, &depth);
	return call_tree_child(tree, parent, *index, false);
}

static inline uint32_t find_copy(const struct call_tree *tree, const struct scan *scan,
				 uint32_t top, uint32_t node)
{
	if (tree->copies) {
		const struct node_copy *first = ARRAY_REACH(tree->copies, struct node_copy, node);

		if (first->top == top || first->top == CALL_ROOT)
			return first->top == top ? first->copy : INDEX_NONE;
	}
	return index_map_find(&scan->memo, (uint64_t)top << 32 | node);
}

static inline void note_copy(struct call_tree *tree, struct scan *scan, uint32_t node,
			     struct node_copy made)
{
	struct node_copy *first =
		tree->copies ? &g_array_index(tree->copies, struct node_copy, node) : NULL;

	if (first && first->top == CALL_ROOT)
		*first = made;
	else
		*index_map_at(&scan->memo, (uint64_t)made.top << 32 | node) = made.copy;
}

/* Stacks share their outer frames, so only those that are new below `top` are looked at. */
static void add_stack(struct call_tree *tree, struct scan *scan, uint32_t top,
		      const struct entry *entry)
{
	uint32_t unseen[MAX_STACK_LIMIT], copy = top, count = 0;

	for (uint32_t node = entry->stack; node != NODE_ROOT;
	     node = node_caller(scan->symbols, node)) {
		uint32_t known = find_copy(tree, scan, top, node);

		if (known != INDEX_NONE) {
			copy = known;
			break;
		}
		unseen[count++] = node;
	}
	if (count && copy == top && !(tree->flags & CALLS_LABELLED) &&
	    scan_repeats_command(scan, entry, unseen[count - 1]))
		count--;
	while (count--) {
		copy = add_frame(tree, scan, copy, unseen[count]);
		note_copy(tree, scan, unseen[count], (struct node_copy){ top, copy });
	}
	call_tree_add_self(tree, copy, SIDE_NOW, &CALL_WEIGHTS_OF(entry));
	if (scan->steps)
		time_steps_add_self(scan->steps,
				    &(struct step_self){ entry->weight, entry->cpu_time, copy },
				    tree->self_rows);
}

/* Makes room, and returns where the memo keeps the node that the entry's stack goes below. */
static uint32_t *find_top(struct call_tree *tree, struct scan *scan, uint64_t key)
{
	tree->demangle = scan->symbols->cache->settings->demangle;
	call_tree_update_names(tree, &scan->symbols->cache->qualifiers);
	if (call_tree_prune(tree))
		index_map_reset(&scan->memo);
	if (tree->is_wide && !tree->copies)
		tree->copies = g_array_new(false, true, sizeof(struct node_copy));
	if (tree->copies && index_map_find(&scan->memo, MEMO_COPIES) == INDEX_NONE) {
		*index_map_at(&scan->memo, MEMO_COPIES) = true;
		g_array_set_size(tree->copies, 0);
	}
	return index_map_at(&scan->memo, MEMO_TOP | key);
}

void call_tree_add_entry(struct call_tree *tree, struct scan *scan, const struct entry *entry,
			 uint64_t key, label_reader *get_labels)
{
	uint32_t *top = find_top(tree, scan, key);

	if (*top == INDEX_NONE) {
		struct label_set labels = {};

		get_labels(scan, entry, &labels);
		*top = call_tree_add_labels(tree, &labels);
	}
	add_stack(tree, scan, *top, entry);
}

uint32_t call_tree_add_name(struct call_tree *tree, uint32_t parent, enum frame_kind kind,
			    const char *name)
{
	g_autoptr(GRefString) symbol = g_ref_string_new_intern(name);
	const struct location location = { .symbol = symbol, .kind = kind };

	return call_tree_child(tree, parent, call_tree_intern(tree, &location), false);
}

static void add_under_command(struct scan *scan, const struct entry *entry)
{
	const struct stack_scan *stacks = (struct stack_scan *)scan;
	const struct task *task = &scan->symbols->epoch->tasks[entry->task];
	struct call_tree *tree = stacks->tree;
	enum stack_end end = tree->flags & CALLS_MARK_ENDS ? scan_stack_end(entry) : STACK_COMPLETE;
	uint32_t *top;

	if (!scan_location_passes(scan, node_location(scan->symbols, entry->stack)))
		return;
	top = find_top(tree, scan, (uint64_t)end << 32 | entry->task);
	if (*top == INDEX_NONE) {
		*top = call_tree_add_name(tree, CALL_ROOT, FRAME_COMMAND,
					  stacks->by_thread ? task->comm : task_process_comm(task));
		if (end != STACK_COMPLETE)
			*top = call_tree_add_name(tree, *top, FRAME_MARK, stack_end_mark(end));
	}
	add_stack(tree, scan, *top, entry);
}

void call_tree_add(struct call_tree *tree, struct history *history, const struct query *query)
{
	struct stack_scan stacks = {
		.scan = { .query = query,
			  .totals = &tree->totals,
			  .visit = add_under_command,
			  .steps = tree->steps },
		.tree = tree,
		.by_thread = sort_order_command_key(&query->sort) == SORT_COMM,
	};

	scan_run(&stacks.scan, history);
}
