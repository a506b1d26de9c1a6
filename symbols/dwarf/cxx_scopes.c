#include "symbols/dwarf/cxx_scopes.h"

#include <dwarf.h>

#include "symbols/dwarf/debug_info.h"

#define NESTING_MAX 64
#define REFERENCES_MAX 8
#define PART_MAX 1024

/* Newer than some dwarf.h. */
#define LANG_C_PLUS_PLUS_17 0x2a
#define LANG_C_PLUS_PLUS_20 0x2b
#define LANG_C_PLUS_PLUS_23 0x3a

/* A namespace, a type or a function. */
struct scope {
	Dwarf_Die die;
	struct scope *parent;
	struct scope *same_name; /* a circular list of the unit's functions with this bare name */
	char *qualified;
	char *unique;
};

static void scope_free(void *data)
{
	struct scope *scope = data;

	g_free(scope->qualified);
	g_free(scope->unique);
	g_free(scope);
}

GHashTable *scopes_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, scope_free);
}

bool scopes_is_cplusplus(Dwarf_Die *unit)
{
	static const int dialects[] = { DW_LANG_C_plus_plus,	DW_LANG_C_plus_plus_03,
					DW_LANG_C_plus_plus_11, DW_LANG_C_plus_plus_14,
					LANG_C_PLUS_PLUS_17,	LANG_C_PLUS_PLUS_20,
					LANG_C_PLUS_PLUS_23 };
	int language = dwarf_srclang(unit);

	for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
		if (language == dialects[i])
			return true;
	return false;
}

Dwarf_Die scopes_declaration(Dwarf_Die *function)
{
	Dwarf_Die die = *function, next;
	Dwarf_Attribute link;

	for (int i = 0; i < REFERENCES_MAX; i++) {
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &link)
					       ?: dwarf_attr(&die, DW_AT_specification, &link),
				       &next))
			break;
		die = next;
	}
	return die;
}

static struct scope *add_scope(GHashTable *scopes, Dwarf_Die *die, struct scope *parent)
{
	struct scope *scope = g_new(struct scope, 1);

	*scope = (struct scope){ .die = *die, .parent = parent, .same_name = scope };
	g_hash_table_insert(scopes, die->addr, scope);
	return scope;
}

static void join_same_names(GHashTable *by_name, struct scope *function)
{
	const char *name = dwarf_diename(&function->die);
	struct scope *other;

	if (!name || scopes_declaration(&function->die).addr != function->die.addr)
		return;
	other = g_hash_table_lookup(by_name, name);
	if (other) {
		function->same_name = other->same_name;
		other->same_name = function;
	}
	g_hash_table_insert(by_name, (char *)name, function);
}

static void add_children(GHashTable *scopes, GHashTable *by_name, Dwarf_Die *outer,
			 struct scope *parent, unsigned int nesting)
{
	Dwarf_Die die;

	if (nesting > NESTING_MAX)
		return;
	for_each_child(&die, outer) {
		int tag = dwarf_tag(&die);
		struct scope *scope = parent;

		if (g_hash_table_contains(scopes, die.addr))
			return;
		if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace ||
		    tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
		    tag == DW_TAG_union_type)
			scope = add_scope(scopes, &die, parent);
		else if (tag != DW_TAG_lexical_block)
			continue;
		if (tag == DW_TAG_subprogram)
			join_same_names(by_name, scope);
		add_children(scopes, by_name, &die, scope, nesting + 1);
	}
}

static struct scope *find_scope(GHashTable *scopes, Dwarf_Die *die)
{
	Dwarf_Die declaration = scopes_declaration(die), unit;

	if (dwarf_diecu(&declaration, &unit, NULL, NULL) &&
	    !g_hash_table_contains(scopes, unit.addr)) {
		g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);

		add_scope(scopes, &unit, NULL);
		add_children(scopes, by_name, &unit, NULL, 0);
	}
	return g_hash_table_lookup(scopes, declaration.addr);
}

/* Spelt as the demangler does, where that is possible. */
static const char *bare_name(struct scope *scope, const char *member)
{
	const char *name = dwarf_diename(&scope->die);

	if (name)
		return name;
	if (dwarf_tag(&scope->die) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return g_str_has_prefix(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

static const char *qualified_name(GHashTable *scopes, struct scope *function)
{
	struct scope *scope = function;
	GString *text;

	if (function->qualified)
		return function->qualified;
	text = g_string_new(NULL);
	for (int i = 0; scope && i < NESTING_MAX; i++) {
		const char *part = bare_name(scope, text->str);

		g_string_prepend(text, i ? "::" : "");
		g_string_prepend_len(text, part, (gssize)strnlen(part, PART_MAX));
		scope = scope->parent ? find_scope(scopes, &scope->parent->die) : NULL;
	}
	return function->qualified = g_string_free(text, false);
}

/* A lambda's operator() has no line, but its type may. Returns 0 if neither has. */
static int declared_at(struct scope *function)
{
	int line = 0;

	if (dwarf_decl_line(&function->die, &line) && function->parent)
		dwarf_decl_line(&function->parent->die, &line);
	return line;
}

static char *unique_name(GHashTable *scopes, struct scope *function)
{
	GString *text = g_string_new(qualified_name(scopes, function));
	unsigned int rivals = 0, on_line = 0, earlier = 0;
	int line = declared_at(function);

	for (struct scope *other = function->same_name; other != function;
	     other = other->same_name) {
		if (strcmp(qualified_name(scopes, other), text->str))
			continue;
		rivals++;
		if (declared_at(other) == line) {
			on_line++;
			earlier += other->die.addr < function->die.addr;
		}
	}
	if (rivals && line)
		g_string_append_printf(text, " (line %d)", line);
	if (on_line || (rivals && !line))
		g_string_append_printf(text, " #%u", earlier + 1);
	return g_string_free(text, false);
}

const char *scopes_name(GHashTable *scopes, Dwarf_Die *function)
{
	struct scope *scope = find_scope(scopes, function);

	if (scope && !scope->unique)
		scope->unique = unique_name(scopes, scope);
	return scope ? scope->unique : NULL;
}
