#include "config/sort_keys.h"

#include <string.h>

const struct sort_key_info sort_keys[SORT_KEY_COUNT] = {
	[SORT_COMM] = { .name = "comm", .title = "Command" },
	[SORT_PID] = { .name = "pid", .title = "PID", .numeric = true },
	[SORT_TID] = { .name = "tid", .title = "TID", .numeric = true },
	[SORT_CPU] = { .name = "cpu", .title = "Core", .numeric = true },
	[SORT_CGROUP] = { .name = "cgroup", .title = "Cgroup" },
	[SORT_CONTAINER] = { .name = "container", .title = "Container" },
	[SORT_DSO] = { .name = "dso", .title = "Object" },
	[SORT_SYMBOL] = { .name = "symbol", .title = "Symbol" },
	[SORT_SRCLINE] = { .name = "srcline", .title = "Line" },
	[SORT_SRCFILE] = { .name = "srcfile", .title = "File" },
};

bool sort_order_has(const struct sort_order *order, enum sort_key key)
{
	for (unsigned int i = 0; i < order->count; i++)
		if (order->keys[i] == key)
			return true;
	return false;
}

bool sort_order_equal(const struct sort_order *a, const struct sort_order *b)
{
	return a->count == b->count && !memcmp(a->keys, b->keys, a->count * sizeof(*a->keys));
}

void sort_order_remove(struct sort_order *order, enum sort_key key)
{
	struct sort_order rest = {};

	for (unsigned int i = 0; i < order->count; i++)
		if (order->keys[i] != key)
			rest.keys[rest.count++] = order->keys[i];
	*order = rest;
}
