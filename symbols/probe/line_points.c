#include "symbols/probe/line_points.h"

#include <unistd.h>

#include "config/base/spelling.h"
#include "symbols/core/name_qualifier.h"
#include "symbols/dwarf/file_list.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/fs/open_in_root.h"
#include "symbols/fs/source_files.h"

/* In one unit. */
#define STATEMENTS_MAX (1 << 20)

struct statement {
	uint64_t address;
	int line;
	int column;
	const char *path;
	const void *copy; /* of the function that it is in */
};

struct line_search {
	const struct probed_object *object;
	const struct probe_spec *spec;
	const GArray *functions;
	const char *file;
	int first_line;	     /* of the function in the spec */
	int line;	     /* the one that is wanted, without a pattern */
	const char *pattern; /* without blanks */
	GHashTable *sources; /* by path, the lines of a file that the pattern is matched against */
	bool file_seen;
	bool source_seen;
	bool for_hint; /* the line has no code, so its neighbours are looked for */
	int before;    /* the nearest lines that have code */
	int after;
	unsigned int limit;

	/* Of the unit at hand. */
	struct dwarf_unit *unit;
	GPtrArray *paths; /* by number, those that are the wanted file; else NULL */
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

static GPtrArray *read_source(struct line_search *search, const char *name)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	const char *folder = unit_string(search->unit, search->unit->folder);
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

static bool is_wanted(struct line_search *search, const struct statement *statement)
{
	GPtrArray *lines;

	if (!search->pattern)
		return statement->line == search->line;
	lines = g_hash_table_lookup(search->sources, statement->path);
	if (!lines) {
		lines = read_source(search, statement->path);
		g_hash_table_insert(search->sources, (char *)statement->path, lines);
	}
	return statement->line <= (int)lines->len &&
	       spelling_matches(search->pattern, lines->pdata[statement->line - 1]);
}

/* A line's first instruction may belong to a function that it calls, if that is inlined. */
static bool locate(const struct line_search *search, struct statement *statement,
		   struct probe_point *point)
{
	unsigned int owner = 0;
	int best = 0, line;

