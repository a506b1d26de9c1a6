#include "symbols/probe/variable_lookup.h"

#include <dwarf.h>

#include "symbols/core/demangle.h"

#define NESTING_MAX 16
#define LIST_BYTES_MAX 600

uint64_t lookup_number(Dwarf_Die *entry, unsigned int attribute, uint64_t otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(entry, attribute, &found), &number) ? otherwise
											: number;
}

bool lookup_type(Dwarf_Die *entry, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) ||
	    dwarf_peel_type(type, type))
		return false;
	/* It may be defined in a type unit. */
	dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &attribute), type);
	return true;
}

static bool is_variable(Dwarf_Die *entry)
{
	return (dwarf_tag(entry) == DW_TAG_variable ||
		dwarf_tag(entry) == DW_TAG_formal_parameter) &&
	       dwarf_diename(entry) && !dwarf_hasattr(entry, DW_AT_declaration);
}

static bool find_in(Dwarf_Die *scope, const char *name, Dwarf_Die *found)
{
	for_each_child(found, scope)
		if (is_variable(found) && !strcmp(dwarf_diename(found), name))
			return true;
	return false;
}

/* What a copy of a function has lost is still in its origin, and still hides a global. */
bool lookup_local(struct probe_point *point, const char *name, Dwarf_Die *found)
{
	Dwarf_Die *function = point_function(point), origin;
	Dwarf_Attribute attribute;

	for (Dwarf_Die *scope = point->scopes + point->depth; function && scope-- > function;)
		if (find_in(scope, name, found) ||
		    (dwarf_formref_die(dwarf_attr(scope, DW_AT_abstract_origin, &attribute),
				       &origin) &&
		     find_in(&origin, name, found)))
			return true;
	return false;
}

static bool is_global_called(Dwarf_Die *variable, const char *name)
{
	g_autofree char *plain = NULL;
	Dwarf_Attribute attribute;
	const char *linkage;

	if (!strchr(name, ':'))
		return !strcmp(dwarf_diename(variable), name);
	linkage = dwarf_formstring(dwarf_attr_integrate(variable, DW_AT_linkage_name, &attribute));
	plain = linkage ? demangle(linkage, false) : NULL;
	return !g_strcmp0(plain, name);
}

static unsigned int count_globals(Dwarf_Die *scope, const char *name, bool external,
				  Dwarf_Die *found, unsigned int nesting)
{
	unsigned int count = 0;
	Dwarf_Die child;

	for_each_child(&child, scope) {
		if (dwarf_tag(&child) == DW_TAG_namespace && nesting < NESTING_MAX) {
			count += count_globals(&child, name, external, found, nesting + 1);
		} else if (is_variable(&child) && is_global_called(&child, name) &&
			   (!external || (dwarf_hasattr_integrate(&child, DW_AT_external) &&
					  dwarf_hasattr(&child, DW_AT_location)))) {
			*found = child;
			count++;
		}
	}
	return count;
}

unsigned int lookup_global(const struct fetch_context *context, const char *name, Dwarf_Die *found)
{
	unsigned int count = count_globals(context->point->scopes, name, false, found, 0);
	Dwarf_Die unit;

	for_each_unit(&unit, context->object->dwarf)
		if (count || (count = count_globals(&unit, name, true, found, 0)))
			break;
	return count;
}

static void list_name(GString *list, const char *name)
{
	if (list->len < LIST_BYTES_MAX)
		g_string_append_printf(list, "%s%s", list->len ? ", " : "", name);
	else if (!g_str_has_suffix(list->str, "..."))
		g_string_append(list, ", ...");
}

static bool is_available(const struct fetch_context *context, Dwarf_Die *variable)
{
	struct var_location location;
	Dwarf_Die meant, type;

	if (!is_variable(variable) ||
	    !lookup_local(context->point, dwarf_diename(variable), &meant) ||
	    meant.addr != variable->addr || location_find(context, variable, 0, 1, &location))
		return false;
	return (lookup_type(variable, &type) && dwarf_tag(&type) == DW_TAG_pointer_type) ||
	       !location_format(context, &location);
}

char *lookup_list_locals(const struct fetch_context *context)
{
	GString *list = g_string_new(context->on_return ? "$retval" : "");
	struct probe_point *point = context->point;
	Dwarf_Die child;

	for (Dwarf_Die *scope = point_function(point);
	     scope && scope < point->scopes + point->depth; scope++)
		for_each_child(&child, scope)
			if (is_available(context, &child))
				list_name(list, dwarf_diename(&child));
	g_string_prepend(list, list->len ? "available: " : "only globals are available");
	return g_string_free(list, false);
}

static bool is_part(Dwarf_Die *entry)
{
	return (dwarf_tag(entry) == DW_TAG_member || dwarf_tag(entry) == DW_TAG_inheritance) &&
	       !dwarf_hasattr(entry, DW_AT_declaration) && !dwarf_hasattr(entry, DW_AT_virtuality);
}

static bool find_member(Dwarf_Die *type, const char *name, Dwarf_Die *found, uint64_t *offset,
			unsigned int nesting)
{
	Dwarf_Die child, inner;

	for_each_child(found, type)
		if (is_part(found) && !g_strcmp0(dwarf_diename(found), name))
			return true;
	for_each_child(&child, type) {
		if (is_part(&child) && !dwarf_diename(&child) && nesting < NESTING_MAX &&
		    lookup_type(&child, &inner) &&
		    find_member(&inner, name, found, offset, nesting + 1)) {
			*offset += lookup_number(&child, DW_AT_data_member_location, 0);
			return true;
		}
	}
	return false;
}

bool lookup_member(Dwarf_Die *type, const char *name, Dwarf_Die *found, uint64_t *offset)
{
	return find_member(type, name, found, offset, 0);
}

char *lookup_list_members(Dwarf_Die *type)
{
	GString *list = g_string_new(NULL);
	Dwarf_Die child;

	for_each_child(&child, type)
		if (is_part(&child) && dwarf_diename(&child))
			list_name(list, dwarf_diename(&child));
	return g_string_free(list, false);
}
