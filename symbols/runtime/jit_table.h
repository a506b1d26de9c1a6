/*
 * Finds which generated code held an address at a given time. A new entry covers older ones, and
 * remembers them for a few seconds, for samples that were taken before it and are not yet
 * processed. Times are CLOCK_MONOTONIC. One thread at a time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "config/base/clock.h"

/* Longer names are cut. */
#define JIT_NAME_MAX 1024

#define NSEC_PER_SEC UINT64_C(1000000000)

/* Both ends are included. */
struct time_span {
	uint64_t first;
	uint64_t last;
};

struct jit_code {
	uint64_t start;
	uint64_t size;
	struct time_span born; /* some time in this span */
	const char *name;      /* need not be terminated */
	size_t name_length;    /* 0: the addresses hold nothing from now on */
	GBytes *eh_frame;      /* or NULL; the table takes a reference */
};

/* Where a jitdump has an entry's machine code. */
struct jit_body {
	uint64_t record;  /* its offset in the file */
	uint64_t born_at; /* the address that the bytes were made for */
	uint64_t start;	  /* where they are, after any moves */
	uint32_t size;
	uint32_t fingerprint; /* a checksum of the record's head */
};

struct jit_match {
	const char *name; /* NULL if none; good until the table changes */
	bool unsure;	  /* there is no name, and no later entry can give one */
	/* NULL also if several functions of one name may have been there. */
	const struct jit_body *body;
	GBytes *eh_frame; /* of that body, if the jitdump has one */
};

/* How far the table has come. */
struct jit_progress {
	uint64_t serial;	 /* of the newest entry */
	uint64_t all_born_by;	 /* every entry was created by then */
	uint64_t seen_serial;	 /* later entries count as unseen, until jit_table_age() */
	uint64_t unseen_from;	 /* no unseen entry was created earlier */
	uint64_t evicted_serial; /* entries up to this one had to go for lack of room */
};

struct jit_table;

struct jit_table *jit_table_new(void);
void jit_table_free(struct jit_table *table);

/* Past this size, the oldest entries go. */
void jit_table_limit(struct jit_table *table, size_t bytes);

void jit_table_add(struct jit_table *table, const struct jit_code *code);
void jit_table_add_with_body(struct jit_table *table, const struct jit_code *code,
			     const struct jit_body *body);
void jit_table_empty(struct jit_table *table, struct time_span when);

/* Marks all entries as seen, and forgets what has been covered for long enough. */
void jit_table_age(struct jit_table *table, uint64_t now);

const struct jit_progress *jit_table_progress(const struct jit_table *table);

/* What held the address all through `when`; or if nothing did, the first entry to cover it. */
struct jit_match jit_table_find(const struct jit_table *table, uint64_t address,
				struct time_span when);

/* Like jit_table_find(), for an address that matched `before` without the unseen entries. */
struct jit_match jit_table_revise(const struct jit_table *table, uint64_t address,
				  struct time_span when, struct jit_match before);

/* Either may be NULL. */
bool jit_body_equal(const struct jit_body *a, const struct jit_body *b);
