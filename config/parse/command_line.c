/* Parses the command line. It uses getopt's globals, so main thread only. */

#include <getopt.h>
#include <string.h>

#include "config/base/spelling.h"
#include "config/parse/settings_builder.h"
#include "config/parse/unsupported_flags.h"

/* getopt_long() returns this plus the place of a long flag in the parser's arrays. */
#define FIRST_LONG 256

/* What one spelling stands for: an option or an unsupported flag. */
struct meaning {
	const struct option_info *option;
	const struct unsupported_flag *unsupported;
	bool negated;
};

struct parser {
	GString *letters;
	struct meaning by_letter[FIRST_LONG];
	GPtrArray *names; /* these three are parallel arrays */
	GArray *longs;	  /* struct option */
	GArray *meanings;
};

static int argument_kind(struct meaning meaning)
{
	if (meaning.unsupported)
		return meaning.unsupported->needs_value ? required_argument : optional_argument;
	if (meaning.option->traits & OPTION_VALUE_OPTIONAL)
		return optional_argument;
	return meaning.option->argument ? required_argument : no_argument;
}

static void add_letter(struct parser *parser, unsigned char letter, struct meaning meaning)
{
	if (!letter)
		return;
	parser->by_letter[letter] = meaning;
	g_string_append_printf(parser->letters, "%c%s", letter,
			       argument_kind(meaning) == required_argument ? ":" : "");
}

static void add_name(struct parser *parser, const char *name, struct meaning meaning)
{
	struct option entry = { .has_arg = argument_kind(meaning) };

	if (!name)
		return;
	entry.name = g_strconcat(meaning.negated ? "no-" : "", name, NULL);
	entry.val = FIRST_LONG + parser->longs->len;
	g_ptr_array_add(parser->names, (char *)entry.name);
	g_array_append_val(parser->longs, entry);
	g_array_append_val(parser->meanings, meaning);
}

static void parser_init(struct parser *parser)
{
	*parser = (struct parser){
		/* Stop at the first operand, and leave the messages to us. */
		.letters = g_string_new("+:"),
		.names = g_ptr_array_new_with_free_func(g_free),
		.longs = g_array_new(true, true, sizeof(struct option)),
		.meanings = g_array_new(false, false, sizeof(struct meaning)),
	};
	for (const struct option_info *option = options; option < options_end; option++) {
		struct meaning meaning = { .option = option };

		if (option->traits & OPTION_KEY_ONLY)
			continue;
		add_letter(parser, option->letter, meaning);
		add_name(parser, option->name, meaning);
		add_name(parser, option->alias, meaning);
		meaning.negated = true;
		if (option_is_negatable(option))
			add_name(parser, option->name, meaning);
	}
	for (const struct unsupported_flag *flag = unsupported_flags; flag->name; flag++) {
		add_letter(parser, flag->letter, (struct meaning){ .unsupported = flag });
		add_name(parser, flag->name, (struct meaning){ .unsupported = flag });
	}
	g_ptr_array_add(parser->names, NULL);
}

static void parser_clear(struct parser *parser)
{
	g_string_free(parser->letters, true);
	g_ptr_array_unref(parser->names);
	g_array_unref(parser->longs);
	g_array_unref(parser->meanings);
}

static struct meaning find_meaning(const struct parser *parser, int code)
{
	if (code < FIRST_LONG)
		return parser->by_letter[(unsigned char)code];
	return g_array_index(parser->meanings, struct meaning, code - FIRST_LONG);
}

static char *spell_flag(const struct parser *parser, int code)
{
	if (code < FIRST_LONG)
		return g_strdup_printf("-%c", code);
	return g_strconcat("--", parser->names->pdata[code - FIRST_LONG], NULL);
}

static bool refuse_unknown(const struct parser *parser, const char *word, GError **error)
{
	const char *start = word + strspn(word, "-");
	g_autofree char *name = g_strndup(start, strcspn(start, "="));
	const char *const *known = (const char **)parser->names->pdata;
	const char *nearest = spelling_nearest(name, known);
	int length = strcspn(word, "=");

	/* perf has a --no- form of every flag, and the nearest name would be its opposite. */
	if (g_str_has_prefix(name, "no-") && spelling_find(name, known) < 0 &&
	    spelling_find(name + strlen("no-"), known) >= 0)
		return option_error(error, "--%s has no --no- form; leave it out",
				    name + strlen("no-"));
	if (nearest)
		return option_error(error, "unknown flag %.*s; did you mean --%s?", length, word,
				    nearest);
	return option_error(error, "unknown flag %.*s; ktop -h lists the flags", length, word);
}

