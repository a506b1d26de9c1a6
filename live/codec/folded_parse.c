/* Folded stacks: on each line [EVENT;][COMMAND;][MARK;]OUTERMOST;...;INNERMOST COUNT. */
#include "config/base/errors.h"
#include "live/codec/parsed_profile.h"
#include "mmap_ring/events/event.h"
#include "symbols/core/symbolize.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* How profilers spell outermost frames. It leaves out `main`, which is also a program's name. */
#define CODE_PATTERN                                                        \
	"_\\[[kj]\\]$|::|`|\\(.+\\.\\w+(:\\d+)?\\)$|\\.(main|run|goexit)$|" \
	"^(_start|_*(start_thread|thread_start|clone3?|libc_start_\\w+))$"

/* The unread part of a text. */
struct span {
	const char *at;
	const char *end;
};

struct folded_parser {
	struct parsed_profile *profile;
	GHashTable *frames; /* text to index + 1; `events` likewise */
	GHashTable *events;
	GString *field;
	GRegex *code;
	int64_t code_lead; /* lines that begin with a frame, minus the others */
	uint32_t objects[3];
	bool has_events;
	bool has_plain_event;
	bool has_commands;
};

static const struct {
	const char *suffix;
	struct imported_object object;
} suffixes[] = {
	{ "_[k]", { .kind = MODULE_KERNEL, .path = "[kernel]" } },
	{ "_[j]", { .kind = MODULE_JIT, .path = "[jit]" } },
	{ "", { .kind = MODULE_FILE, .path = NAME_UNKNOWN } },
};

/* The file does not say why a stack ended, so any reason of the right class will do. */
static const struct {
	const char *text;
	enum unwind_end end;
} marks[] = {
	{ "[truncated]", UNWIND_STACK_UNREAD },
	{ "[broken]", UNWIND_NO_MAPPING },
	{ "[partial]", UNWIND_PARTIAL },
};

static struct span take_until(struct span *text, char separator)
{
	const char *found = memchr(text->at, separator, text->end - text->at);
	struct span taken = { text->at, found ?: text->end };

	text->at = found ? found + 1 : text->end;
	return taken;
}

static void trim(struct span *text)
{
	while (text->end > text->at && g_ascii_isspace(text->end[-1]))
		text->end--;
}

/* Takes the count off the line's end. Returns false unless a stack precedes it. */
static bool take_count(struct span *line, uint64_t *count)
{
	const char *digits = line->end;

	while (digits > line->at && g_ascii_isdigit(digits[-1]))
		digits--;
	if (digits == line->end || digits == line->at || !g_ascii_isspace(digits[-1]))
		return false;
	*count = 0;
	for (const char *digit = digits; digit < line->end; digit++)
		*count = MIN(*count * 10 + (*digit - '0'), PROFILE_SAMPLES_MAX + 1);
	line->end = digits;
	trim(line);
	return line->at < line->end;
}

/* Decodes the \xNN escapes of ktop's own files. The result is valid until the next call. */
static const char *take_field(struct folded_parser *parser, struct span *line)
{
	struct span field = take_until(line, ';');
	GString *text = g_string_truncate(parser->field, 0);

	for (const char *at = field.at; at < field.end; at++) {
		int byte = 0;

		if (*at == '\\' && field.end - at >= 4 && at[1] == 'x' && g_ascii_isxdigit(at[2]) &&
		    g_ascii_isxdigit(at[3]))
			byte = g_ascii_xdigit_value(at[2]) << 4 | g_ascii_xdigit_value(at[3]);
		g_string_append_c(text, byte ? (char)byte : *at);
		at += byte ? 3 : 0;
	}
	return text->str;
}

static size_t count_fields(struct span line)
{
	size_t count = 0;

	for (; line.at < line.end; count++)
		take_until(&line, ';');
	return count;
}

static bool is_plain_event(const char *name)
{
	struct event event;

	return !strcmp(name, "off-cpu") || !strcmp(name, "wall") || event_parse(&event, name, NULL);
}

/* The file has an event or command column only if every line can have one. */
static bool inspect_line(struct folded_parser *parser, struct span line,
			 uint64_t count G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
	size_t fields = count_fields(line);
	const char *first = take_field(parser, &line);
	unsigned int known = g_hash_table_size(parser->events);

	parser->has_commands &= fields >= 2;
	if (parser->has_commands)
		parser->code_lead += g_regex_match(parser->code, first, 0, NULL) ? 1 : -1;
	parser->has_events &= fields >= 3;
	if (!parser->has_events || g_hash_table_contains(parser->events, first))
		return true;
	if (is_plain_event(first))
		parser->has_plain_event = true;
	else
		parser->has_events = g_regex_match_simple("^(\\w+:\\w+|\\w+/[^/]+/\\w*)$", first,
							  G_REGEX_RAW, 0);
	parser->has_events &= known < EVENTS_MAX;
	g_hash_table_insert(parser->events, g_strdup(first), NULL);
	return true;
}

