/* A site is the instruction that a probe stands on, and its scopes. One thread at a time. */
#pragma once

#include "symbols/probe/request.h"
#include "symbols/probe/subject/subject.h"

/* DWARF that is nested deeper is passed over. */
#define SITE_DEPTH_MAX 128

struct site {
	uint64_t address;
	int line;	    /* if a line was asked for */
	bool in_statement;  /* no statement starts here, so the frame may be half made */
	bool astray;	    /* the line's own function is not among the scopes */
	bool has_copies;    /* the line seems to have further copies, which are not probed */
	unsigned int depth; /* 0 where there is no DWARF */
	Dwarf_Die scopes[SITE_DEPTH_MAX]; /* the unit first */
};

/* An array of struct site, never empty, with each address once. */
GArray *sites_find(const struct subject *subject, const struct probe_request *request,
		   unsigned int limit, GError **error);

/* For sites_find(): the sites at lines. `functions` are the sites of the request's function. */
bool sites_add_lines(GArray *sites, const struct subject *subject,
		     const struct probe_request *request, const GArray *functions, GError **error);

/* Leaves out an address that is there already. */
void sites_add(GArray *sites, const struct site *site);

/* Fills in the scopes of an address. `unit` may be NULL. */
void site_locate(struct site *site, const struct subject *subject, Dwarf_Die *unit);

/* The innermost function, inlined or not; or NULL. */
Dwarf_Die *site_function(struct site *site);

/* The function that has the frame; or NULL. */
Dwarf_Die *site_frame(struct site *site);

bool site_is_function(Dwarf_Die *scope);

/* Where a call of the function begins. */
bool site_entry_of(Dwarf_Die *function, uint64_t *address);

/* The file that declares it, or NULL. */
const char *site_file_of(Dwarf_Die *function);

/* Whether `path` is `wanted`, or ends with it after a slash. */
bool site_is_file(const char *path, const char *wanted);

#define for_each_child(child, parent) \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

#define for_each_unit(unit, dwarf) \
	for (Dwarf_CU *cu_ = NULL; !dwarf_get_units(dwarf, cu_, &cu_, NULL, NULL, unit, NULL);)
