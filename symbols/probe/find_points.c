#include "symbols/probe/find_points.h"

#include <inttypes.h>

#include "config/base/spelling.h"
#include "symbols/core/demangle.h"
#include "symbols/probe/line_points.h"

#define SUGGESTIONS_MAX 8

struct function_search {
	const struct probed_object *object;
	const struct probe_spec *spec;
	unsigned int limit;
	char *wanted; /* the function's name, after squeeze() */
	char *word;   /* see word_to_expect() */
	GArray *points;
};

/* Frees `name`, and returns it without spaces and anonymous namespaces. */
static char *squeeze(char *name)
{
	GString *text = g_string_new(name);

	g_free(name);
	g_string_replace(text, "(anonymous namespace)::", "", 0);
	g_string_replace(text, " ", "", 0);
	return g_string_free(text, false);
}

/*
 * Compilers split parts off a function, such as the body of a coroutine. Reaching one is not a call
 * of the function, and D's thunks go on to it.
 */
static bool is_piece(const char *symbol)
{
	static const char *const of_coroutine[] = { ".actor", ".resume", ".destroy", ".cleanup" };

	for (size_t i = 0; g_str_has_prefix(symbol, "_Z") && i < G_N_ELEMENTS(of_coroutine); i++)
		if (strstr(symbol, of_coroutine[i]))
			return true;
	return strstr(symbol, ".part.") || strstr(symbol, ".cold") ||
	       g_str_has_prefix(symbol, "_DTi");
}

/*
 * The last identifier outside brackets, which a mangled name must have to be worth demangling. It
 * is empty where mangling would abbreviate it.
 */
static char *word_to_expect(const char *name)
{
	const char *word = "";
	size_t length = 0;

	for (int depth = 0; *name; name++) {
		size_t span = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");

		if (span && !depth) {
			word = name;
			length = span;
		}
		if (!depth &&
		    (g_str_has_prefix(name, "operator") || (*name == '(' && !strstr(name, ")::"))))
			break;
		depth += !!strchr("<({[", *name) - !!strchr(">)}]", *name);
		name += span - !!span;
	}
	if (g_str_has_prefix(word, "operator") || g_str_has_prefix(word, "basic_") ||
	    g_str_has_prefix(word, "allocator") || g_str_has_prefix(word, "const"))
		length = 0;
	return g_strndup(word, length);
}

/* Thunks and other special names are demangled to words of English. */
static bool may_demangle_to(const char *symbol, const char *word)
{
	return !g_str_has_prefix(symbol, "_Z") || symbol[2] == 'T' || symbol[2] == 'G' ||
	       strstr(symbol, word);
}

static bool is_wanted_symbol(const struct function_search *search, const char *symbol)
{
	size_t length = strlen(search->wanted);
	g_autofree char *plain = NULL;

	if (!strcmp(symbol, search->wanted))
		return true;
	if (!may_demangle_to(symbol, search->word))
		return false;
	/* A deleting destructor calls the plain one, which bears the same name. */
	if (is_piece(symbol) || g_str_has_suffix(symbol, "D0Ev"))
		return false;
	if (!demangle_applies(symbol))
		return !search->object->is_go && !strncmp(symbol, search->wanted, length) &&
		       symbol[length] == '.';
	plain = squeeze(demangle(symbol, strchr(search->wanted, '(')));
	return !strcmp(plain, search->wanted);
}