/* `code` is getopt's complaint about `word`. */
static bool refuse_word(const struct parser *parser, int code, const char *word, GError **error)
{
	const struct option_info *option = find_meaning(parser, optopt).option;
	g_autofree char *flag = spell_flag(parser, optopt);

	if (!option && code == ':')
		return option_error(error, "%s needs a value", flag);
	if (!option)
		return refuse_unknown(parser, word, error);
	if (code == ':')
		return option_error(error, "%s needs a value: %s %s", flag, flag, option->argument);
	return option_error(error, "%s takes no value", flag);
}

static bool apply_flag(const struct parser *parser, struct settings_builder *builder, int code,
		       GError **error)
{
	struct meaning meaning = find_meaning(parser, code);
	g_autofree char *flag = spell_flag(parser, code);
	struct origin origin = { LAYER_FLAGS, flag };
	const char *text = meaning.negated ? "false" : "true";

	if (!meaning.option)
		return unsupported_flag_check(meaning.unsupported, flag, optarg, error);
	if (meaning.option->argument)
		text = optarg ?: "";
	if (builder_set(builder, meaning.option, text, &origin, error))
		return true;
	g_prefix_error(error, "bad value '%s' for %s: ", text, flag);
	return false;
}

/* Returns the pattern's first group, which the caller frees, or NULL. */
static char *match_words(const char *pattern, char **words)
{
	g_autofree char *line = g_strjoinv(" ", words);
	g_autoptr(GMatchInfo) match = spelling_match_regex(pattern, line);

	return match ? g_match_info_fetch(match, 1) : NULL;
}

/* In top, -b is batch mode and -n counts the reports. Here they mean what they do in perf. */
static void add_top_hint(char **argv, const char *culprit, GError **error)
{
	g_autofree char *count = match_words(" -b?n ?([0-9]+)\\b", argv);
	g_autofree char *message = NULL;

	if (!error || !g_regex_match_simple("^-(b|n[b0-9]|n$)", culprit, G_REGEX_RAW, 0))
		return;
	message = g_strdup((*error)->message);
	g_clear_error(error);
	option_error(error, "%s. For top's batch mode, use --batch%s%s", message,
		     count ? " --iterations " : "", count ?: "");
}

/* A value after a flag that takes none would be run as the command. `rest` starts at the flag. */
static bool check_command(char **rest, GError **error)
{
	g_autofree char *count = match_words("^-b?n ([0-9]+)( |$)", rest);
	g_autofree char *method = match_words("^-[a-zA-Z]*g ((fp|dwarf|lbr)(,\\S*)?|"
					      "(graph|fractal|flat|folded|calle[er]),\\S*)( |$)",
					      rest);

	if (count)
		return option_error(error,
				    "-n takes no value: it adds a column of sample counts. "
				    "For top's batch mode, use --batch --iterations %s",
				    count);
	if (method)
		return option_error(error, "-g takes no value; use --call-graph=%s", method);
	return true;
}

static bool parse_words(const struct parser *parser, struct settings_builder *builder, int argc,
			char **argv, GError **error)
{
	const struct option *longs = &g_array_index(parser->longs, struct option, 0);

	optind = 0; /* makes getopt start afresh */
	for (;;) {
		const char *word = argv[MAX(optind, 1)];
		int code = getopt_long(argc, argv, parser->letters->str, longs, NULL);

		if (code == -1)
			return true;
		if (code == '?' || code == ':')
			refuse_word(parser, code, word, error);
		else if (apply_flag(parser, builder, code, error))
			continue;
		add_top_hint(argv, word, error);
		return false;
	}
}

bool command_line_read(struct settings_builder *builder, int argc, char **argv, GError **error)
{
	struct parser parser;
	bool parsed;

	if (argc < 2)
		return true;
	parser_init(&parser);
	parsed = parse_words(&parser, builder, argc, argv, error);
	parser_clear(&parser);
	if (!parsed || optind >= argc)
		return parsed;
	builder->settings.target.command = g_strdupv(argv + optind);
	return check_command(argv + optind - 1, error);
}
