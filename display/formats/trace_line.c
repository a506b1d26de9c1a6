#include "display/formats/trace_line.h"

#include <inttypes.h>
#include <json.h>
#include <stdio.h>

#include "display/formats/format.h"
#include "display/text/escape.h"
#include "display/text/figures.h"

#define BRANCH_ARROW " => "

/* Column widths in text. A negative width aligns right. */
static const int widths[TRACE_FIELD_COUNT] = {
	[TRACE_CPU] = -3,
	[TRACE_PID] = -7,
	[TRACE_TID] = -7,
	[TRACE_COMM] = 15,
};

static const struct {
	const char *member;
	const char *verb;
	const char *things;
} losses[] = {
	[TRACE_EVENT_LOST] = { "lost", "lost", "events" },
	[TRACE_EVENT_THROTTLED] = { "throttled", "skipped", "events" },
	[TRACE_EVENT_LOST_TRACKING] = { "lost_tracking", "lost", "records of tasks and mappings" },
	[TRACE_EVENT_UNWATCHED] = { "unwatched_ns", "did not watch", "ns" },
};

static int32_t number_of(const struct trace_line *line, enum trace_field field)
{
	if (field == TRACE_CPU)
		return line->cpu;
	return field == TRACE_PID ? line->pid : line->tid;
}

/*
 * Returns `figure`, or a name that is still to be escaped. The third argument is needed only for
 * the address, the symbol and the path.
 */
static const char *value_of(const struct trace_line *line, enum trace_field field,
			    const struct trace_address *site, char figure[FIGURE_SIZE])
{
	switch (field) {
	case TRACE_TIME:
		return figures_exact_time(figure, line->wall_time);
	case TRACE_COMM:
		return line->comm;
	case TRACE_EVENT:
		return line->event;
	case TRACE_TRACE:
		return line->text;
	case TRACE_SYMBOL:
		return site->symbol;
	case TRACE_ELFPATH:
		return site->path;
	case TRACE_ADDR:
		snprintf(figure, FIGURE_SIZE, "0x%" PRIx64, site->address);
		return figure;
	default:
		snprintf(figure, FIGURE_SIZE, "%d", number_of(line, field));
		return figure;
	}
}

/* A branch has two values for such a field, and a context switch has none. */
static bool is_code_field(enum trace_field field)
{
	return field == TRACE_ADDR || field == TRACE_SYMBOL || field == TRACE_ELFPATH;
}

static bool is_number(enum trace_field field)
{
	return field == TRACE_CPU || field == TRACE_PID || field == TRACE_TID;
}

static void print_loss_note(GString *out, const struct trace_line *line,
			    void (*escape)(GString *out, const char *name))
{
	g_string_append_printf(out, "[%s %" PRIu64 " %s", losses[line->kind].verb, line->count,
			       losses[line->kind].things);
	if (line->event)
		escape(g_string_append(out, " of "), line->event);
	g_string_append_c(out, ']');
}

/* Text */

struct text_line {
	GString *out;
	size_t owed; /* spaces, held back so that no line ends in them */
};

static void put_word(struct text_line *text, const char *word, int width)
{
	size_t slack = abs(width) - strnlen(word, abs(width));

	if (!*word)
		return;
	for (text->owed += width < 0 ? slack : 0; text->owed; text->owed--)
		g_string_append_c(text->out, ' ');
	escape_text(text->out, word);
	text->owed = 1 + (width < 0 ? 0 : slack);
}

static void put_branch(struct text_line *text, const struct trace_layout *layout,
		       const struct trace_line *line)
{
	char figure[FIGURE_SIZE];

	for (unsigned int site = 0; site < line->address_count; site++) {
		if (site)
			put_word(text, "=>", 0);
		for (unsigned int i = 0; i < layout->count; i++)
			if (is_code_field(layout->fields[i]))
				put_word(text,
					 value_of(line, layout->fields[i], &line->addresses[site],
						  figure),
					 0);
	}
}

static void print_text_stack(GString *out, const struct trace_line *line)
{
	for (size_t i = 0; i < line->depth; i++) {
		escape_text(g_string_append_c(out, '\t'), line->frames[i]->symbol);
		escape_text(g_string_append(out, " ("), line->frames[i]->dso);
		g_string_append(out, line->frames[i]->outer ? ", inlined)\n" : ")\n");
	}
	if (stack_end_mark(line->end))
		g_string_append_printf(out, "\t%s\n", stack_end_mark(line->end));
	g_string_append_c(out, '\n');
}

static void print_text(GString *out, const struct trace_layout *layout,
		       const struct trace_line *line)
{
	struct text_line text = { out, 0 };
	bool had_code_field = false;
	char figure[FIGURE_SIZE];

	for (unsigned int i = 0; i < layout->count; i++) {
		enum trace_field field = layout->fields[i];

		if (!is_code_field(field) || line->address_count == 1)
			put_word(&text, value_of(line, field, line->addresses, figure),
				 widths[field]);
		else if (!had_code_field)
			put_branch(&text, layout, line);
		had_code_field |= is_code_field(field);
	}
	g_string_append_c(out, '\n');
	if (line->depth)
		print_text_stack(out, line);
}

static void print_text_loss(GString *out, const struct trace_layout *layout,
			    const struct trace_line *line)
{
	char figure[FIGURE_SIZE];

	if (layout->fields[0] == TRACE_TIME)
		g_string_append_printf(out, "%s ", figures_exact_time(figure, line->wall_time));
	print_loss_note(out, line, escape_text);
	g_string_append_c(out, '\n');
}

