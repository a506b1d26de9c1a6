/* Finds the sites of a function: its symbols, its clones and its inlined copies. */
#include <dwarf.h>
#include <inttypes.h>

#include "config/spelling.h"
#include "symbols/names/demangle.h"
#include "symbols/probe/site/site.h"
#include "symbols/source/scopes.h"

#define SUGGESTIONS_MAX 8

struct search {
	const struct subject *subject;
	const struct probe_request *request;
	unsigned int limit;
	char *wanted; /* the function's name, squeezed */
	struct scopes *scopes;
	GArray *sites;
	struct site here;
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
		return !search->subject->is_go && !strncmp(symbol, search->wanted, length) &&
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
	const struct subject_function *symbol;

	if (dwarf_tag(function) == DW_TAG_inlined_subroutine)
		return !dwarf_hasattr_integrate(function, DW_AT_decl_column) ||
		       !same_number(function, DW_AT_call_line, DW_AT_decl_line) ||
		       !same_number(function, DW_AT_call_column, DW_AT_decl_column);
	symbol = subject_function_at(search->subject, entry);
	return symbol && symbol->address == entry && !is_piece(symbol->name) &&
	       !g_str_has_suffix(symbol->name, "D0Ev");
}

static void add_site(struct search *search, struct site *site)
{
	const char *file = search->request->file;
	Dwarf_Die *function = site_function(site);

	if (!file || (function && site_is_file(site_file_of(function), file)))
		sites_add(search->sites, site);
}

static void walk(struct search *search)
{
	struct site *here = &search->here;
	Dwarf_Die *child = &here->scopes[here->depth++];

	for_each_child(child, child - 1) {
		int tag = dwarf_tag(child);

		if (search->sites->len > search->limit)
			break;
		if (site_is_function(child) && site_entry_of(child, &here->address)) {
			/* The linker may have dropped it, with all that is inlined there. */
			if (tag == DW_TAG_subprogram &&
			    !subject_has_code(search->subject, here->address))
				continue;
			if (is_wanted_entry(search, child) &&
			    is_whole(search, child, here->address))
				add_site(search, here);
		} else if (tag != DW_TAG_lexical_block && tag != DW_TAG_namespace &&
			   (search->subject->is_kernel ||
			    (tag != DW_TAG_subprogram && tag != DW_TAG_structure_type &&
			     tag != DW_TAG_class_type))) {
			continue;
		}
		if (here->depth < SITE_DEPTH_MAX)
			walk(search);
	}
	here->depth--;
}

/* Those that have `part` in their name. */
static char *list_similar(const struct subject *subject, const char *part)
{
	GString *list = g_string_new(NULL);
	unsigned int count = 0;

	for (size_t i = 0; i < subject->functions->len && count < SUGGESTIONS_MAX; i++) {
		const struct subject_function *function =
			&g_array_index(subject->functions, struct subject_function, i);
		g_autofree char *name = demangle(function->name, true);

		if (!function->indirect && strstr(name, part) && !strstr(list->str, name))
			g_string_append_printf(list, "%s%s", count++ ? ", " : "; there are ", name);
	}
	return g_string_free(list, false);
}

static bool refuse_indirect(const struct search *search, GError **error)
{
	g_autofree char *part = g_strdup_printf("_%s_", search->wanted);
	g_autofree char *similar = list_similar(search->subject, part);

	return value_refuse(error,
			    "%s is an IFUNC, which only chooses the code for this CPU; probe the "
			    "function that a profile shows%s",
			    search->wanted, similar);
}

static bool refuse_unknown(const struct search *search, GError **error)
{
	const struct subject *subject = search->subject;
	g_autofree const char **names = g_new0(const char *, subject->functions->len + 1);
	g_autofree char *stem = g_strndup(search->wanted, strcspn(search->wanted, "(<"));
	g_autofree char *hint = NULL;
	const char *nearest;

	for (size_t i = 0; i < subject->functions->len; i++)
		names[i] = g_array_index(subject->functions, struct subject_function, i).name;
	nearest = spelling_nearest(search->wanted, names);
	hint = nearest ? g_strdup_printf("; did you mean %s?", nearest)
		       : list_similar(subject, stem);
	if (search->request->file)
		return value_refuse(error, "%s has no function %s in %s", subject->name,
				    search->request->function, search->request->file);
	return value_refuse(
		error, "%s has no function %s%s%s", subject->name, search->request->function, hint,
		subject->is_kernel && !*hint ? "; for a program's, give -x BINARY" : "");
}

static bool starts_statement(struct site *site)
{
	Dwarf_Line *line = site->depth ? dwarf_getsrc_die(site->scopes, site->address) : NULL;
	bool statement = false;
	Dwarf_Addr address;

	return line && !dwarf_lineaddr(line, &address) && address == site->address &&
	       !dwarf_linebeginstatement(line, &statement) && statement;
}

static bool add_symbol(struct search *search, const struct subject_function *symbol, GError **error)
{
	const struct probe_request *request = search->request;
	uint64_t offset = request->position == PROBE_AT_OFFSET ? request->number : 0;
	struct site site = { .address = symbol->address + offset };

	if (symbol->indirect)
		return refuse_indirect(search, error);
	if (offset && offset >= symbol->size)
		return value_refuse(error, "%s is only %" PRIu64 " bytes long", symbol->name,
				    symbol->size);
	site_locate(&site, search->subject, NULL);
	/* What is inlined at the very start is not what was asked for. */
	if (!offset && site_frame(&site))
		site.depth = site_frame(&site) - site.scopes + 1;
	site.in_statement = offset && !starts_statement(&site);
	add_site(search, &site);
	return true;
}

/* An offset counts from the symbol itself, so it leaves out clones and inlined copies. */
static bool find_functions(struct search *search, GError **error)
{
	const struct subject *subject = search->subject;
	bool symbol_only = search->request->position == PROBE_AT_OFFSET;

	for (size_t i = 0; i < subject->functions->len && search->sites->len <= search->limit;
	     i++) {
		const struct subject_function *symbol =
			&g_array_index(subject->functions, struct subject_function, i);

		if (symbol_only && strchr(symbol->name, '.') &&
		    strcmp(symbol->name, search->wanted))
			continue;
		if (is_wanted_symbol(search, symbol->name) &&
		    subject_has_code(subject, symbol->address) &&
		    !add_symbol(search, symbol, error))
			return false;
	}
	search->here.depth = 1;
	if (!symbol_only)
		for_each_unit(search->here.scopes, subject->dwarf)
			walk(search);
	return search->sites->len || refuse_unknown(search, error);
}

GArray *sites_find(const struct subject *subject, const struct probe_request *request,
		   unsigned int limit, GError **error)
{
	g_autoptr(GArray) functions = g_array_new(false, false, sizeof(struct site));
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct site));
	g_autofree char *wanted = squeeze(g_strdup(request->function));
	struct search search = { subject, request, limit, wanted, scopes_new(), functions, {} };
	bool found = !request->function || find_functions(&search, error);
	bool at_lines = request->position >= PROBE_AT_LINE;

	scopes_free(search.scopes);
	if (!found || (at_lines && functions->len <= limit &&
		       !sites_add_lines(lines, subject, request, functions, error)))
		return NULL;
	if (MAX(functions->len, lines->len) > limit) {
		value_refuse(error, "it has more than %u places; raise --max-probes", limit);
		return NULL;
	}
	return g_array_ref(at_lines ? lines : functions);
}