static bool is_wanted_entry(const void *context, struct scopes *scopes, const struct die *function)
{
	const struct function_search *search = context;
	const char *name = die_string(function, AT_NAME), *linkage, *scoped;
	g_autofree char *plain = NULL;

	/* A raw symbol may spell the name in another way, as for an operator or in Fortran. */
	if (search->wanted[0] == '_' &&
	    !g_strcmp0(die_string(function, AT_LINKAGE_NAME), search->wanted))
		return true;
	/* Most are ruled out here. Rust's closures have other names in DWARF than as symbols. */
	if (!name || (!memmem(search->wanted, strlen(search->wanted), name, strcspn(name, "< ")) &&
		      name[0] != '{'))
		return false;
	linkage = die_string(function, AT_LINKAGE_NAME);
	if (linkage && demangle_applies(linkage))
		return is_wanted_symbol(search, linkage);
	if (!scopes_is_cplusplus(function->unit))
		return !strcmp(name, search->wanted);
	scoped = scopes_name(scopes, function);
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

/* For a split part that it has inlined again, gcc gives the function's declaration as call site. */
static bool is_whole(const struct function_search *search, Dwarf_Die *function, uint64_t entry)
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

static void add_point(struct function_search *search, struct probe_point *point)
{
	const char *file = search->spec->file;
	Dwarf_Die *function = point_function(point);

	if (!file ||
	    (function && point_is_file(point_file_of(search->object->info, function), file)))
		points_add(search->points, point);
}

/* False if the linker has dropped the function, or one that it is inlined into. */
static bool point_from_path(struct probe_point *point, const struct probed_object *object,
			    const GArray *path)
{
	*point = (struct probe_point){ .depth = path->len };
	for (size_t i = 0; i < path->len; i++) {
		Dwarf_Die *scope = &point->scopes[i];

		if (!debug_info_libdw_die(object->info, g_array_index(path, uint64_t, i), scope) ||
		    (dwarf_tag(scope) == DW_TAG_subprogram &&
		     point_entry_of(scope, &point->address) &&
		     !object_has_code(object, point->address)))
			return false;
	}
	return point_entry_of(&point->scopes[path->len - 1], &point->address);
}

static void add_copies(struct function_search *search)
{
	g_autoptr(GPtrArray) paths =
		die_search(search->object->info->file, SEARCH_FUNCTIONS, is_wanted_entry, search);
	struct probe_point point;

	for (size_t i = 0; i < paths->len && search->points->len <= search->limit; i++)
		if (point_from_path(&point, search->object, paths->pdata[i]) &&
		    is_whole(search, &point.scopes[point.depth - 1], point.address))
			add_point(search, &point);
}

/* Lists the functions that have `part` in their name. */
static char *list_similar(const struct probed_object *object, const char *part)
{
	GString *list = g_string_new(NULL);
	g_autofree char *word = word_to_expect(part);
	unsigned int count = 0;

	for (size_t i = 0; i < object->functions->len && count < SUGGESTIONS_MAX; i++) {
		const struct object_function *function =
			&g_array_index(object->functions, struct object_function, i);
		g_autofree char *name = may_demangle_to(function->name, word)
						? demangle(function->name, true)
						: NULL;

		if (name && !function->indirect && strstr(name, part) && !strstr(list->str, name))
			g_string_append_printf(list, "%s%s", count++ ? ", " : "; there are ", name);
	}
	return g_string_free(list, false);
}

static bool refuse_indirect(const struct function_search *search, GError **error)
{
	g_autofree char *part = g_strdup_printf("_%s_", search->wanted);
	g_autofree char *similar = list_similar(search->object, part);

	return option_error(error,
			    "%s is an IFUNC, which only chooses the code for this CPU; probe the "
			    "function that a profile shows%s",
			    search->wanted, similar);
}

static bool refuse_unknown(const struct function_search *search, GError **error)
{
	const struct probed_object *object = search->object;
	g_autofree const char **names = g_new0(const char *, object->functions->len + 1);
	g_autofree char *stem = g_strndup(search->wanted, strcspn(search->wanted, "(<"));
	g_autofree char *hint = NULL;
	const char *nearest;

	for (size_t i = 0, count = 0; i < object->functions->len; i++) {
		const char *name = g_array_index(object->functions, struct object_function, i).name;

		if (search->wanted[0] == '_' || !g_str_has_prefix(name, "_Z"))
			names[count++] = name;
	}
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

static bool add_symbol(struct function_search *search, const struct object_function *symbol,
		       GError **error)
{
	const struct probe_spec *spec = search->spec;
	uint64_t offset = spec->position == PROBE_AT_OFFSET ? spec->number : 0;
	struct probe_point point = { .address = symbol->address + offset };

	if (symbol->indirect)
		return refuse_indirect(search, error);
	if (offset && offset >= symbol->size)
		return option_error(error, "%s is only %" PRIu64 " bytes long", symbol->name,
				    symbol->size);
	point_locate(&point, search->object->info, NULL);
	/* What is inlined at the very start is not what was asked for. */
	if (!offset && point_frame(&point))
		point.depth = point_frame(&point) - point.scopes + 1;
	point.in_statement = offset && !starts_statement(&point);
	add_point(search, &point);
	return true;
}

/* An offset counts from the symbol itself, so it leaves out clones and inlined copies. */
static bool find_functions(struct function_search *search, GError **error)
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
	if (!symbol_only && object->info && search->points->len <= search->limit)
		add_copies(search);
	return search->points->len || refuse_unknown(search, error);
}

GArray *probe_points_find(const struct probed_object *object, const struct probe_spec *spec,
			  unsigned int limit, GError **error)
{
	g_autoptr(GArray) functions = g_array_new(false, false, sizeof(struct probe_point));
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct probe_point));
	g_autofree char *wanted = squeeze(g_strdup(spec->function));
	g_autofree char *word = word_to_expect(wanted);
	struct function_search search = { object, spec, limit, wanted, word, functions };
	bool found = !spec->function || find_functions(&search, error);
	bool at_lines = spec->position >= PROBE_AT_LINE;

	if (!found || (at_lines && functions->len <= limit &&
		       !points_add_lines(lines, object, spec, functions, limit, error)))
		return NULL;
	if (MAX(functions->len, lines->len) > limit) {
		option_error(error, "it has more than %u places; raise --max-probes", limit);
		return NULL;
	}
	return g_array_ref(at_lines ? lines : functions);
}
