/*
 * Folded stacks: on each line [EVENT;][COMMAND;][MARK;]OUTERMOST;...;INNERMOST [BEFORE] COUNT.
 *
 * Nothing in a file says which columns it has. So in a first pass the lines vote, and the second
 * reads them. Where a vote on the first field is tied, each line is read as it would be alone.
 */
#include "config/base/errors.h"
#include "config/base/progress.h"
#include "live/codec/folded_lines.h"
#include "live/codec/parsed_profile.h"
#include "live/store/weight_unit.h"
#include "mmap_ring/events/event.h"
#include "symbols/core/symbolize.h"

/* How profilers spell outermost frames. It leaves out `main`, which is also a program's name. */
#define CODE_PATTERN                                                            \
	"_\\[[kjiw01]\\]$|::|`|\\(.+\\.\\w+(:\\d+)?\\)$|\\.(main|run|goexit)$|" \
	"^(_start|_*(start_thread|thread_start|clone3?|libc_start_\\w+))$"
#define TRACEPOINT_PATTERN "^(\\w+:\\w+|\\w+/[^/]+/\\w*)$"

/* A vendor's event, as mem_load_retired.l3_miss, is known only to the machine that wrote it. */
#define DOTTED_PATTERN "^\\w+\\.[a-zA-Z_][\\w.]*(:\\w+)?$"
#define COMMAND_LENGTH_MAX 15

/* Events come up early, and asking whether a name is one is slow. */
#define EVENT_CANDIDATES_MAX 4096

/* Text in which there are more bad lines than this for each stack is some other kind of file. */
#define BAD_LINES_PER_STACK_MAX 10

/* Up to here a double holds every integer. */
#define WEIGHT_SUM_MAX 0x1p53

#define FIELDS_AT_ONCE 32

#define BILLION 1000000000

enum field_kind {
	FIELD_NAME = 1,
	FIELD_CODE,
	FIELD_EVENT,
	FIELD_TRACEPOINT,   /* or a frame that is spelled "module:function" */
	FIELD_VENDOR_EVENT, /* or a frame that is spelled "module.function" */
};

enum frame_object {
	OBJECT_UNKNOWN,
	OBJECT_KERNEL,
	OBJECT_JIT,
};

static const struct imported_object objects[] = {
	[OBJECT_UNKNOWN] = { .kind = MODULE_FILE, .path = NAME_UNKNOWN },
	[OBJECT_KERNEL] = { .kind = MODULE_KERNEL, .path = "[kernel]" },
	[OBJECT_JIT] = { .kind = MODULE_JIT, .path = "[jit]" },
};

/* A frame may end in _[LETTER]. */
#define SUFFIX_LENGTH 4
static const struct suffix {
	char letter;
	enum frame_object object;
} suffixes[] = {
	{ 'k', OBJECT_KERNEL },	 { 'j', OBJECT_JIT }, { '0', OBJECT_JIT }, /* interpreted */
	{ '1', OBJECT_JIT },						   /* compiled by C1 */
	{ 'i', OBJECT_UNKNOWN },					   /* inlined */
	{ 'w', OBJECT_UNKNOWN },					   /* of the waker */
};

/* The file does not say why a stack ended. */
static const struct {
	const char *text;
	enum unwind_end end;
} marks[] = {
	{ "[truncated]", UNWIND_TRUNCATED },
	{ "[broken]", UNWIND_BROKEN },
	{ "[partial]", UNWIND_PARTIAL },
};

/* The lines of one kind. */
struct tally {
	size_t count;
	size_t first; /* its number */
};

/* A field as the file spells it. Its bytes follow. */
struct spelling {
	uint32_t frame;
	uint32_t length;
	char bytes[];
};

struct folded_parser {
	struct parsed_profile *profile;
	GHashTable *frames; /* text to index + 1; `events` likewise */
	GHashTable *events;
	GHashTable *kinds; /* of first fields: text to enum field_kind */
	GString *field;
	GRegex *code;
	GRegex *tracepoint;
	GRegex *dotted;
	struct index_map by_hash; /* offsets in `spellings` */
	GByteArray *spellings;
	struct folded_lines lines;