	*point = (struct probe_point){ .address = statement->address, .line = statement->line };
	point_locate(point, search->object->info, search->unit);
	for (unsigned int i = 1; i < point->depth; i++) {
		Dwarf_Die *scope = &point->scopes[i];

		if (point_is_function(scope) && !dwarf_decl_line(scope, &line) && line >= best &&
		    line <= statement->line &&
		    point_is_file(point_file_of(search->object->info, scope), search->file)) {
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

/* Whether the statement is in live code, and in the function if one was named. Sets `copy`. */
static bool is_usable(const struct line_search *search, struct statement *statement)
{
	struct probe_point point;
	uint64_t entry;

	if (!locate(search, statement, &point) || !is_in_function(search, &point) ||
	    !point_frame(&point) || !point_entry_of(point_frame(&point), &entry) ||
	    !object_has_code(search->object, entry))
		return false;
	statement->copy = point_function(&point)->addr;
	return true;
}

/* False if the unit does not list the file. */
static bool list_paths(struct line_search *search)
{
	const char *base = qualifier_path_end(search->file, 1);
	g_autoptr(GArray) files = file_list_read(search->unit);
	bool listed = false;

	g_ptr_array_set_size(search->paths, 0);
	for (size_t i = 0; i < files->len; i++) {
		const char *name = listed_file_name(search->unit,
						    &g_array_index(files, struct listed_file, i));
		const char *path =
			name && g_str_has_suffix(name, base)
				? unit_file_path(search->object->info->tables, search->unit, i)
				: NULL;

		g_ptr_array_add(search->paths,
				point_is_file(path, search->file) ? (char *)path : NULL);
		listed |= !!search->paths->pdata[i];
	}
	return listed;
}

static bool is_nearer(const struct line_search *search, int line)
{
	return !search->pattern && line > search->before && line < search->after;
}

static void add_statement(void *context, const struct line_row *row)
{
	struct line_search *search = context;
	struct statement statement = { row->address, (int)row->line, (int)row->column, NULL, NULL };

	if (!row->is_statement || row->ends_sequence || statement.line <= 0 ||
	    row->file >= search->paths->len || !(statement.path = search->paths->pdata[row->file]))
		return;
	if (search->statements->len < STATEMENTS_MAX &&
	    (search->for_hint ? is_nearer(search, statement.line) : is_wanted(search, &statement)))
		g_array_append_val(search->statements, statement);
}

static void list_statements(struct line_search *search, struct dwarf_unit *unit)
{
	search->unit = unit;
	g_array_set_size(search->statements, 0);
	if (!list_paths(search))
		return;
	search->file_seen = true;
	line_program_run(line_program_bytes(unit), add_statement, search);
}

static int compare_distances(const void *left, const void *right, void *wanted)
{
	const struct statement *a = left, *b = right;

	return abs(a->line - *(int *)wanted) - abs(b->line - *(int *)wanted);
}

static void find_nearest(struct line_search *search)
{
	search->for_hint = true;
	dwarf_file_for_each_unit(unit, search->object->info->file) {
		list_statements(search, unit);
		g_array_sort_with_data(search->statements, compare_distances, &search->line);
		for (size_t i = 0; i < search->statements->len; i++) {
			struct statement *next =
				&g_array_index(search->statements, struct statement, i);

			if (is_nearer(search, next->line) && is_usable(search, next))
				*(next->line < search->line ? &search->before : &search->after) =
					next->line;
		}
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

	for (size_t i = search->statements->len; i--;)
		if (!is_usable(search, &g_array_index(search->statements, struct statement, i)))
			g_array_remove_index(search->statements, i);
	g_array_sort(search->statements, compare_statements);
	for (size_t i = 0; i < search->statements->len && points->len <= search->limit; i++) {
		struct statement *next = &g_array_index(search->statements, struct statement, i);

		locate(search, next, &point);
		if (!first || first->copy != next->copy || first->line != next->line)
			first = next;
		else if (next->column != first->column ||
			 dwarf_decl_line(point_function(&point), &declared) ||
			 declared == next->line)
			continue;
		if (next == first || marks_copies(point.scopes))
			points_add(points, &point);
		else if (is_optimised(point_frame(&point)) && !is_gcc(point.scopes))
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

		if (!function || dwarf_decl_line(function, &line) ||
		    !point_file_of(search->object->info, function))
			return option_error(error, "DWARF does not describe that function");
		if (i && line != search->first_line)
			return option_error(
				error,
				"several functions have that name; write FUNC@FILE:LINE or FILE:LINE");
		search->first_line = line;
		search->file = point_file_of(search->object->info, function);
	}
	return true;
}

bool points_add_lines(GArray *points, const struct probed_object *object,
		      const struct probe_spec *spec, const GArray *functions, unsigned int limit,
		      GError **error)
{
	g_autofree char *pattern = spec->pattern ? without_blanks(g_strdup(spec->pattern)) : NULL;
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	g_autoptr(GArray) statements = g_array_new(false, false, sizeof(struct statement));
	g_autoptr(GHashTable) sources = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
							      (GDestroyNotify)g_ptr_array_unref);
	struct line_search search = { .object = object,
				      .spec = spec,
				      .functions = functions,
				      .file = spec->file,
				      .sources = sources,
				      .after = INT_MAX,
				      .pattern = pattern,
				      .limit = limit,
				      .paths = paths,
				      .statements = statements };

	if (!object->dwarf)
		return option_error(error, "lines need DWARF, and %s for %s",
				    object_lack_of_dwarf(object), object->name);
	if (!adopt_function(&search, error))
		return false;
	search.line = MIN(search.first_line + spec->number, INT_MAX - 1);
	/* Each unit may reach a header by another path. */
	if (spec->function && search.file[0] != '/' && strrchr(search.file, '/'))
		search.file = strrchr(search.file, '/') + 1;
	dwarf_file_for_each_unit(unit, object->info->file) {
		if (points->len > limit)
			break;
		list_statements(&search, unit);
		choose(&search, points);
	}
	if (!points->len && search.file_seen && !pattern)
		find_nearest(&search);
	return points->len || refuse(&search, error);
}
