#include "config/parse/recorder_options.h"

#include "config/settings.h"

#define KEEP_HINT "such as 500M or 2G, or a time such as 90m, 12h or 7d"

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* Other flags take units in any case. Here, only its case tells what an M alone stands for. */
static bool parse_keep(const struct value_spec *spec G_GNUC_UNUSED, const char *text, void *field,
		       GError **error)
{
	const struct value_spec time = { &value_time, sizeof(uint64_t), .min = NSEC_PER_SEC,
					 .max = 86400 * NSEC_PER_SEC * 36500 };
	const struct value_spec size = { &value_size, sizeof(uint64_t), .min = 64 << 10,
					 .max = UINT64_C(1) << 50 };
	struct keep_limit *keep = field;

	*keep = (struct keep_limit){};
	if (matches("^[0-9.]+ *(m|(?i:ms|s|sec|min|h|d))$", text))
		return value_time.parse(&time, text, &keep->time, error);
	if (matches("^[0-9.]+ *(?i:b|[kmg](i?b)?)$", text))
		return value_size.parse(&size, text, &keep->bytes, error);
	if (matches("^[0-9.]+$", text))
		return option_error(error, "it needs a unit: a size " KEEP_HINT);
	return option_error(error, "expected a size " KEEP_HINT);
}

static bool parse_trigger(const struct value_spec *spec, const char *text, void *field,
			  GError **error)
{
	g_auto(GStrv) parts = g_regex_split_simple("^\\s*cpu\\s*>(=?)\\s*([0-9.]+)\\s*%?\\s*$",
						   text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
	struct trigger_rule *rule = field;

	/* The shell has taken the rest for a redirection. */
	if (!g_ascii_strcasecmp(text, "cpu"))
		return option_error(error, "put the rule in quotes, as in 'cpu>80%%'");
	if (g_strv_length(parts) < 3)
		return option_error(error, "expected a rule such as 'cpu>80%%' or 'cpu>=95%%'");
	if (!value_percent.parse(spec, parts[2], &rule->percent, NULL))
		return option_error(error, "expected a share of all CPUs, from 0 to 100%%");
	rule->or_equal = *parts[1];
	rule->given = true;
	if (rule->percent == 100 && !rule->or_equal)
		return option_error(error, "all CPUs together are never more than 100%% busy");
	return true;
}

const struct value_type value_keep = { .parse = parse_keep };
const struct value_type value_trigger = { .parse = parse_trigger };
