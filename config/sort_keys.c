#include "config/sort_keys.h"

#include <glib.h>
#include <string.h>

const struct sort_key_info sort_keys[SORT_PAYLOAD] = {
	[SORT_PROCESS] = { .name = "process", .title = "Process" },
	[SORT_COMM] = { .name = "comm", .title = "Command" },
	[SORT_PID] = { .name = "pid", .title = "PID", .numeric = true },
	[SORT_TID] = { .name = "tid", .title = "TID", .numeric = true },
	[SORT_CPU] = { .name = "cpu", .title = "Core", .numeric = true },
	[SORT_CGROUP] = { .name = "cgroup", .title = "Cgroup" },
	[SORT_CONTAINER] = { .name = "container", .title = "Container" },
	[SORT_HOST] = { .name = "host", .title = "Host" },
	[SORT_DSO] = { .name = "dso", .title = "Object" },
	[SORT_SYMBOL] = { .name = "symbol", .title = "Symbol" },
	[SORT_SRCLINE] = { .name = "srcline", .title = "Line" },
	[SORT_SRCFILE] = { .name = "srcfile", .title = "File" },
};

struct sort_key_info sort_key_describe(const struct sort_order *order, enum sort_key key)
{
	const char *name;

	if (key == SORT_PROCESS && order->process_by_default && !sort_order_has(order, SORT_COMM))
		return sort_keys[SORT_COMM];
	if (key < SORT_PAYLOAD)
		return sort_keys[key];
	name = order->payloads[key - SORT_PAYLOAD] ?: "";
	return (struct sort_key_info){ .name = name, .title = name };
}

bool sort_order_has(const struct sort_order *order, enum sort_key key)
{
	for (unsigned int i = 0; i < order->count; i++)
		if (order->keys[i] == key)
			return true;
	return false;
}

bool sort_order_equal(const struct sort_order *a, const struct sort_order *b)
{
	return a->count == b->count && !memcmp(a->keys, b->keys, a->count * sizeof(*a->keys)) &&
	       !memcmp(a->payloads, b->payloads, sizeof(a->payloads));
}

void sort_order_remove(struct sort_order *order, enum sort_key key)
{
	struct sort_order rest = { .process_by_default = order->process_by_default };

	for (unsigned int i = 0; i < order->count; i++)
		if (order->keys[i] != key)
			rest.keys[rest.count++] = order->keys[i];
	memcpy(rest.payloads, order->payloads, sizeof(rest.payloads));
	if (key >= SORT_PAYLOAD)
		rest.payloads[key - SORT_PAYLOAD] = NULL;
	*order = rest;
}

void sort_order_insert(struct sort_order *order, enum sort_key key)
{
	unsigned int at = order->count++;

	for (; at && key < SORT_DSO && order->keys[at - 1] >= SORT_DSO; at--)
		order->keys[at] = order->keys[at - 1];
	order->keys[at] = key;
}

void sort_order_replace(struct sort_order *order, enum sort_key old, enum sort_key key)
{
	if (sort_order_has(order, key))
		sort_order_remove(order, old);
	for (unsigned int i = 0; i < order->count; i++)
		if (order->keys[i] == old)
			order->keys[i] = key;
}

enum sort_key sort_order_command_key(const struct sort_order *order)
{
	if (sort_order_has(order, SORT_COMM))
		return SORT_COMM;
	return sort_order_has(order, SORT_TID) && !sort_order_has(order, SORT_PROCESS)
		       ? SORT_COMM
		       : SORT_PROCESS;
}

enum sort_key sort_order_find_payload_key(const struct sort_order *order, const char *name)
{
	enum sort_key free_key = SORT_KEY_COUNT;

	for (int i = SORT_PAYLOAD_KEYS_MAX; i--;) {
		if (!g_strcmp0(order->payloads[i], name))
			return SORT_PAYLOAD + i;
		if (!order->payloads[i])
			free_key = SORT_PAYLOAD + i;
	}
	return free_key;
}

void sort_order_add_payload_key(struct sort_order *order, enum sort_key key, const char *name)
{
	order->payloads[key - SORT_PAYLOAD] = g_intern_string(name);
	order->keys[order->count++] = key;
}
