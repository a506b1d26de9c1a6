#include "symbols/dwarf/cxx_scopes.h"

#include "config/base/compare.h"
#include "config/base/hash_bytes.h"
#include "symbols/core/symbol_memory.h"

#define NESTING_MAX 64
#define PART_MAX 1024
#define LISTS_BYTES_MAX (16 << 20)
#define NO_PARENT UINT32_MAX

/* Newer than some dwarf.h. */
#define LANG_C_PLUS_PLUS_17 0x2a
#define LANG_C_PLUS_PLUS_20 0x2b
#define LANG_C_PLUS_PLUS_23 0x3a

/* Stand in for the keys of names. */
#define UNNAMED_TYPE 0
#define UNNAMED_NAMESPACE 1

/* A namespace, a type or a function. */
struct scope {
	uint64_t offset;
	uint64_t name; /* see name_key() */
	uint32_t parent;
	bool is_function;
	bool refers_back;
};

struct scope_at {
	struct dwarf_unit *unit;
	const GArray *list;
	const struct scope *scope; /* NULL for none */
};

struct scopes {
	GHashTable *lists; /* by unit, its struct scope in order */
	uint64_t list_bytes;
	GHashTable *names; /* by die_key() */
	uint64_t name_bytes;
};

struct scopes *scopes_new(void)
{
	struct scopes *scopes = g_new0(struct scopes, 1);

	scopes->lists = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	scopes->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return scopes;
}

void scopes_free(struct scopes *scopes)
{
	g_hash_table_unref(scopes->lists);
	g_hash_table_unref(scopes->names);
	g_free(scopes);
}

uint64_t scopes_memory(const struct scopes *scopes)
{
	return scopes->list_bytes + scopes->name_bytes;
}

bool scopes_is_cplusplus(const struct dwarf_unit *unit)
{
	static const unsigned int dialects[] = { DW_LANG_C_plus_plus,	 DW_LANG_C_plus_plus_03,
						 DW_LANG_C_plus_plus_11, DW_LANG_C_plus_plus_14,
						 LANG_C_PLUS_PLUS_17,	 LANG_C_PLUS_PLUS_20,
						 LANG_C_PLUS_PLUS_23 };

	for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
		if (unit->language == dialects[i])
			return true;
	return false;
}

/* A compiler stores each string of a unit once, so its place tells it without reading it. */
static uint64_t name_key(const struct die *die)
{
	struct value name = die_value(die, AT_NAME);
	uint64_t offset;
	struct section_reader *section = unit_find_string(die->unit, name, &offset);
	struct cursor text;

	if (!section)
		return die->tag == DW_TAG_namespace ? UNNAMED_NAMESPACE : UNNAMED_TYPE;
	if (name.form != DW_FORM_string)
		return (offset + 1) << 2 | (section == &die->unit->file->sections[DWARF_STR]);
	text = section_reader_at(section, offset, PART_MAX);
	if (text.size)
		text.size = strnlen((const char *)text.bytes, MIN(text.size, PART_MAX));
	return hash_bytes(0, text.bytes, text.size) << 2 | 2;
}

static GArray *list_scopes(struct dwarf_unit *unit)
{
	GArray *list = g_array_new(false, false, sizeof(struct scope));
	uint32_t enclosing[NESTING_MAX] = { NO_PARENT };
	DIE_WALK(walk, unit, unit->root);
	const struct die *die = &walk.die;

	for (die_walk_next(&walk); die_walk_next(&walk);) {
		bool is_scope = die->tag == DW_TAG_subprogram || die->tag == DW_TAG_namespace ||
				die->tag == DW_TAG_class_type || die->tag == DW_TAG_union_type ||
				die->tag == DW_TAG_structure_type;
		uint32_t parent = enclosing[die->depth - 1];

		if (die->depth == NESTING_MAX || (!is_scope && die->tag != DW_TAG_lexical_block)) {
			die_walk_skip_children(&walk);
			continue;
		}
		enclosing[die->depth] = is_scope ? list->len : parent;
		if (is_scope)
			g_array_append_vals(
				list,
				&(struct scope){ die->offset, name_key(die), parent,
						 die->tag == DW_TAG_subprogram,
						 die_has(die, AT_ABSTRACT_ORIGIN) ||
							 die_has(die, AT_SPECIFICATION) },
				1);
	}
	return list;
}

static struct scope_at find_scope(struct scopes *scopes, const struct die *declaration)
{
	struct scope_at at = { declaration->unit,
			       g_hash_table_lookup(scopes->lists, declaration->unit), NULL };

