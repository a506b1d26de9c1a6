/*
 * A sort key is one thing that rows can be grouped by. This file names the keys; live/ knows how
 * to get their values.
 */
#pragma once

#include <stdbool.h>

enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_CPU,
	SORT_CGROUP,
	SORT_CONTAINER,
	SORT_DSO,
	SORT_SYMBOL,
	SORT_SRCLINE,
	SORT_SRCFILE,
	SORT_KEY_COUNT,
};

struct sort_key_info {
	const char *name;  /* for --sort, and in json and tsv */
	const char *title; /* above a column */
	bool numeric;	   /* its values are decimal integers */
};

extern const struct sort_key_info sort_keys[SORT_KEY_COUNT];

/* No key stands twice. */
struct sort_order {
	enum sort_key keys[SORT_KEY_COUNT];
	unsigned int count;
};

bool sort_order_has(const struct sort_order *order, enum sort_key key);
bool sort_order_equal(const struct sort_order *a, const struct sort_order *b);
void sort_order_remove(struct sort_order *order, enum sort_key key);
