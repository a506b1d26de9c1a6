#include "symbols/runtime/jit_table.h"

#include <glib.h>

#include "config/base/compare.h"

/* Longer than a sample can be parked. */
#define COVERED_KEPT (5 * NSEC_PER_SEC)

/* How long code may have run before a JIT with exact timestamps reports it. */
#define REPORT_DELAY NSEC_PER_SEC

/* With the tree's node and malloc's share. */
#define PIECE_BYTES 96

struct entry {
	unsigned int references;
	bool forgot; /* what it covered */
	uint64_t serial;
	struct time_span born;
	GArray *covered; /* pieces, in order; NULL if none */
	struct jit_body *body;
	GBytes *eh_frame;
	char name[];
};

/* A part of an entry. */
struct piece {
	uint64_t start;
	uint64_t end;
	struct entry *entry;
};

struct jit_table {
	GTree *pieces;	 /* those on top, by their end */
	GQueue covering; /* entries that remember what they covered, oldest first */
	struct jit_progress progress;
	size_t bytes;
	size_t limit;
};

static size_t entry_bytes(const struct entry *entry)
{
	return sizeof(*entry) + strlen(entry->name) + 1 + (entry->body ? sizeof(*entry->body) : 0) +
	       (entry->eh_frame ? PIECE_BYTES + g_bytes_get_size(entry->eh_frame) : 0);
}

static void entry_unref(struct jit_table *table, struct entry *entry)
{
	if (--entry->references)
		return;
	table->bytes -= entry_bytes(entry);
	g_bytes_unref(entry->eh_frame);
	g_free(entry->body);
	g_free(entry);
}

static struct piece piece_make(struct jit_table *table, uint64_t start, uint64_t end,
			       struct entry *entry)
{
	entry->references++;
	table->bytes += PIECE_BYTES;
	return (struct piece){ start, end, entry };
}

static void piece_clear(struct jit_table *table, const struct piece *piece)
{
	table->bytes -= PIECE_BYTES;
	entry_unref(table, piece->entry);
}

static void insert_piece(struct jit_table *table, uint64_t start, uint64_t end, struct entry *entry)
{
	struct piece piece = piece_make(table, start, end, entry);

	g_tree_insert(table->pieces, GSIZE_TO_POINTER(end), g_memdup2(&piece, sizeof(piece)));
}

static void remove_piece(struct jit_table *table, const struct piece *piece)
{
	piece_clear(table, piece);
	g_tree_remove(table->pieces, GSIZE_TO_POINTER(piece->end));
}

static struct piece *first_ending_after(const struct jit_table *table, uint64_t address)
{
	GTreeNode *node = g_tree_upper_bound(table->pieces, GSIZE_TO_POINTER(address));

	return node ? g_tree_node_value(node) : NULL;
}

static void forget_oldest_covered(struct jit_table *table)
{
	struct entry *entry = g_queue_pop_head(&table->covering);

	for (size_t i = 0; i < entry->covered->len; i++)
		piece_clear(table, &g_array_index(entry->covered, struct piece, i));
	g_clear_pointer(&entry->covered, g_array_unref);
	entry->forgot = true;
	entry_unref(table, entry);
}

static void evict_up_to(struct jit_table *table, uint64_t serial)
{
	const struct piece *piece;

	table->progress.evicted_serial = serial;
	for (uint64_t address = 0; (piece = first_ending_after(table, address));) {
		address = piece->end;
		if (piece->entry->serial <= serial)
			remove_piece(table, piece);
	}
}

static void keep_within_limit(struct jit_table *table)
{
	while (table->bytes > table->limit && table->covering.length)
		forget_oldest_covered(table);
	if (table->bytes <= table->limit)
		return;
	/* Each eviction walks the whole tree, so it makes room for many. */
	while (table->bytes > table->limit / 4 * 3)
		evict_up_to(table,
			    (table->progress.evicted_serial + table->progress.serial + 1) / 2);
}

static int compare_ends(const void *a, const void *b, void *context G_GNUC_UNUSED)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

struct jit_table *jit_table_new(void)
{
	struct jit_table *table = g_new0(struct jit_table, 1);

	table->pieces = g_tree_new_full(compare_ends, NULL, NULL, g_free);
	table->progress.unseen_from = UINT64_MAX;
	table->limit = SIZE_MAX;
	return table;
}

void jit_table_free(struct jit_table *table)
{
	while (table->covering.length)
		forget_oldest_covered(table);
	evict_up_to(table, UINT64_MAX);
	g_tree_unref(table->pieces);
	g_free(table);
}

void jit_table_limit(struct jit_table *table, size_t bytes)
{
	table->limit = bytes;
	keep_within_limit(table);
}

/* Moves the part of `old` that lies between `start` and `end` beneath the entry. */
static void cover(struct jit_table *table, struct entry *entry, struct piece *old, uint64_t start,
		  uint64_t end)
{
	struct piece part =
		piece_make(table, MAX(old->start, start), MIN(old->end, end), old->entry);

	if (!entry->covered) {
		entry->covered = g_array_new(false, false, sizeof(part));
		entry->references++;
		g_queue_push_tail(&table->covering, entry);
	}
	g_array_append_val(entry->covered, part);
	if (old->start < start)
		insert_piece(table, old->start, start, old->entry);
	if (old->end > end)
		old->start = end;
	else
		remove_piece(table, old);
}

