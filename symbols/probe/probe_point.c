#include "symbols/probe/probe_point.h"

#include <dwarf.h>
#include <inttypes.h>
#include <unistd.h>

#include "config/base/spelling.h"
#include "symbols/core/demangle.h"
#include "symbols/dwarf/cxx_scopes.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/fs/source_files.h"

/* Leaves out an address that is there already. */
static void points_add(GArray *points, const struct probe_point *point)
{
	for (size_t i = 0; i < points->len; i++)
		if (g_array_index(points, struct probe_point, i).address == point->address)
			return;
	g_array_append_vals(points, point, 1);
}

static bool point_is_function(Dwarf_Die *scope)
{
	return dwarf_tag(scope) == DW_TAG_subprogram ||
	       dwarf_tag(scope) == DW_TAG_inlined_subroutine;
}

/* The code of a lambda or a local class is described inside a function that does not hold it. */
static bool descend(struct probe_point *point, Dwarf_Die *parent, unsigned int nesting)
{
	Dwarf_Die child;

	if (nesting == POINT_DEPTH_MAX)
		return false;
	for_each_child(&child, parent) {
		int tag = dwarf_tag(&child);

		if ((point_is_function(&child) || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, point->address) > 0) {
			point->scopes[point->depth++] = child;
			descend(point, &child, nesting + 1);
			return true;
		}
		if (point->depth == 1 && tag != DW_TAG_inlined_subroutine &&
		    descend(point, &child, nesting + 1))
			return true;
	}
	return false;
}

/* Fills in the scopes of an address. `unit` may be NULL. */
static void point_locate(struct probe_point *point, const struct probed_object *object,
			 Dwarf_Die *unit)
{
	Dwarf_Die each;

	point->depth = 0;
	if (unit) {
		point->scopes[point->depth++] = *unit;
		descend(point, unit, 1);
		return;
	}
	for_each_unit(&each, object->dwarf) {
		if (dwarf_haspc(&each, point->address) > 0) {
			point_locate(point, object, &each);
			return;
		}
	}
}

Dwarf_Die *point_function(struct probe_point *point)
{
	for (unsigned int i = point->depth; i--;)
		if (point_is_function(&point->scopes[i]))
			return &point->scopes[i];
	return NULL;
}

Dwarf_Die *point_frame(struct probe_point *point)
{
	for (unsigned int i = point->depth; i--;)
		if (dwarf_tag(&point->scopes[i]) == DW_TAG_subprogram)
			return &point->scopes[i];
	return NULL;
}

bool point_entry_of(Dwarf_Die *function, uint64_t *address)
{
	Dwarf_Addr base, end;

	return !dwarf_entrypc(function, address) ||
	       dwarf_ranges(function, 0, &base, address, &end) > 0;
}

/*
 * The file that declares it, or NULL. dwarf_decl_file() takes file 0 for none, but in clang's DWARF
 * 5 that is the unit's own.
 */
static const char *point_file_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

/* Whether `path` is `wanted`, or ends with it after a slash. */
static bool point_is_file(const char *path, const char *wanted)
{
	size_t rest;

	if (g_str_has_prefix(wanted, "./"))
		wanted += 2;
	if (!path || !g_str_has_suffix(path, wanted))
		return false;
	rest = strlen(path) - strlen(wanted);
	return !rest || path[rest - 1] == '/';
}

/* Probe points at source lines, which are given by number or by a pattern of their text. */

#define STATEMENTS_MAX 65536

struct statement {
	uint64_t address;
	int line;
	int column;
	Dwarf_Die unit;
	const void *copy; /* of the function that it is in */
};

struct line_search {
	const struct probed_object *object;
	const struct probe_spec *spec;
	const GArray *functions;
	const char *file;
	int first_line;	     /* of the function in the spec */
	int line;	     /* the one that is wanted, without a pattern */
	GHashTable *sources; /* by path, the lines of a file that the pattern is matched against */
	bool file_seen;
	bool source_seen;
	int before; /* the nearest lines that have code */
	int after;
	GArray *statements;
};

