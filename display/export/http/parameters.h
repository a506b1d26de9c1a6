/* Reads the query parameters of a request. Display thread, during ask(). */
#pragma once

#include "display/export/http/server.h"

/* In microseconds since 1970. A range that is open has 0 or INT64_MAX at that end. */
struct wall_range {
	int64_t since;
	int64_t until;
};

#define ALL_TIME ((struct wall_range){ 0, INT64_MAX })

static inline bool wall_range_is_given(struct wall_range range)
{
	return range.since || range.until != INT64_MAX;
}

/* Fails for a parameter that `known`, which ends in NULL, lacks, or for a time that is repeated. */
bool parameters_check(const struct request *request, const char *const *known, GError **error);

/* Reads two parameters that are written as for --since and --until. Either may be absent. */
bool parameters_read_range(const struct request *request, const char *since, const char *until,
			   struct wall_range *range, GError **error);
