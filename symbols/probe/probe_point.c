#include "symbols/probe/probe_point.h"

#include <dwarf.h>

void points_add(GArray *points, const struct probe_point *point)
{
	for (size_t i = 0; i < points->len; i++)
		if (g_array_index(points, struct probe_point, i).address == point->address)
			return;
	g_array_append_vals(points, point, 1);
}

bool point_is_function(Dwarf_Die *scope)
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

void point_locate(struct probe_point *point, const struct probed_object *object, Dwarf_Die *unit)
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

/* dwarf_decl_file() takes file 0 for none, but in clang's DWARF 5 that is the unit's own. */
const char *point_file_of(Dwarf_Die *function)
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

bool point_is_file(const char *path, const char *wanted)
{
	size_t rest;

	if (g_str_has_prefix(wanted, "./"))
		wanted += 2;
	if (!path || !g_str_has_suffix(path, wanted))
		return false;
	rest = strlen(path) - strlen(wanted);
	return !rest || path[rest - 1] == '/';
}
