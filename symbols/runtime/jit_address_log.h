/*
 * A ledger lists the addresses at which one process's generated code was sampled, each with the
 * times of its samples and the name that it had then. An address whose name changes gets a new
 * line, so past samples keep theirs. A frame is a line: the ledger's pages are modules, and live on
 * for as long as the history holds them.
 *
 * One thread at a time works on a ledger. The display reads the names of its lines at any time.
 */
#pragma once

#include "symbols/core/module.h"
#include "symbols/runtime/jit_format.h"
#include "symbols/runtime/jit_table.h"

/* What all pages tell the display. An atomic GRcBox, and any thread's. */
struct jit_status {
	atomic_uint polls_due;
	atomic_bool awaited;		 /* the display wants to hear when none is due */
	_Atomic enum name_status reason; /* of the lines that have no name */
	struct jitdump_handle dump;
};

void jit_status_release(struct jit_status *status);

struct jit_log;

struct jit_log *jit_log_new(const struct jit_table *table, struct jit_status *status);
void jit_log_free(struct jit_log *address_log);

/* The frame is good until the next jit_log_trim(), unless its module is referenced. */
struct frame jit_log_add(struct jit_log *address_log, uint64_t address, uint64_t time);

/* Mends the lines that the table's news is about. */
void jit_log_revise(struct jit_log *address_log);

/* Lets go of the pages that are out of use or too many. Returns whether any is left. */
bool jit_log_trim(struct jit_log *address_log);

/* A module for frames that could not be entered. */
struct module *jit_log_blank_page(enum name_status reason);

/* Any thread. */
struct jit_status *jit_status_of(const struct module *page);

/* Display thread. A line's code or NULL, and its address as that code was first loaded. */
const struct jit_body *jit_log_body(struct frame frame, uint64_t *address);