	if (!at.list) {
		at.list = list_scopes(at.unit);
		g_hash_table_insert(scopes->lists, at.unit, (void *)at.list);
		scopes->list_bytes += at.list->len * sizeof(struct scope);
	}
	if (at.list->len)
		at.scope = bsearch(&declaration->offset, at.list->data, at.list->len,
				   sizeof(struct scope), compare_u64);
	return at;
}

static struct scope_at parent_of(struct scope_at at)
{
	uint32_t parent = at.scope->parent;

	at.scope = parent == NO_PARENT ? NULL : &g_array_index(at.list, struct scope, parent);
	return at;
}

static struct die die_of(struct scope_at at)
{
	struct die die = { .unit = at.unit };

	die_read(&die, at.unit, at.scope->offset);
	return die;
}

/* The declaration of the parent, which may be somewhere else. */
static struct scope_at outer_scope(struct scopes *scopes, struct scope_at at)
{
	struct die die;

	at = parent_of(at);
	if (!at.scope || !at.scope->refers_back)
		return at;
	die = die_of(at);
	die = die_declaration(&die);
	return find_scope(scopes, &die);
}

/* Spelt as the demangler does, where that is possible. */
static const char *bare_name(struct scope_at at, const char *member)
{
	struct die die = die_of(at);
	const char *name = die_string(&die, AT_NAME);

	if (name)
		return name;
	if (die.tag == DW_TAG_namespace)
		return "(anonymous namespace)";
	return g_str_has_prefix(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

static GString *qualified_name(struct scopes *scopes, struct scope_at at)
{
	GString *text = g_string_new(NULL);

	for (int i = 0; at.scope && i < NESTING_MAX; i++, at = outer_scope(scopes, at)) {
		const char *part = bare_name(at, text->str);

		g_string_prepend(text, i ? "::" : "");
		g_string_prepend_len(text, part, (gssize)strnlen(part, PART_MAX));
	}
	return text;
}

static bool are_named_alike(struct scopes *scopes, struct scope_at a, struct scope_at b)
{
	for (int i = 0; a.scope && b.scope && i < NESTING_MAX; i++) {
		if (a.scope->name != b.scope->name)
			return false;
		a = outer_scope(scopes, a);
		b = outer_scope(scopes, b);
	}
	return !a.scope == !b.scope;
}

/* A lambda's operator() has no line, but its type may. Returns 0 if neither has. */
static unsigned int declared_at(struct scope_at at)
{
	struct die die = die_of(at);

	if (!die_has(&die, AT_DECL_LINE) && parent_of(at).scope)
		die = die_of(parent_of(at));
	return die_number(&die, AT_DECL_LINE);
}

static char *unique_name(struct scopes *scopes, struct scope_at function)
{
	unsigned int rivals = 0, on_line = 0, earlier = 0, line = declared_at(function);
	GString *text = qualified_name(scopes, function);
	struct scope_at other = function;

	for (size_t i = 0; function.scope->name != UNNAMED_TYPE && i < function.list->len; i++) {
		other.scope = &g_array_index(function.list, struct scope, i);
		if (other.scope->name != function.scope->name || other.scope == function.scope ||
		    !other.scope->is_function || other.scope->refers_back ||
		    !are_named_alike(scopes, function, other))
			continue;
		rivals++;
		if (declared_at(other) == line) {
			on_line++;
			earlier += other.scope < function.scope;
		}
	}
	if (rivals && line)
		g_string_append_printf(text, " (line %u)", line);
	if (on_line || (rivals && !line))
		g_string_append_printf(text, " #%u", earlier + 1);
	return g_string_free(text, false);
}

const char *scopes_name(struct scopes *scopes, const struct die *function)
{
	struct die declaration = die_declaration(function);
	void *key = die_key(declaration.unit, declaration.offset);
	char *name = g_hash_table_lookup(scopes->names, key);
	struct scope_at at;

	if (name)
		return name;
	if (scopes->list_bytes > LISTS_BYTES_MAX &&
	    !g_hash_table_contains(scopes->lists, declaration.unit)) {
		g_hash_table_remove_all(scopes->lists);
		scopes->list_bytes = 0;
	}
	at = find_scope(scopes, &declaration);
	if (!at.scope)
		return NULL;
	name = unique_name(scopes, at);
	g_hash_table_insert(scopes->names, key, name);
	scopes->name_bytes += strlen(name) + HASH_ENTRY_BYTES;
	return name;
}