void jit_table_add_with_body(struct jit_table *table, const struct jit_code *code,
			     const struct jit_body *body)
{
	size_t length = MIN(code->name_length, JIT_NAME_MAX);
	struct jit_progress *progress = &table->progress;
	uint64_t end = code->start + code->size;
	struct entry *entry;
	struct piece *old;

	if (end <= code->start)
		return;
	entry = g_malloc0(sizeof(*entry) + length + 1);
	entry->serial = ++progress->serial;
	entry->born = code->born;
	entry->body = g_memdup2(body, sizeof(*body));
	entry->eh_frame = code->eh_frame ? g_bytes_ref(code->eh_frame) : NULL;
	if (length)
		memcpy(entry->name, code->name, length);
	table->bytes += entry_bytes(entry);
	progress->all_born_by = MAX(progress->all_born_by, code->born.last);
	progress->unseen_from = MIN(progress->unseen_from, code->born.first);

	while ((old = first_ending_after(table, code->start)) && old->start < end)
		cover(table, entry, old, code->start, end);
	insert_piece(table, code->start, end, entry);
	keep_within_limit(table);
}

void jit_table_add(struct jit_table *table, const struct jit_code *code)
{
	jit_table_add_with_body(table, code, NULL);
}

void jit_table_empty(struct jit_table *table, struct time_span when)
{
	if (g_tree_nnodes(table->pieces))
		jit_table_add(table, &(struct jit_code){ .size = UINT64_MAX, .born = when });
}

void jit_table_age(struct jit_table *table, uint64_t now)
{
	const struct entry *oldest;

	while ((oldest = g_queue_peek_head(&table->covering)) &&
	       oldest->born.last + COVERED_KEPT < now)
		forget_oldest_covered(table);
	table->progress.seen_serial = table->progress.serial;
	table->progress.unseen_from = UINT64_MAX;
}

const struct jit_progress *jit_table_progress(const struct jit_table *table)
{
	return &table->progress;
}

static const struct entry *entry_on_top(const struct jit_table *table, uint64_t address)
{
	const struct piece *piece = first_ending_after(table, address);

	return piece && piece->start <= address ? piece->entry : NULL;
}

static const struct entry *entry_beneath(const struct entry *entry, uint64_t address)
{
	const struct piece *piece = NULL;

	if (entry->covered)
		piece = bsearch(&address, entry->covered->data, entry->covered->len, sizeof(*piece),
				compare_u64_with_range);
	return piece ? piece->entry : NULL;
}

/*
 * A map may be written long after its code first ran. But a later entry may not name an earlier
 * sample if it has an exact time, or if the entry before it may have been evicted.
 */
static bool may_name_the_past(const struct jit_table *table, const struct entry *entry,
			      uint64_t time)
{
	return entry->born.first <= time + REPORT_DELAY ||
	       (entry->born.first != entry->born.last && !table->progress.evicted_serial);
}

bool jit_body_equal(const struct jit_body *a, const struct jit_body *b)
{
	return a && b ? !memcmp(a, b, sizeof(*a)) : a == b;
}

/* Merges two matches of which either may be the true one. */
static struct jit_match either(struct jit_match a, struct jit_match b)
{
	if (!a.name)
		return b;
	if (strcmp(a.name, b.name) != 0)
		return (struct jit_match){ .unsure = true };
	return jit_body_equal(a.body, b.body) ? b : (struct jit_match){ .name = b.name };
}

static struct jit_match match_of(const struct entry *entry)
{
	return (struct jit_match){ entry->name, false, entry->body, entry->eh_frame };
}

/* Goes down through the entries after `serial`; `base` stands for all that is beneath them. */
static struct jit_match search(const struct jit_table *table, uint64_t address,
			       struct time_span when, uint64_t serial, struct jit_match base)
{
	const struct jit_match unsure = { .unsure = true };
	const struct entry *oldest = NULL;
	struct jit_match held = {};

	for (const struct entry *entry = entry_on_top(table, address);
	     entry && entry->serial > serial; entry = entry_beneath(entry, address)) {
		if (entry->name[0])
			oldest = entry;
		if (entry->name[0] && entry->born.first <= when.last) {
			held = either(held, match_of(entry));
			if (held.unsure)
				return unsure;
		}
		if (entry->born.last <= when.first) {
			base.name = NULL;
			break;
		}
		if (entry->forgot)
			return unsure;
	}
	if (base.name)
		return either(held, base);
	if (!oldest)
		return held;
	if (!may_name_the_past(table, oldest, when.first))
		return unsure;
	return either(held, match_of(oldest));
}

struct jit_match jit_table_find(const struct jit_table *table, uint64_t address,
				struct time_span when)
{
	return search(table, address, when, 0, (struct jit_match){});
}

struct jit_match jit_table_revise(const struct jit_table *table, uint64_t address,
				  struct time_span when, struct jit_match before)
{
	return search(table, address, when, table->progress.seen_serial, before);
}