	/* From the first pass. A lead is the lines for, minus the lines against. */
	struct tally bad;
	struct tally one_count;
	struct tally two_counts;
	bool has_callers;
	int64_t code_lead;
	int64_t event_lead;
	size_t plain_events;
	size_t doubtful_events;
	unsigned int decimals;
	double sum;

	uint32_t fractions[2]; /* billionths that no sample has got yet: now, and before */
};

/*
 * Decodes the \xNN escapes that ktop writes, and so not the path bin\x64. The result is valid until
 * the next call.
 */
static const char *take_field(struct folded_parser *parser, struct span *line)
{
	struct span field = span_take_until(line, ';');
	GString *text = g_string_truncate(parser->field, 0);
	const char *at;

	while ((at = memchr(field.at, '\\', field.end - field.at))) {
		int byte = 0;

		if (field.end - at >= 4 && at[1] == 'x' && g_ascii_isxdigit(at[2]) &&
		    g_ascii_isxdigit(at[3]))
			byte = g_ascii_xdigit_value(at[2]) << 4 | g_ascii_xdigit_value(at[3]);
		if (g_ascii_isprint(byte) && byte != ';')
			byte = 0;
		g_string_append_len(text, field.at, at - field.at);
		g_string_append_c(text, byte ? (char)byte : *at);
		field.at = at + (byte ? 4 : 1);
	}
	return g_string_append_len(text, field.at, field.end - field.at)->str;
}

static size_t count_fields(struct span line, size_t max)
{
	size_t count = 0;

	for (; line.at < line.end && count < max; count++)
		span_take_until(&line, ';');
	return count;
}

static void trim_start(struct span *line)
{
	while (line->at < line->end && g_ascii_isspace(*line->at))
		line->at++;
}

static bool is_plain_event(const char *name)
{
	struct event event;

	/* "read" is also the raw event 0xead. */
	if (*name == 'r' && !name[1 + strspn(name + 1, "abcdef")])
		return false;
	return !strcmp(name, "off-cpu") || !strcmp(name, "wall") || event_parse(&event, name, NULL);
}

static bool is_like_vendor_event(const struct folded_parser *parser, const char *name)
{
	return strlen(name) > COMMAND_LENGTH_MAX && name[strcspn(name, "_.")] == '_' &&
	       g_regex_match(parser->dotted, name, 0, NULL);
}

static enum field_kind first_kind(struct folded_parser *parser, struct span line)
{
	const char *text = take_field(parser, &line);
	enum field_kind kind = GPOINTER_TO_UINT(g_hash_table_lookup(parser->kinds, text));
	bool early = g_hash_table_size(parser->kinds) < EVENT_CANDIDATES_MAX;

	if (kind)
		return kind;
	if (g_regex_match(parser->code, text, 0, NULL)) {
		kind = FIELD_CODE;
	} else if (early && is_plain_event(text)) {
		kind = FIELD_EVENT;
		parser->plain_events++;
	} else if (early && g_regex_match(parser->tracepoint, text, 0, NULL)) {
		kind = FIELD_TRACEPOINT;
		parser->doubtful_events++;
	} else if (early && is_like_vendor_event(parser, text)) {
		kind = FIELD_VENDOR_EVENT;
		parser->doubtful_events++;
	} else {
		kind = FIELD_NAME;
	}
	if (early)
		g_hash_table_insert(parser->kinds, g_strdup(text), GUINT_TO_POINTER(kind));
	return kind;
}

/* An event is followed by a command, and "module:function" by another of its kind. */
static bool may_begin_with_event(struct folded_parser *parser, struct span line,
				 enum field_kind kind)
{
	if (kind == FIELD_NAME || kind == FIELD_CODE || count_fields(line, 3) < 3)
		return false;
	span_take_until(&line, ';');
	return kind != FIELD_TRACEPOINT ||
	       !g_regex_match(parser->tracepoint, take_field(parser, &line), 0, NULL);
}