const struct trace_style trace_text_style = {
	.print_event = print_text,
	.print_loss = print_text_loss,
};

/* TSV */

static void print_tsv_heading(GString *out, const struct trace_layout *layout)
{
	for (unsigned int i = 0; i < layout->count; i++)
		g_string_append_printf(out, "%s%s", i ? "\t" : "",
				       fields_of_trace[layout->fields[i]]);
	g_string_append(out, layout->stacks ? "\tstack\n" : "\n");
}

/* The stack is escaped as in folded output, so that a ; in a name does not split a frame. */
static void print_tsv_stack(GString *out, const struct trace_line *line)
{
	g_autoptr(GString) cell = g_string_new(NULL);

	for (size_t i = 0; i < line->depth; i++)
		escape_folded(g_string_append(cell, i ? ";" : ""), line->frames[i]->symbol);
	if (stack_end_mark(line->end))
		g_string_append_printf(cell, ";%s", stack_end_mark(line->end));
	escape_tsv(g_string_append_c(out, '\t'), cell->str);
}

static void print_tsv(GString *out, const struct trace_layout *layout,
		      const struct trace_line *line)
{
	char figure[FIGURE_SIZE];

	for (unsigned int i = 0; i < layout->count; i++) {
		enum trace_field field = layout->fields[i];
		unsigned int values = is_code_field(field) ? line->address_count : 1;

		if (i)
			g_string_append_c(out, '\t');
		for (unsigned int site = 0; site < values; site++) {
			const char *value = value_of(line, field, &line->addresses[site], figure);

			if (site)
				g_string_append(out, BRANCH_ARROW);
			if (is_number(field))
				g_string_append(out, value);
			else
				escape_tsv(out, value);
		}
	}
	if (layout->stacks)
		print_tsv_stack(out, line);
	g_string_append_c(out, '\n');
}

/* The note goes in the last column, whichever field that is. */
static void print_tsv_loss(GString *out, const struct trace_layout *layout,
			   const struct trace_line *line)
{
	char figure[FIGURE_SIZE];

	for (unsigned int i = 0; i + 1 < layout->count; i++) {
		if (layout->fields[i] == TRACE_TIME)
			g_string_append(out, figures_exact_time(figure, line->wall_time));
		g_string_append_c(out, '\t');
	}
	print_loss_note(out, line, escape_tsv);
	g_string_append(out, layout->stacks ? "\t\n" : "\n");
}

const struct trace_style trace_tsv_style = {
	.print_heading = print_tsv_heading,
	.print_event = print_tsv,
	.print_loss = print_tsv_loss,
};

/* JSON */

static void add_field(struct json_object *object, const struct trace_line *line,
		      enum trace_field field, const struct trace_address *site)
{
	char figure[FIGURE_SIZE];

	json_add(object, fields_of_trace[field],
		 is_number(field) ? json_object_new_int(number_of(line, field))
				  : json_object_new_string(value_of(line, field, site, figure)));
}

static struct json_object *new_code_object(const struct trace_layout *layout,
					   const struct trace_line *line,
					   const struct trace_address *site)
{
	struct json_object *object = json_object_new_object();

	for (unsigned int i = 0; i < layout->count; i++)
		if (is_code_field(layout->fields[i]))
			add_field(object, line, layout->fields[i], site);
	return object;
}

static void add_stack(struct json_object *object, const struct trace_line *line)
{
	struct json_object *frames = json_object_new_array_ext((int)line->depth);

	for (size_t i = 0; i < line->depth; i++) {
		struct json_object *frame = json_object_new_object();

		json_add(frame, "symbol", json_object_new_string(line->frames[i]->symbol));
		json_add(frame, "dso", json_object_new_string(line->frames[i]->dso));
		if (line->frames[i]->outer)
			json_add(frame, "inlined", json_object_new_boolean(true));
		json_object_array_add(frames, frame);
	}
	json_add(object, "stack", frames);
	json_add(object, "stack_end", json_object_new_string(stack_end_name(line->end)));
}

static void print_json(GString *out, const struct trace_layout *layout,
		       const struct trace_line *line)
{
	struct json_object *object = json_object_new_object();
	bool had_code_field = false;

	for (unsigned int i = 0; i < layout->count; i++) {
		enum trace_field field = layout->fields[i];

		if (!is_code_field(field) || line->address_count == 1) {
			add_field(object, line, field, line->addresses);
		} else if (line->address_count && !had_code_field) {
			json_add(object, "from",
				 new_code_object(layout, line, &line->addresses[0]));
			json_add(object, "to", new_code_object(layout, line, &line->addresses[1]));
		}
		had_code_field |= is_code_field(field);
	}
	if (line->depth)
		add_stack(object, line);
	json_print_line(out, object);
}

static void print_json_loss(GString *out, const struct trace_layout *layout G_GNUC_UNUSED,
			    const struct trace_line *line)
{
	struct json_object *object = json_object_new_object();

	add_field(object, line, TRACE_TIME, line->addresses);
	json_add(object, losses[line->kind].member, json_object_new_uint64(line->count));
	if (line->event)
		json_add(object, "of", json_object_new_string(line->event));
	json_print_line(out, object);
}

const struct trace_style trace_json_style = {
	.print_event = print_json,
	.print_loss = print_json_loss,
};
