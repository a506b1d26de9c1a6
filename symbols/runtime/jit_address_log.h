/*
 * Logs the addresses at which one process's generated code was sampled, each with the times of its
 * samples and the name that it had then. An address whose name changes gets a new entry, so past
 * samples keep theirs. Entries are kept in pages. A page is a module, and a frame's offset is an
 * index into it, so a page lives for as long as the history holds it.
 *
 * One thread at a time changes a log. The display thread reads the entries' names at any time.
 */
#pragma once

#include "symbols/core/module.h"
#include "symbols/runtime/jit_format.h"
#include "symbols/runtime/jit_table.h"

/* State that all pages of a log share with the display thread. An atomic GRcBox; any thread. */
struct jit_status {
	atomic_uint polls_due;
	atomic_bool awaited;		 /* the display thread wants a wakeup when no poll is due */
	_Atomic enum name_status reason; /* why entries have no name */
	struct jitdump_handle dump;
};

void jit_status_release(struct jit_status *status);

struct jit_log;

struct jit_log *jit_log_new(const struct jit_table *table, struct jit_status *status);
void jit_log_free(struct jit_log *address_log);

/* The frame is good until the next jit_log_trim(), unless its module is referenced. */
struct frame jit_log_add(struct jit_log *address_log, uint64_t address, uint64_t time);

/* Corrects the entries that the table's unseen additions affect. */
void jit_log_revise(struct jit_log *address_log);

/* Releases the pages that are unused or too many. Returns whether any is left. */
bool jit_log_trim(struct jit_log *address_log);

/* A module for frames that could not be logged. */
struct module *jit_log_blank_page(enum name_status reason);

/* Any thread. */
struct jit_status *jit_status_of(const struct module *page);

/* Display thread. An entry's code or NULL, and its address as that code was first loaded. */
const struct jit_body *jit_log_body(struct frame frame, uint64_t *address);
