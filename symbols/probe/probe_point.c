#include "symbols/probe/probe_point.h"

#include "config/base/compare.h"
#include "symbols/dwarf/die_ranges.h"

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

static void descend(struct probe_point *point, Dwarf_Die *parent)
{
	Dwarf_Die child;

	for_each_child(&child, parent) {
		if ((point_is_function(&child) || dwarf_tag(&child) == DW_TAG_lexical_block) &&
		    point->depth < POINT_DEPTH_MAX && dwarf_haspc(&child, point->address) > 0) {
			point->scopes[point->depth++] = child;
			descend(point, &child);
			return;
		}
	}
}

void point_locate(struct probe_point *point, const struct debug_info *info, struct dwarf_unit *unit)
{
	const struct die_span *span;

	point->depth = 0;
	if (!unit && info)
		unit = dwarf_file_unit_at(info->file, point->address);
	if (!unit || !debug_info_libdw_die(info, unit->root, &point->scopes[0]))
		return;
	point->depth = 1;
	span = ranges_find(unit_functions(info->tables, unit), point->address);
	if (span && debug_info_libdw_die(info, span->owner, &point->scopes[1]))
		descend(point, &point->scopes[point->depth++]);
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

const char *point_file_of(const struct debug_info *info, Dwarf_Die *function)
{
	struct dwarf_unit *unit;
	struct die die;

	return debug_info_own_die(info, function, &die)
		       ? unit_declaring_file(info->tables, &die, &unit)
		       : NULL;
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