/* A program can be named like an event, as r2 is. Then code follows, and no command. */
static bool votes_for_event(struct folded_parser *parser, struct span line, enum field_kind kind)
{
	const char *next;

	if (!may_begin_with_event(parser, line, kind))
		return false;
	span_take_until(&line, ';');
	next = take_field(parser, &line);
	if (kind == FIELD_VENDOR_EVENT &&
	    (strlen(next) > COMMAND_LENGTH_MAX || g_regex_match(parser->dotted, next, 0, NULL)))
		return false;
	return !g_regex_match(parser->code, next, 0, NULL);
}

static void tally_add(struct tally *tally, size_t number)
{
	if (!tally->count++)
		tally->first = number;
}

static void note_count(struct folded_parser *parser, const struct folded_count *count)
{
	parser->decimals = MAX(parser->decimals, count->decimals);
	parser->sum += (double)count->whole + 1;
}

static void inspect_line(struct folded_parser *parser, struct span line, size_t number)
{
	struct folded_count count;
	enum field_kind kind;

	if (!folded_take_count(&line, &count)) {
		tally_add(&parser->bad, number);
		return;
	}
	note_count(parser, &count);
	if (folded_take_count(&line, &count)) {
		tally_add(&parser->two_counts, number);
		note_count(parser, &count);
	} else {
		tally_add(&parser->one_count, number);
	}
	trim_start(&line);
	if (count_fields(line, 2) < 2)
		return;
	parser->has_callers = true;
	kind = first_kind(parser, line);
	parser->code_lead += kind == FIELD_CODE ? 1 : -1;
	parser->event_lead += votes_for_event(parser, line, kind) ? 1 : -1;
}

static uint16_t event_of(struct folded_parser *parser, const char *name)
{
	struct parsed_profile *profile = parser->profile;
	unsigned int index = GPOINTER_TO_UINT(g_hash_table_lookup(parser->events, name));
	struct profile_event *event;

	if (index)
		return index - 1;
	event = profile_add_event(profile, profile_text(profile, name, strlen(name)));
	event->event.unit = parser->decimals
				    ? profile_text(profile, UNIT_OF_DECIMALS "000000000",
						   strlen(UNIT_OF_DECIMALS) + parser->decimals)
				    : "count";
	event->has_before = profile->sides == SIDES_PAIR;
	g_hash_table_insert(parser->events, g_strdup(name), GUINT_TO_POINTER(profile->events->len));
	return profile->events->len - 1;
}

static const struct suffix *suffix_of(const char *text)
{
	size_t length = strlen(text);

	if (length < SUFFIX_LENGTH || memcmp(text + length - SUFFIX_LENGTH, "_[", 2) ||
	    text[length - 1] != ']')
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
		if (suffixes[i].letter == text[length - 2])
			return &suffixes[i];
	return NULL;
}

static uint32_t frame_of(struct folded_parser *parser, const char *text)
{
	struct parsed_profile *profile = parser->profile;
	uint32_t index = GPOINTER_TO_UINT(g_hash_table_lookup(parser->frames, text));
	const struct suffix *suffix;
	struct source_frame line = {};

	if (index)
		return index - 1;
	suffix = suffix_of(text);
	line.name = profile_text(profile, text, strlen(text) - (suffix ? SUFFIX_LENGTH : 0));
	if (!*line.name)
		line.name = NAME_UNKNOWN;
	g_array_append_val(profile->lines, line);
	index = profile_add_frame(profile, suffix ? suffix->object : OBJECT_UNKNOWN, 1);
	g_hash_table_insert(parser->frames, g_strdup(text), GUINT_TO_POINTER(index + 1));
	return index;
}