static char *without_blanks(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++)
		if (!strchr(" \t\r", *from))
			*to++ = *from;
	*to = 0;
	return text;
}

/* Whoever owns the DWARF chose the path, so it must be one that they may read. */
static GBytes *read_named_by_dwarf(const struct probed_object *object, const char *path)
{
	const struct elf_file *dwarf = object->debug ?: object->file;
	const struct source_files tree = { .root = object->root,
					   .process_creds.overrides = true,
					   .dwarf = dwarf->status };
	enum source_fault fault;

	return source_files_read(&tree, path, &fault);
}

static GBytes *read_named_by_user(const char *path)
{
	int fd = path ? root_open_direct(path) : -1;
	char *text;
	ssize_t size;

	if (fd < 0)
		return NULL;
	text = g_malloc(SOURCE_FILE_BYTES_MAX);
	size = read(fd, text, SOURCE_FILE_BYTES_MAX);
	close(fd);
	return g_bytes_new_take(text, MAX(size, 0));
}

static GPtrArray *read_source(struct line_search *search, Dwarf_Die *unit, const char *name)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	g_autofree char *path =
		g_build_filename("/", name[0] == '/' || !folder ? "" : folder, name, NULL);
	/* The sources may have moved since the build. */
	g_autoptr(GBytes) bytes =
		read_named_by_dwarf(search->object, path) ?: read_named_by_user(search->spec->file);
	g_autofree char *text = NULL;

	if (!bytes || !g_bytes_get_size(bytes))
		return lines;
	search->source_seen = true;
	text = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	for (char *rest = without_blanks(text), *line; (line = strsep(&rest, "\n"));)
		g_ptr_array_add(lines, g_strdup(line));
	return lines;
}

static bool matches_pattern(struct line_search *search, struct statement *statement,
			    const char *path)
{
	g_autofree char *pattern = without_blanks(g_strdup(search->spec->pattern));
	GPtrArray *lines = g_hash_table_lookup(search->sources, path);

	if (!lines) {
		lines = read_source(search, &statement->unit, path);
		g_hash_table_insert(search->sources, (char *)path, lines);
	}
	return statement->line <= (int)lines->len &&
	       spelling_matches(pattern, lines->pdata[statement->line - 1]);
}

/* A line's first instruction may belong to a function that it calls, if that is inlined. */
static bool locate(const struct line_search *search, struct statement *statement,
		   struct probe_point *point)
{
	unsigned int owner = 0;
	int best = 0, line;

	*point = (struct probe_point){ .address = statement->address, .line = statement->line };
	point_locate(point, search->object, &statement->unit);
	for (unsigned int i = 1; i < point->depth; i++) {
		Dwarf_Die *scope = &point->scopes[i];

		if (point_is_function(scope) && !dwarf_decl_line(scope, &line) && line >= best &&
		    line <= statement->line && point_is_file(point_file_of(scope), search->file)) {
			best = line;
			owner = i;
		}
	}
	for (unsigned int i = owner + 1; owner && i < point->depth; i++)
		if (point_is_function(&point->scopes[i]))
			point->depth = i;
	point->function_missing = !owner;
	return point_function(point);
}

static bool is_in_function(const struct line_search *search, struct probe_point *point)
{
	int line;

	return !search->spec->function ||
	       (!point->function_missing && !dwarf_decl_line(point_function(point), &line) &&
		line == search->first_line);
}

