/* Finds the sites of a function: its symbols, its clones and its inlined copies. */
#include <dwarf.h>
#include <inttypes.h>

#include "config/base/spelling.h"
#include "symbols/core/demangle.h"
#include "symbols/dwarf/cxx_scopes.h"
#include "symbols/probe/probe_point.h"

#define SUGGESTIONS_MAX 8

struct search {
	const struct probed_object *object;
	const struct probe_spec *spec;
	unsigned int limit;
	char *wanted; /* the function's name, squeezed */
	struct scopes *scopes;
	GArray *points;
	struct probe_point here;
};

/* Frees the name. What is left is what people agree on in spelling it. */
static char *squeeze(char *name)
{
	GString *text = g_string_new(name);

	g_free(name);
	g_string_replace(text, "(anonymous namespace)::", "", 0);
	g_string_replace(text, " ", "", 0);
	return g_string_free(text, false);
}

/* gcc moves pieces of a function out. Reaching one is no call of the function. */
static bool is_piece(const char *symbol)
{
	return strstr(symbol, ".part.") || strstr(symbol, ".cold");
}

static bool is_wanted_symbol(const struct search *search, const char *symbol)
{
	size_t length = strlen(search->wanted);
	g_autofree char *plain = NULL;

	if (!strcmp(symbol, search->wanted))
		return true;
	/* A deleting destructor calls the plain one, which bears the same name. */
	if (is_piece(symbol) || g_str_has_suffix(symbol, "D0Ev"))
		return false;
	if (!demangle_applies(symbol))
		return !search->object->is_go && !strncmp(symbol, search->wanted, length) &&
		       symbol[length] == '.';
	plain = squeeze(demangle(symbol, strchr(search->wanted, '(')));
	return !strcmp(plain, search->wanted);
}

static bool is_wanted_entry(const struct search *search, Dwarf_Die *function)
{
	const char *name = dwarf_diename(function), *linkage, *scoped;
	g_autofree char *plain = NULL;
	Dwarf_Attribute attribute;

	/* Most are ruled out here, without demangling. */
	if (!name || (!strstr(search->wanted, name) && !strpbrk(name, "< ")))
		return false;
	linkage = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
	if (linkage && demangle_applies(linkage))
		return is_wanted_symbol(search, linkage);
	if (!scopes_is_cplusplus((Dwarf_Die *)search->here.scopes))
		return !strcmp(name, search->wanted);
	scoped = scopes_name(search->scopes, function);
	plain = squeeze(g_strdup(scoped ?: name));
	if (!strchr(search->wanted, '('))
		plain[strcspn(plain, "(")] = 0;
	return !strcmp(plain, search->wanted);
}

static bool same_number(Dwarf_Die *die, unsigned int one, unsigned int other)
{
	Dwarf_Attribute attribute;
	Dwarf_Word a = 0, b = 0;

	dwarf_formudata(dwarf_attr_integrate(die, one, &attribute), &a);
	dwarf_formudata(dwarf_attr_integrate(die, other, &attribute), &b);
	return a == b;
}

/* A piece that gcc has inlined again is said to be called where its function is declared. */
static bool is_whole(const struct search *search, Dwarf_Die *function, uint64_t entry)
{
	const struct object_function *symbol;

	if (dwarf_tag(function) == DW_TAG_inlined_subroutine)
		return !dwarf_hasattr_integrate(function, DW_AT_decl_column) ||
		       !same_number(function, DW_AT_call_line, DW_AT_decl_line) ||
		       !same_number(function, DW_AT_call_column, DW_AT_decl_column);
	symbol = object_function_at(search->object, entry);
	return symbol && symbol->address == entry && !is_piece(symbol->name) &&
	       !g_str_has_suffix(symbol->name, "D0Ev");
}

static void add_point(struct search *search, struct probe_point *point)
{
	const char *file = search->spec->file;
	Dwarf_Die *function = point_function(point);

	if (!file || (function && point_is_file(point_file_of(function), file)))
		points_add(search->points, point);
}

static void walk(struct search *search)
{
	struct probe_point *here = &search->here;
	Dwarf_Die *child = &here->scopes[here->depth++];

	for_each_child(child, child - 1) {
		int tag = dwarf_tag(child);

		if (search->points->len > search->limit)
			break;
		if (point_is_function(child) && point_entry_of(child, &here->address)) {
			/* The linker may have dropped it, with all that is inlined there. */
			if (tag == DW_TAG_subprogram &&
			    !object_has_code(search->object, here->address))
				continue;
			if (is_wanted_entry(search, child) &&
			    is_whole(search, child, here->address))
				add_point(search, here);
		} else if (tag != DW_TAG_lexical_block && tag != DW_TAG_namespace &&
			   (search->object->is_kernel ||
			    (tag != DW_TAG_subprogram && tag != DW_TAG_structure_type &&
			     tag != DW_TAG_class_type))) {
			continue;
		}
		if (here->depth < POINT_DEPTH_MAX)
			walk(search);
	}
	here->depth--;
}