static uint64_t hash_span(struct span text)
{
	uint64_t hash = text.end - text.at, word = 0;

	if (hash < sizeof(word)) {
		while (text.at < text.end)
			word = word << 8 | (uint8_t)*text.at++;
		return word << 8 | hash;
	}
	for (; text.end - text.at > (ptrdiff_t)sizeof(word); text.at += sizeof(word)) {
		memcpy(&word, text.at, sizeof(word));
		hash = (hash ^ hash >> 29 ^ word) * UINT64_C(0xbf58476d1ce4e5b9);
	}
	memcpy(&word, text.end - sizeof(word), sizeof(word));
	return (hash ^ hash >> 29 ^ word) * UINT64_C(0xbf58476d1ce4e5b9);
}

/* Nearly every field has come before, so it is first looked for as it stands in the file. */
static uint32_t frame_of_field(struct folded_parser *parser, struct span field, uint64_t hash)
{
	struct spelling new = { .length = field.end - field.at };
	uint32_t *offset = index_map_at(&parser->by_hash, hash);
	GByteArray *all = parser->spellings;

	if (*offset != INDEX_NONE) {
		const struct spelling *known = (const void *)(all->data + *offset);

		if (known->length == new.length && !memcmp(known->bytes, field.at, new.length))
			return known->frame;
	}
	new.frame = frame_of(parser, take_field(parser, &(struct span){ field.at, field.end }));
	if (*offset == INDEX_NONE) {
		*offset = g_byte_array_set_size(all, (all->len + 3) & ~3U)->len;
		g_byte_array_append(all, (const uint8_t *)&new, sizeof(new));
		g_byte_array_append(all, (const uint8_t *)field.at, new.length);
	}
	return new.frame;
}

/* Takes a few fields, and puts their frames before `end`. It waits for memory once for them all. */
static uint32_t *take_frames(struct folded_parser *parser, struct span *line, uint32_t *end)
{
	struct index_map *map = &parser->by_hash;
	struct span fields[FIELDS_AT_ONCE];
	uint64_t hashes[FIELDS_AT_ONCE];
	size_t count = 0;

	for (; count < FIELDS_AT_ONCE && line->at < line->end; count++) {
		fields[count] = span_take_until(line, ';');
		hashes[count] = hash_span(fields[count]);
		__builtin_prefetch(&map->slots[hash_slot(hashes[count], map->mask)]);
	}
	for (size_t i = 0; i < count; i++) {
		const uint32_t offset = *index_map_at(map, hashes[i]);

		if (offset != INDEX_NONE)
			__builtin_prefetch(parser->spellings->data + offset);
	}
	for (size_t i = 0; i < count; i++)
		*--end = frame_of_field(parser, fields[i], hashes[i]);
	return end;
}

/* _[i] and _[w] name no object. Such a frame is in the one that its function has elsewhere. */
static void place_frame(void *text, void *index, void *context)
{
	struct folded_parser *parser = context;
	struct profile_frame *frame = &g_array_index(parser->profile->frames, struct profile_frame,
						     GPOINTER_TO_UINT(index) - 1);
	GString *other = parser->field;

	if (frame->object || !suffix_of(text))
		return;
	g_string_assign(other, text);
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes) && !frame->object; i++) {
		other->str[other->len - 2] = suffixes[i].letter;
		if (g_hash_table_contains(parser->frames, other->str))
			frame->object = suffixes[i].object;
	}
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

/* Drops the outermost fields of a stack that is too deep, and returns whether it did. */
static bool drop_outermost(struct span *line, size_t limit)
{
	size_t depth;

	/* A field has at least its separator. */
	if ((size_t)(line->end - line->at) <= limit)
		return false;
	depth = count_fields(*line, SIZE_MAX);
	for (size_t left = depth; left > MAX_STACK_LIMIT; left--)
		span_take_until(line, ';');
	return depth > limit;
}

/* `root` is a further outermost frame, or NULL. */
static void take_stack(struct folded_parser *parser, struct span line, const char *root,
		       struct profile_sample *sample)
{
	GArray *calls = parser->profile->calls;
	uint32_t frames[MAX_STACK_LIMIT], *end = frames + MAX_STACK_LIMIT, *innermost = end;

