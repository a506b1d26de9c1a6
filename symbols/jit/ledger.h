/*
 * A ledger lists the addresses at which one process's generated code was sampled, each with the
 * times of its samples and the name that it had then. An address whose name changes gets a new
 * line, so past samples keep theirs. A frame is a line: the ledger's pages are modules, and live on
 * for as long as the history holds them.
 *
 * One thread at a time works on a ledger. The display reads the names of its lines at any time.
 */
#pragma once

#include "symbols/jit/dump_handle.h"
#include "symbols/jit/jit_table.h"
#include "symbols/module.h"

/* What all pages tell the display. An atomic GRcBox, and any thread's. */
struct ledger_notice {
	atomic_uint polls_due;
	atomic_bool awaited;	   /* the display wants to hear when none is due */
	_Atomic enum name_gap gap; /* of the lines that have no name */
	struct dump_handle dump;
};

void ledger_notice_release(struct ledger_notice *notice);

struct ledger;

struct ledger *ledger_new(const struct jit_table *table, struct ledger_notice *notice);
void ledger_free(struct ledger *ledger);

/* The frame is good until the next ledger_trim(), unless its module is referenced. */
struct frame ledger_enter(struct ledger *ledger, uint64_t address, uint64_t time);

/* Mends the lines that the table's news is about. */
void ledger_revise(struct ledger *ledger);

/* Lets go of the pages that are out of use or too many. Returns whether any is left. */
bool ledger_trim(struct ledger *ledger);

/* A module for frames that could not be entered. */
struct module *ledger_blank_page(enum name_gap gap);

/* Any thread. */
struct ledger_notice *ledger_notice_of(const struct module *page);

/* Display thread. A line's code or NULL, and its address as that code was first loaded. */
const struct jit_body *ledger_body(struct frame frame, uint64_t *address);
