#include "config/sort_keys.h"

const struct sort_key_info sort_keys[SORT_KEY_COUNT] = {
	[SORT_COMM] = { .name = "comm", .title = "Command" },
	[SORT_PID] = { .name = "pid", .title = "PID", .numeric = true },
	[SORT_TID] = { .name = "tid", .title = "TID", .numeric = true },
	[SORT_CPU] = { .name = "cpu", .title = "Core", .numeric = true },
	[SORT_DSO] = { .name = "dso", .title = "Object" },
	[SORT_SYMBOL] = { .name = "symbol", .title = "Symbol" },
};
