/*
 * A sort key is one thing that rows can be grouped by. This file names the keys; live/ knows how
 * to get their values. Any thread.
 */
#pragma once

#include <stdbool.h>

#define SORT_PAYLOAD_KEYS_MAX 6

enum sort_key {
	SORT_PROCESS, /* the name of the process, which is that of its main thread */
	SORT_PID,
	SORT_TID,
	SORT_COMM, /* the name of the thread */
	SORT_CPU,
	SORT_CGROUP,
	SORT_CONTAINER,
	SORT_HOST,
	SORT_DSO,
	SORT_SYMBOL,
	SORT_SRCLINE,
	SORT_SRCFILE,
	SORT_PAYLOAD, /* the first of those that only some event has, such as a tracepoint's field
		       */
	SORT_KEY_COUNT = SORT_PAYLOAD + SORT_PAYLOAD_KEYS_MAX,
};

struct sort_key_info {
	const char *name;  /* for --sort, and in json and tsv */
	const char *title; /* above a column */
	bool numeric;	   /* its values are decimal integers */
};

extern const struct sort_key_info sort_keys[SORT_PAYLOAD];

/* No key stands twice. */
struct sort_order {
	enum sort_key keys[SORT_KEY_COUNT];
	unsigned int count;
	const char *
		payloads[SORT_PAYLOAD_KEYS_MAX]; /* the names of those keys, by g_intern_string() */
	bool process_by_default; /* nobody named that key, so reports call it comm */
};

struct sort_key_info sort_key_describe(const struct sort_order *order, enum sort_key key);

bool sort_order_has(const struct sort_order *order, enum sort_key key);
bool sort_order_equal(const struct sort_order *a, const struct sort_order *b);
void sort_order_remove(struct sort_order *order, enum sort_key key);

/* A key of the task goes before those of the code, where one would type it. */
void sort_order_insert(struct sort_order *order, enum sort_key key);

/* Puts `key` in the place of `old`, or only removes `old` if the order has `key` already. */
void sort_order_replace(struct sort_order *order, enum sort_key old, enum sort_key key);

/*
 * What names a sample's command outside a table: SORT_COMM if rows go by thread, or SORT_PROCESS.
 */
enum sort_key sort_order_command_key(const struct sort_order *order);

/* The key that goes by that name in the order, or else a free one; SORT_KEY_COUNT if none is. */
enum sort_key sort_order_find_payload_key(const struct sort_order *order, const char *name);
void sort_order_add_payload_key(struct sort_order *order, enum sort_key key, const char *name);
