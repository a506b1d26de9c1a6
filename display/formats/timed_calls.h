/* What the calls of --latency add to text and json reports. Display thread. */
#pragma once

#include "display/formats/format.h"

/* Each row's histogram, and the slowest calls. */
void timed_calls_print_text(GString *out, const struct report *report);

void timed_calls_add_to_json_row(struct json_object *object, const struct row *row);
void timed_calls_add_to_json(struct json_object *object, const struct slow_calls *calls);
