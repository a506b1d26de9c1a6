#include "symbols/probe/site/site.h"

#include <dwarf.h>

void sites_add(GArray *sites, const struct site *site)
{
	for (size_t i = 0; i < sites->len; i++)
		if (g_array_index(sites, struct site, i).address == site->address)
			return;
	g_array_append_vals(sites, site, 1);
}

bool site_is_function(Dwarf_Die *scope)
{
	return dwarf_tag(scope) == DW_TAG_subprogram ||
	       dwarf_tag(scope) == DW_TAG_inlined_subroutine;
}

/* The code of a lambda or a local class is described inside a function that does not hold it. */
static bool descend(struct site *site, Dwarf_Die *parent, unsigned int nesting)
{
	Dwarf_Die child;

	if (nesting == SITE_DEPTH_MAX)
		return false;
	for_each_child(&child, parent) {
		int tag = dwarf_tag(&child);

		if ((site_is_function(&child) || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, site->address) > 0) {
			site->scopes[site->depth++] = child;
			descend(site, &child, nesting + 1);
			return true;
		}
		if (site->depth == 1 && tag != DW_TAG_inlined_subroutine &&
		    descend(site, &child, nesting + 1))
			return true;
	}
	return false;
}

void site_locate(struct site *site, const struct subject *subject, Dwarf_Die *unit)
{
	Dwarf_Die each;

	site->depth = 0;
	if (unit) {
		site->scopes[site->depth++] = *unit;
		descend(site, unit, 1);
		return;
	}
	for_each_unit(&each, subject->dwarf) {
		if (dwarf_haspc(&each, site->address) > 0) {
			site_locate(site, subject, &each);
			return;
		}
	}
}

Dwarf_Die *site_function(struct site *site)
{
	for (unsigned int i = site->depth; i--;)
		if (site_is_function(&site->scopes[i]))
			return &site->scopes[i];
	return NULL;
}

Dwarf_Die *site_frame(struct site *site)
{
	for (unsigned int i = site->depth; i--;)
		if (dwarf_tag(&site->scopes[i]) == DW_TAG_subprogram)
			return &site->scopes[i];
	return NULL;
}

bool site_entry_of(Dwarf_Die *function, uint64_t *address)
{
	Dwarf_Addr base, end;

	return !dwarf_entrypc(function, address) ||
	       dwarf_ranges(function, 0, &base, address, &end) > 0;
}

/* dwarf_decl_file() takes file 0 for none, but in clang's DWARF 5 that is the unit's own. */
const char *site_file_of(Dwarf_Die *function)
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

bool site_is_file(const char *path, const char *wanted)
{
	size_t rest;

	if (g_str_has_prefix(wanted, "./"))
		wanted += 2;
	if (!path || !g_str_has_suffix(path, wanted))
		return false;
	rest = strlen(path) - strlen(wanted);
	return !rest || path[rest - 1] == '/';
}
