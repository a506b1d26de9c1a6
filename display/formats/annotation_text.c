#include "display/formats/format.h"
#include "display/text/annotate_listing.h"
#include "display/text/escape.h"

#define BYTES_WIDTH 23 /* eight bytes; a longer instruction shifts its line */
#define CONTEXT_LINES 6

struct text_annotation {
	GString *out;
	const struct annotation *annotation;
	struct listing_options looks;
	enum listing_column columns[LISTING_COLUMNS_MAX];
	size_t column_count;
	int label_width;
	GString *words; /* of the line so far */
};

static void end_line(struct text_annotation *printer)
{
	escape_text(printer->out, g_strchomp(printer->words->str));
	g_string_append_c(printer->out, '\n');
	g_string_truncate(printer->words, 0);
}

/* With NULL, prints the column titles. */
static void print_figures(struct text_annotation *printer, const struct sample_counts *counts)
{
	char text[FIGURE_SIZE];

	for (size_t i = 0; i < printer->column_count; i++) {
		enum listing_column column = printer->columns[i];

		g_string_append_printf(printer->words, "%*s  ",
				       listing_column_width(printer->annotation, column),
				       counts ? listing_figure(printer->annotation, &printer->looks,
							       column, counts, text)
					      : listing_column_title(column));
	}
}

static void print_step(struct text_annotation *printer, const struct code_part *part,
		       const struct annotated_insn *insn)
{
	g_autoptr(GString) bytes = g_string_new(NULL);
	char label[FIGURE_SIZE];

	g_string_append_printf(
		printer->words, "%*s:  ", printer->label_width,
		listing_label(part, insn->instruction.address, &printer->looks, label));
	if (printer->looks.settings.raw_bytes) {
		listing_print_bytes(bytes, part, insn);
		g_string_append_printf(printer->words, "%-*s  ", BYTES_WIDTH, bytes->str);
	}
	listing_print_step(printer->words, part, insn, &printer->looks);
}

static void print_source(struct text_annotation *printer, const struct source_line *line)
{
	listing_print_source_position(printer->words, line, &printer->looks);
	if (line->text)
		g_string_append_printf(printer->words, "  %s",
				       line->text + strspn(line->text, " "));
}

static void print_line(struct text_annotation *printer, const struct listing_line *line)
{
	const struct annotated_insn *insn = listing_step(line);
	const struct code_part *part = line->part;

	if (line->kind == LISTING_HEADING) {
		print_figures(printer, &part->counts);
		listing_print_heading(printer->words, part);
	} else {
		print_figures(printer, insn ? &insn->counts : &(struct sample_counts){});
	}
	if (line->kind == LISTING_SOURCE)
		print_source(printer, &part->lines[line->index]);
	if (insn)
		print_step(printer, part, insn);
	end_line(printer);
	for (size_t i = 0; line->kind == LISTING_HEADING && i < part->notes->len; i++) {
		print_figures(printer, &(struct sample_counts){});
		g_string_append(printer->words, part->notes->pdata[i]);
		end_line(printer);
	}
}

/* Where the function was inlined into another, show only the lines near its samples. */
static bool is_relevant(const GArray *lines, size_t at)
{
	const struct listing_line *all = (const struct listing_line *)lines->data;

	if (!all[at].part->inlined || all[at].kind < LISTING_SOURCE)
		return true;
	for (size_t i = at - MIN(at, CONTEXT_LINES); i < MIN(at + CONTEXT_LINES, lines->len); i++)
		if (listing_step(&all[i]) && listing_step(&all[i])->counts.total)
			return true;
	return false;
}

static void print_part(struct text_annotation *printer, const struct code_part *part)
{
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct listing_line));
	bool skipping = false;

	printer->label_width = 2 + listing_label_width(part, &printer->looks);
	listing_add_part(lines, part, &printer->looks);
	for (size_t i = 0; i < lines->len; i++) {
		bool relevant = is_relevant(lines, i);

		if (relevant) {
			print_line(printer, &g_array_index(lines, struct listing_line, i));
		} else if (!skipping) {
			print_figures(printer, &(struct sample_counts){});
			g_string_append(printer->words, "...");
			end_line(printer);
		}
		skipping = !relevant;
	}
	end_line(printer);
}

static void print_top(struct text_annotation *printer, const struct event_info *info)
{
	const struct annotation *annotation = printer->annotation;
	enum annotation_progress progress = annotation_progress(annotation);

	text_print_summary(printer->out, &(struct report){ &info->run->options, info,
							   .totals = &annotation->totals });
	g_string_append_c(printer->out, '\n');
	g_string_append_printf(printer->words, "%s: ", annotation->symbol);
	listing_print_title(printer->words, annotation);
	end_line(printer);
	if (listing_print_caveat(printer->words, annotation))
		end_line(printer);
	if (progress != ANNOTATION_READY)
		g_string_append_printf(printer->out, "Its %s is still being read.\n",
				       progress == ANNOTATION_READING_CODE ? "code" : "source");
}

void annotation_print_text(GString *out, const struct event_info *info,
			   const struct annotation *annotation)
{
	g_autoptr(GString) words = g_string_new(NULL);
	struct text_annotation printer = { out, annotation, listing_options_of(&info->run->options),
					   .words = words };
	bool titled = false;

	printer.column_count = listing_choose_columns(&printer.looks, printer.columns);
	print_top(&printer, info);
	for (size_t i = 0; i < annotation->parts->len; i++) {
		const struct code_part *part = annotation->parts->pdata[i];

		if (!part->counts.total)
			continue;
		if (!titled) {
			print_figures(&printer, NULL);
			end_line(&printer);
		}
		titled = true;
		print_part(&printer, part);
	}
	if (!titled)
		end_line(&printer);
}
