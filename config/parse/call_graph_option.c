#include "config/parse/call_graph_option.h"

#include <string.h>

#include "config/base/spelling.h"

const char *const call_graph_methods[] = {
	[STACKS_FP] = "fp",
	[STACKS_DWARF] = "dwarf",
	[STACKS_LBR] = "lbr",
	NULL,
};

const char *const call_graph_styles[] = {
	[GRAPH_GRAPH] = "graph",   [GRAPH_FRACTAL] = "fractal", [GRAPH_FLAT] = "flat",
	[GRAPH_FOLDED] = "folded", [GRAPH_NONE] = "none",	NULL,
};

const char *const call_graph_orders[] = {
	[GRAPH_CALLEE_FIRST] = "callee",
	[GRAPH_CALLER_FIRST] = "caller",
	NULL,
};

const char *const call_graph_values[] = {
	[GRAPH_PERCENT] = "percent",
	[GRAPH_PERIOD] = "period",
	[GRAPH_COUNT] = "count",
	NULL,
};

/* Each of these takes one word. */
static const char *const worded_parts[] = { "call-graph.print-type", "call-graph.order",
					    "call-graph.value" };

/* perf's other ways to tell frames apart. They are accepted, and change nothing. */
static const struct {
	const char *word;
	const char *advice;
} idle_words[] = {
	{ "address", CALL_GRAPH_BY_FUNCTION },
	{ "srcline", CALL_GRAPH_BY_FUNCTION },
	{ "branch", "-b samples branches" },
};

static const char *const known_words[] = {
	"fp",	   "dwarf",  "lbr",	"none",	  "graph",    "flat",
	"fractal", "folded", "caller",	"callee", "function", "address",
	"srcline", "branch", "percent", "period", "count",    NULL,
};

struct reader {
	struct settings_builder *builder;
	const struct origin *origin;
	const char *method;
	const char *previous;
	unsigned int numbers; /* seen so far, without the dump size */
	bool off;
};

static bool set_part(struct reader *reader, const char *name, const char *text, GError **error)
{
	if (builder_set(reader->builder, option_find(name), text, reader->origin, error))
		return true;
	g_prefix_error(error, "%s: ", strchr(name, '.') + 1);
	return false;
}

static bool read_method(struct reader *reader, const char *word, GError **error)
{
	const struct option_info *method = option_find("call-graph.record-mode");
	const struct option_info *size = option_find("call-graph.dump-size");

	if (reader->method)
		return option_error(error, "choose either %s or %s", reader->method, word);
	reader->method = word;

	/* The size in an earlier "dwarf,SIZE" goes with its method; a dump-size key stays. */
	if (!strcmp(builder_option_state(reader->builder, size)->place,
		    builder_option_state(reader->builder, method)->place))
		builder_reset(reader->builder, size);
	return set_part(reader, method->name, word, error);
}

/* A number is the dump size right after "dwarf", else the threshold, then the print limit. */
static bool read_number(struct reader *reader, const char *word, GError **error)
{
	bool follows_method = reader->method && reader->previous == reader->method;
	uint64_t count;

	if (follows_method && spelling_equal(reader->method, "dwarf") && !strpbrk(word, ".%"))
		return set_part(reader, "call-graph.dump-size", word, error);
	if (follows_method && value_read_count(word, &count) && count > 100)
		return option_error(error,
				    "only dwarf takes a dump size; --max-stack limits the depth");
	if (++reader->numbers == 1)
		return set_part(reader, "call-graph.threshold", word, error);
	if (reader->numbers > 2)
		return option_error(error, "'%s' is one number too many", word);
	return set_part(reader, "call-graph.print-limit", word, error);
}

static void report_if_ignored(const struct reader *reader, const char *word)
{
	/* In a file, the word may be meant for perf's other commands. */
	bool reports = reader->builder->reports_unused ||
		       (reader->origin->layer == LAYER_FLAGS && !reader->builder->is_first_pass);

	for (size_t i = 0; reports && i < G_N_ELEMENTS(idle_words); i++)
		if (spelling_equal(word, idle_words[i].word))
			g_message("%s: ignoring '%s'; %s", reader->origin->place, word,
				  idle_words[i].advice);
}

static bool read_word(struct reader *reader, const char *word, GError **error)
{
	const char *nearest = spelling_nearest(word, known_words);

	if (strspn(word, "0123456789.-"))
		return read_number(reader, word, error);
	if (spelling_find(word, call_graph_methods) >= 0)
		return read_method(reader, word, error);
	if (spelling_equal(word, "none") || spelling_equal(word, "no")) {
		reader->off = true;
		return true;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(worded_parts); i++)
		if (spelling_find(word, option_find(worded_parts[i])->value.choices) >= 0)
			return set_part(reader, worded_parts[i], word, error);
	report_if_ignored(reader, word);
	if (!nearest)
		return option_error(error, "unknown word '%s'; try fp, dwarf[,SIZE] or lbr", word);
	return spelling_equal(word, nearest) ||
	       option_error(error, "unknown word '%s'; did you mean %s?", word, nearest);
}

bool call_graph_expand(struct settings_builder *builder, const char *text,
		       const struct origin *origin, GError **error)
{
	struct reader reader = { .builder = builder, .origin = origin };
	g_auto(GStrv) words = g_strsplit(text, ",", -1);

	for (char **word = words; *word; word++) {
		if (!*g_strstrip(*word))
			continue;
		if (!read_word(&reader, *word, error))
			return false;
		reader.previous = *word;
	}
	if (!reader.previous)
		return option_error(error, "expected fp, dwarf[,SIZE], lbr or none");
	if (origin->layer == LAYER_FLAGS)
		builder->settings.stacks.enabled = !reader.off;
	return true;
}