static void consider(struct line_search *search, struct statement *statement, const char *path)
{
	int line = statement->line;
	bool wanted = search->spec->pattern ? matches_pattern(search, statement, path)
					    : line == search->line;
	bool nearer = !search->spec->pattern && line > search->before && line < search->after;
	struct probe_point point;
	uint64_t entry;

	if (!(wanted || nearer) || !locate(search, statement, &point) ||
	    !is_in_function(search, &point) || !point_frame(&point) ||
	    !point_entry_of(point_frame(&point), &entry) || !object_has_code(search->object, entry))
		return;
	statement->copy = point_function(&point)->addr;
	if (!wanted)
		*(line < search->line ? &search->before : &search->after) = line;
	else if (search->statements->len < STATEMENTS_MAX)
		g_array_append_vals(search->statements, statement, 1);
}

static bool has_file(const struct line_search *search, Dwarf_Die *unit)
{
	Dwarf_Files *files;
	size_t count = 0;

	dwarf_getsrcfiles(unit, &files, &count);
	for (size_t i = 0; i < count; i++)
		if (point_is_file(dwarf_filesrc(files, i, NULL, NULL), search->file))
			return true;
	return false;
}

static void scan_unit(struct line_search *search, Dwarf_Die *unit)
{
	Dwarf_Lines *rows;
	size_t count;

	if (!has_file(search, unit) || dwarf_getsrclines(unit, &rows, &count))
		return;
	search->file_seen = true;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		const char *path = dwarf_linesrc(row, NULL, NULL);
		struct statement statement = { .unit = *unit };
		bool begins = false, ends = true;

		dwarf_linebeginstatement(row, &begins);
		dwarf_lineendsequence(row, &ends);
		dwarf_lineaddr(row, &statement.address);
		dwarf_lineno(row, &statement.line);
		dwarf_linecol(row, &statement.column);
		if (begins && !ends && statement.line > 0 && point_is_file(path, search->file))
			consider(search, &statement, path);
	}
}

static const char *producer_of(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute)) ?: "";
}

static bool is_gcc(Dwarf_Die *unit)
{
	return g_str_has_prefix(producer_of(unit), "GNU C");
}

/* Only when it optimises does gcc mark a statement's true start, in each copy that it makes. */
static bool marks_copies(Dwarf_Die *unit)
{
	const char *level = g_strrstr(producer_of(unit), " -O");

	return is_gcc(unit) && level && level[3] != '0';
}

/* clang describes a function's calls only when it optimises. */
static bool is_optimised(Dwarf_Die *function)
{
	return dwarf_hasattr(function, DW_AT_call_all_calls) ||
	       dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
}

static int compare_statements(const void *left, const void *right)
{
	const struct statement *a = left, *b = right;

	if (a->copy != b->copy)
		return a->copy < b->copy ? -1 : 1;
	return a->line - b->line ?: (a->address > b->address) - (a->address < b->address);
}

/* A line counts once each time that it is reached: at its first statement. */
static void choose(const struct line_search *search, GArray *points)
{
	const struct statement *first = NULL;
	struct probe_point point;
	int declared;

	g_array_sort(search->statements, compare_statements);
	for (size_t i = 0; i < search->statements->len; i++) {
		struct statement *next = &g_array_index(search->statements, struct statement, i);

		locate(search, next, &point);
		if (!first || first->copy != next->copy || first->line != next->line)
			first = next;
		else if (next->column != first->column ||
			 dwarf_decl_line(point_function(&point), &declared) ||
			 declared == next->line)
			continue;
		if (next == first || marks_copies(&next->unit))
			points_add(points, &point);
		else if (is_optimised(point_frame(&point)) && !is_gcc(&next->unit))
			g_array_index(points, struct probe_point, points->len - 1).has_copies =
				true;
	}
}