/* Those that have `part` in their name. */
static char *list_similar(const struct probed_object *object, const char *part)
{
	GString *list = g_string_new(NULL);
	unsigned int count = 0;

	for (size_t i = 0; i < object->functions->len && count < SUGGESTIONS_MAX; i++) {
		const struct object_function *function =
			&g_array_index(object->functions, struct object_function, i);
		g_autofree char *name = demangle(function->name, true);

		if (!function->indirect && strstr(name, part) && !strstr(list->str, name))
			g_string_append_printf(list, "%s%s", count++ ? ", " : "; there are ", name);
	}
	return g_string_free(list, false);
}

static bool refuse_indirect(const struct search *search, GError **error)
{
	g_autofree char *part = g_strdup_printf("_%s_", search->wanted);
	g_autofree char *similar = list_similar(search->object, part);

	return option_error(error,
			    "%s is an IFUNC, which only chooses the code for this CPU; probe the "
			    "function that a profile shows%s",
			    search->wanted, similar);
}

static bool refuse_unknown(const struct search *search, GError **error)
{
	const struct probed_object *object = search->object;
	g_autofree const char **names = g_new0(const char *, object->functions->len + 1);
	g_autofree char *stem = g_strndup(search->wanted, strcspn(search->wanted, "(<"));
	g_autofree char *hint = NULL;
	const char *nearest;

	for (size_t i = 0; i < object->functions->len; i++)
		names[i] = g_array_index(object->functions, struct object_function, i).name;
	nearest = spelling_nearest(search->wanted, names);
	hint = nearest ? g_strdup_printf("; did you mean %s?", nearest)
		       : list_similar(object, stem);
	if (search->spec->file)
		return option_error(error, "%s has no function %s in %s", object->name,
				    search->spec->function, search->spec->file);
	return option_error(error, "%s has no function %s%s%s", object->name,
			    search->spec->function, hint,
			    object->is_kernel && !*hint ? "; for a program's, give -x BINARY" : "");
}

static bool starts_statement(struct probe_point *point)
{
	Dwarf_Line *line = point->depth ? dwarf_getsrc_die(point->scopes, point->address) : NULL;
	bool statement = false;
	Dwarf_Addr address;

	return line && !dwarf_lineaddr(line, &address) && address == point->address &&
	       !dwarf_linebeginstatement(line, &statement) && statement;
}

static bool add_symbol(struct search *search, const struct object_function *symbol, GError **error)
{
	const struct probe_spec *spec = search->spec;
	uint64_t offset = spec->position == PROBE_AT_OFFSET ? spec->number : 0;
	struct probe_point point = { .address = symbol->address + offset };

	if (symbol->indirect)
		return refuse_indirect(search, error);
	if (offset && offset >= symbol->size)
		return option_error(error, "%s is only %" PRIu64 " bytes long", symbol->name,
				    symbol->size);
	point_locate(&point, search->object, NULL);
	/* What is inlined at the very start is not what was asked for. */
	if (!offset && point_frame(&point))
		point.depth = point_frame(&point) - point.scopes + 1;
	point.in_statement = offset && !starts_statement(&point);
	add_point(search, &point);
	return true;
}

/* An offset counts from the symbol itself, so it leaves out clones and inlined copies. */
static bool find_functions(struct search *search, GError **error)
{
	const struct probed_object *object = search->object;
	bool symbol_only = search->spec->position == PROBE_AT_OFFSET;

	for (size_t i = 0; i < object->functions->len && search->points->len <= search->limit;
	     i++) {
		const struct object_function *symbol =
			&g_array_index(object->functions, struct object_function, i);

		if (symbol_only && strchr(symbol->name, '.') &&
		    strcmp(symbol->name, search->wanted))
			continue;
		if (is_wanted_symbol(search, symbol->name) &&
		    object_has_code(object, symbol->address) && !add_symbol(search, symbol, error))
			return false;
	}
	search->here.depth = 1;
	if (!symbol_only)
		for_each_unit(search->here.scopes, object->dwarf)
			walk(search);
	return search->points->len || refuse_unknown(search, error);
}

GArray *probe_points_find(const struct probed_object *object, const struct probe_spec *spec,
			  unsigned int limit, GError **error)
{
	g_autoptr(GArray) functions = g_array_new(false, false, sizeof(struct probe_point));
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct probe_point));
	g_autofree char *wanted = squeeze(g_strdup(spec->function));
	struct search search = { object, spec, limit, wanted, scopes_new(), functions, {} };
	bool found = !spec->function || find_functions(&search, error);
	bool at_lines = spec->position >= PROBE_AT_LINE;

	scopes_free(search.scopes);
	if (!found || (at_lines && functions->len <= limit &&
		       !points_add_lines(lines, object, spec, functions, error)))
		return NULL;
	if (MAX(functions->len, lines->len) > limit) {
		option_error(error, "it has more than %u places; raise --max-probes", limit);
		return NULL;
	}
	return g_array_ref(at_lines ? lines : functions);
}