	if (drop_outermost(&line, MAX_STACK_LIMIT - !!root)) {
		sample->end = UNWIND_FRAME_LIMIT;
		root = NULL;
	}
	while (line.at < line.end)
		innermost = take_frames(parser, &line, innermost);
	sample->first_call = calls->len;
	g_array_append_vals(calls, innermost, end - innermost);
	if (root || innermost == end) {
		const uint32_t frame = frame_of(parser, root ?: NAME_UNKNOWN);

		g_array_append_val(calls, frame);
	}
	sample->depth = calls->len - sample->first_call;
}

/* A thread can take any name, so a few that look like code decide nothing. */
static bool begins_with_command(struct folded_parser *parser, struct span line)
{
	if (line.at == line.end || parser->code_lead > 0)
		return false;
	if (!parser->code_lead)
		return first_kind(parser, line) != FIELD_CODE;
	return !suffix_of(take_field(parser, &line));
}

/*
 * Nothing tells a command `main` from the function, so the first field is both the command and the
 * root frame. Only ktop writes an event, and after it a true command.
 */
static void take_fields(struct folded_parser *parser, struct span line,
			struct profile_sample *sample)
{
	bool has_event = parser->event_lead >= 0 &&
			 may_begin_with_event(parser, line, first_kind(parser, line));
	const char *root = NULL;

	sample->event = event_of(parser, has_event ? take_field(parser, &line) : "samples");
	if (has_event || begins_with_command(parser, line)) {
		/* Each frame has one line, whose name can serve all samples. */
		const struct span field = span_take_until(&line, ';');
		const uint32_t frame = frame_of_field(parser, field, hash_span(field));

		sample->comm =
			g_array_index(parser->profile->lines, struct source_frame, frame).name;
		if (!has_event && strcmp(sample->comm, NAME_UNKNOWN))
			root = sample->comm;
	}
	sample->end = take_mark(parser, &line);
	take_stack(parser, line, root, sample);
}

/* Weights keep the decimals. Samples are whole, so what one line lacks goes to the next. */
static bool add_count(struct folded_parser *parser, struct profile_sample *sample,
		      const struct folded_count *count, bool before, GError **error)
{
	uint32_t *fraction = &parser->fractions[before];

	*fraction += count->billionths;
	sample->samples = count->whole + *fraction / BILLION;
	*fraction %= BILLION;
	sample->weight = count->whole * power_of_ten(parser->decimals) +
			 count->billionths / power_of_ten(UNIT_DECIMALS_MAX - parser->decimals);
	sample->is_before = before;
	return !sample->weight || profile_add_sample(parser->profile, sample, error);
}

static bool add_line(struct folded_parser *parser, struct span line, GError **error)
{
	struct parsed_profile *profile = parser->profile;
	struct folded_count now, before;
	struct profile_sample sample = {
		.comm = NAME_UNKNOWN,
		.pid = PROFILE_UNKNOWN,
		.tid = PROFILE_UNKNOWN,
		.cpu = PROFILE_UNKNOWN,
		.ticks = 1,
	};

	if (!folded_take_count(&line, &now))
		return true;
	if (profile->sides != SIDES_PAIR || !folded_take_count(&line, &before))
		before = now;
	trim_start(&line);
	take_fields(parser, line, &sample);
	if (profile->events->len > EVENTS_MAX)
		return format_error(error, "it has over %d events", EVENTS_MAX);
	profile->stacks |= sample.depth > 1 || sample.end != UNWIND_COMPLETE;
	return add_count(parser, &sample, &now, false, error) &&
	       (profile->sides != SIDES_PAIR || add_count(parser, &sample, &before, true, error));
}

static void remark(struct parsed_profile *profile, const struct tally *lines, const char *what)
{
	if (lines->count == 1)
		g_ptr_array_add(profile->remarks,
				g_strdup_printf("line %zu: %s", lines->first, what));
	else if (lines->count)
		g_ptr_array_add(profile->remarks,
				g_strdup_printf("line %zu and %zu more: %s", lines->first,
						lines->count - 1, what));
}