static bool refuse(const struct line_search *search, GError **error)
{
	const char *name = search->spec->function ?: search->file;
	g_autoptr(GString) nearest = g_string_new(NULL);
	const int lines[] = { search->before, search->after };

	if (!search->file_seen)
		return option_error(error, "%s has no code from %s", search->object->name,
				    search->file);
	if (search->spec->pattern)
		return option_error(
			error,
			search->source_seen
				? "no line of %s with code matches; a pattern is for the whole line, so try * at its ends"
				: "cannot read the source of %s",
			name);
	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
		if (lines[i] && lines[i] != INT_MAX)
			g_string_append_printf(nearest, "%s%s:%d",
					       nearest->len ? " and " : "; the nearest: ", name,
					       lines[i] - search->first_line);
	if (search->spec->function)
		g_string_append_printf(nearest, " (%s:0 is line %d of its file)", name,
				       search->first_line);
	return option_error(error, "that line has no code%s", nearest->str);
}

/* Lines count from a function's first line, so several functions of one name are refused. */
static bool adopt_function(struct line_search *search, GError **error)
{
	for (size_t i = 0; i < search->functions->len; i++) {
		Dwarf_Die *function =
			point_function(&g_array_index(search->functions, struct probe_point, i));
		int line;

		if (!function || dwarf_decl_line(function, &line) || !point_file_of(function))
			return option_error(error, "DWARF does not describe that function");
		if (i && line != search->first_line)
			return option_error(
				error,
				"several functions have that name; write FUNC@FILE:LINE or FILE:LINE");
		search->first_line = line;
		search->file = point_file_of(function);
	}
	return true;
}

/* Adds the points at source lines. `functions` are the points of the spec's function. */
static bool points_add_lines(GArray *points, const struct probed_object *object,
			     const struct probe_spec *spec, const GArray *functions, GError **error)
{
	g_autoptr(GArray) statements = g_array_new(false, false, sizeof(struct statement));
	g_autoptr(GHashTable) sources = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
							      (GDestroyNotify)g_ptr_array_unref);
	struct line_search search = { .object = object,
				      .spec = spec,
				      .functions = functions,
				      .file = spec->file,
				      .sources = sources,
				      .after = INT_MAX,
				      .statements = statements };
	Dwarf_Die unit;

	if (!object->dwarf)
		return option_error(error, "lines need DWARF, and none was found for %s",
				    object->name);
	if (!adopt_function(&search, error))
		return false;
	search.line = MIN(search.first_line + spec->number, INT_MAX - 1);
	/* Each unit may reach a header by another path. */
	if (spec->function && search.file[0] != '/' && strrchr(search.file, '/'))
		search.file = strrchr(search.file, '/') + 1;
	for_each_unit(&unit, object->dwarf)
		scan_unit(&search, &unit);
	choose(&search, points);
	return points->len || refuse(&search, error);
}

/* Probe points of a function: its symbols, its clones and its inlined copies. */

#define SUGGESTIONS_MAX 8

struct function_search {
	const struct probed_object *object;
	const struct probe_spec *spec;
	unsigned int limit;
	char *wanted; /* the function's name, after squeeze() */
	GHashTable *scopes;
	GArray *points;
	struct probe_point here;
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

static bool is_wanted_symbol(const struct function_search *search, const char *symbol)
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

static bool is_wanted_entry(const struct function_search *search, Dwarf_Die *function)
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

	if (!file || (function && point_is_file(point_file_of(function), file)))
		points_add(search->points, point);
}

static void walk(struct function_search *search)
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

/* Lists the functions that have `part` in their name. */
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
	point_locate(&point, search->object, NULL);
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
	struct function_search search = {
		object, spec, limit, wanted, scopes_new(), functions, {}
	};
	bool found = !spec->function || find_functions(&search, error);
	bool at_lines = spec->position >= PROBE_AT_LINE;

	g_hash_table_unref(search.scopes);
	if (!found || (at_lines && functions->len <= limit &&
		       !points_add_lines(lines, object, spec, functions, error)))
		return NULL;
	if (MAX(functions->len, lines->len) > limit) {
		option_error(error, "it has more than %u places; raise --max-probes", limit);
		return NULL;
	}
	return g_array_ref(at_lines ? lines : functions);
}