static uint16_t event_of(struct folded_parser *parser, const char *name)
{
	struct parsed_profile *profile = parser->profile;
	unsigned int index = GPOINTER_TO_UINT(g_hash_table_lookup(parser->events, name));
	struct profile_event *event;

	if (index)
		return index - 1;
	event = profile_add_event(profile, profile_text(profile, name, strlen(name)));
	event->event.unit = "count";
	g_hash_table_insert(parser->events, g_strdup(name), GUINT_TO_POINTER(profile->events->len));
	return profile->events->len - 1;
}

static uint32_t frame_of(struct folded_parser *parser, const char *text)
{
	struct parsed_profile *profile = parser->profile;
	uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(parser->frames, text));
	struct source_frame line = {};
	size_t kind = 0;

	if (index)
		return index - 1;
	while (!g_str_has_suffix(text, suffixes[kind].suffix))
		kind++;
	line.name = profile_text(profile, text, strlen(text) - strlen(suffixes[kind].suffix));
	if (!*line.name)
		line.name = NAME_UNKNOWN;
	g_array_append_val(profile->lines, line);
	index = profile_add_frame(profile, parser->objects[kind], 1);
	g_hash_table_insert(parser->frames, g_strdup(text), GUINT_TO_POINTER(index + 1));
	return index;
}

static enum unwind_end take_mark(struct folded_parser *parser, struct span *line)
{
	struct span rest = *line;
	const char *field = take_field(parser, &rest);

	for (size_t i = 0; i < G_N_ELEMENTS(marks) && rest.at < rest.end; i++) {
		if (!strcmp(field, marks[i].text)) {
			*line = rest;
			return marks[i].end;
		}
	}
	return UNWIND_COMPLETE;
}

static void take_stack(struct folded_parser *parser, struct span line,
		       struct profile_sample *sample)
{
	GArray *calls = parser->profile->calls;
	size_t depth = count_fields(line);

	for (; depth > MAX_STACK_LIMIT; depth--) {
		take_until(&line, ';');
		sample->end = UNWIND_FRAME_LIMIT;
	}
	sample->first_call = calls->len;
	sample->depth = depth;
	g_array_set_size(calls, calls->len + depth);
	while (depth--)
		g_array_index(calls, uint32_t, sample->first_call + depth) =
			frame_of(parser, take_field(parser, &line));
}

static bool add_line(struct folded_parser *parser, struct span line, uint64_t count, GError **error)
{
	struct parsed_profile *profile = parser->profile;
	struct profile_sample sample = {
		.samples = count,
		.weight = count,
		.comm = NAME_UNKNOWN,
		.pid = PROFILE_UNKNOWN,
		.tid = PROFILE_UNKNOWN,
		.cpu = PROFILE_UNKNOWN,
		.ticks = 1,
	};

	sample.event = event_of(parser, parser->has_events ? take_field(parser, &line) : "samples");
	if (!count)
		return true;
	if (parser->has_commands) {
		take_field(parser, &line);
		sample.comm = profile_text(profile, parser->field->str, parser->field->len);
	}
	sample.end = take_mark(parser, &line);
	take_stack(parser, line, &sample);
	profile->stacks |= sample.depth > 1 || sample.end != UNWIND_COMPLETE;
	return profile_add_sample(profile, &sample, error);
}

static bool read_lines(struct folded_parser *parser, struct span text,
		       bool (*take)(struct folded_parser *parser, struct span line, uint64_t count,
				    GError **error),
		       GError **error)
{
	for (size_t number = 1; text.at < text.end; number++) {
		struct span line = take_until(&text, '\n');
		uint64_t count;

		trim(&line);
		if (line.at == line.end ||
		    (*line.at == '#' && !memchr(line.at, ';', line.end - line.at)))
			continue;
		if (!take_count(&line, &count))
			return format_error(error,
					    "%sline %zu is not a folded stack with a whole count, "
					    "such as `main;work 12`",
					    number > 1 ? "" : "it is not perf.data or pprof, and ",
					    number);
		if (!take(parser, line, count, error))
			return false;
	}
	return true;
}

bool profile_from_folded(struct parsed_profile *profile, const char *text, size_t size,
			 GError **error)
{
	g_autoptr(GHashTable) frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) events = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) field = g_string_new(NULL);
	g_autoptr(GRegex) code = g_regex_new(CODE_PATTERN, G_REGEX_RAW, 0, NULL);
	struct folded_parser parser = {
		profile, frames, events, field, code, .has_events = true, .has_commands = true
	};
	struct span all = { text, text + size };

	if (size >= strlen(BYTE_ORDER_MARK) &&
	    !memcmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		all.at += strlen(BYTE_ORDER_MARK);
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
		parser.objects[i] = profile_add_object(profile, &suffixes[i].object);
	g_array_set_size(profile->intervals, 1);

	if (!read_lines(&parser, all, inspect_line, error))
		return false;
	/* A lone "module:function" is more likely an outermost frame than a tracepoint. */
	parser.has_events &= parser.has_plain_event || g_hash_table_size(events) > 1;
	/* A thread can take any name, so a few that look like code decide nothing. */
	parser.has_commands &= parser.has_events || parser.code_lead <= 0;
	return read_lines(&parser, all, add_line, error) &&
	       (profile->events->len || format_error(error, "it has no stacks"));
}