static bool count_votes(struct folded_parser *parser, GError **error)
{
	struct parsed_profile *profile = parser->profile;
	size_t stacks = parser->one_count.count + parser->two_counts.count;

	if (parser->bad.count > stacks * (parser->has_callers ? BAD_LINES_PER_STACK_MAX : 1))
		return format_error(error,
				    "it is not perf.data or pprof, and line %zu is not a folded "
				    "stack with a count, such as `main;work 12`",
				    parser->bad.first);
	if (!stacks)
		return format_error(error, "it has no stacks");
	remark(profile, &parser->bad, "skipped, for want of a count as in `main;work 12`");
	if (parser->two_counts.count > parser->one_count.count) {
		profile->sides = SIDES_PAIR;
		remark(profile, &parser->one_count,
		       "one count in a differential file, taken for both before and after");
	} else {
		remark(profile, &parser->two_counts,
		       "two numbers, but the file is not differential, so the first is part of a name");
	}
	/* A lone "module:function" is more likely an outermost frame than an event. */
	if (!parser->plain_events && parser->doubtful_events < 2)
		parser->event_lead = -1;
	while (parser->decimals &&
	       parser->sum * (double)power_of_ten(parser->decimals) > WEIGHT_SUM_MAX)
		parser->decimals--;
	return true;
}

static bool check_reading(const struct folded_lines *lines, GError **error)
{
	if (lines->is_binary)
		g_set_error(error, G_CONVERT_ERROR, G_CONVERT_ERROR_EMBEDDED_NUL, "it is not text");
	else if (lines->error)
		format_error(error, "%s", g_strerror(lines->error));
	return !lines->is_binary && !lines->error;
}

static bool parse(struct folded_parser *parser, const struct folded_text *text, GError **error)
{
	SCOPED_PROGRESS struct progress *progress =
		text->memory.at ? NULL : progress_begin(text->end, "reading folded stacks");
	struct folded_lines *lines = &parser->lines;
	struct span line;

	for (folded_lines_begin(lines, text); folded_next_line(lines, &line);)
		inspect_line(parser, line, lines->number);
	if (!check_reading(lines, error) || !count_votes(parser, error))
		return false;
	for (folded_lines_begin(lines, text); folded_next_line(lines, &line);) {
		if (!add_line(parser, line, error))
			return false;
		if (progress)
			atomic_store_explicit(&progress->done, lines->unread.start,
					      memory_order_relaxed);
	}
	g_hash_table_foreach(parser->frames, place_frame, parser);
	return check_reading(lines, error);
}

bool profile_from_folded(struct parsed_profile *profile, const struct folded_text *text,
			 GError **error)
{
	g_autoptr(GHashTable) frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) events = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) field = g_string_new(NULL);
	g_autoptr(GRegex) code = g_regex_new(CODE_PATTERN, G_REGEX_RAW, 0, NULL);
	g_autoptr(GRegex) tracepoint = g_regex_new(TRACEPOINT_PATTERN, G_REGEX_RAW, 0, NULL);
	g_autoptr(GRegex) dotted = g_regex_new(DOTTED_PATTERN, G_REGEX_RAW, 0, NULL);
	g_autoptr(GByteArray) spellings = g_byte_array_new();
	/* Samples are rounded up, so that any weight at all has one. */
	struct folded_parser parser = { profile,
					frames,
					events,
					kinds,
					field,
					code,
					tracepoint,
					dotted,
					.spellings = spellings,
					.fractions = { BILLION - 1, BILLION - 1 } };
	bool parsed;

	for (size_t i = 0; i < G_N_ELEMENTS(objects); i++)
		profile_add_object(profile, &objects[i]);
	g_array_set_size(profile->intervals, 1);
	index_map_grow(&parser.by_hash);
	parsed = parse(&parser, text, error);
	folded_lines_clear(&parser.lines);
	index_map_clear(&parser.by_hash);
	return parsed;
}
