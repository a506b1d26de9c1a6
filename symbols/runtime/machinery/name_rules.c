#include "symbols/runtime/machinery/machinery_rules.h"

static bool pattern_matches(const char *pattern, size_t size, const char *name, size_t length)
{
	const char *star = memchr(pattern, '*', size);
	size_t head = star ? (size_t)(star - pattern) : size, tail = star ? size - head - 1 : 0;

	return (star ? length >= head + tail : length == size) && !memcmp(pattern, name, head) &&
	       !memcmp(pattern + size - tail, name + length - tail, tail);
}

bool name_patterns_match(const char *patterns, const char *name)
{
	size_t length = strcspn(name, ".");

	for (const char *end; *patterns; patterns = end + !!*end) {
		end = strchrnul(patterns, ' ');
		if ((*patterns == *name || *patterns == '*') &&
		    pattern_matches(patterns, end - patterns, name, length))
			return true;
	}
	return false;
}

const struct name_rule *name_rules_find(const struct name_rule *rules, const char *name)
{
	while (rules->patterns && !name_patterns_match(rules->patterns, name))
		rules++;
	return rules->patterns ? rules : NULL;
}
