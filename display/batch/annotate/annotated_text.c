#include "display/batch/annotate/annotated.h"
#include "display/formats/format.h"
#include "display/words/escape.h"

#define BYTES_WIDTH 23 /* eight of them; a longer instruction shifts its own line */
#define CONTEXT_LINES 6

struct page {
	GString *out;
	const struct annotation *annotation;
	struct listing_looks looks;
	enum listing_column columns[LISTING_COLUMNS_MAX];
	size_t column_count;
	int label_width;
	GString *words; /* of the line so far */
};

static void end_line(struct page *page)
{
	escape_text(page->out, g_strchomp(page->words->str));
	g_string_append_c(page->out, '\n');
	g_string_truncate(page->words, 0);
}

/* Without heat, the titles. */
static void say_figures(struct page *page, const struct heat *heat)
{
	char text[FIGURE_SIZE];

	for (size_t i = 0; i < page->column_count; i++) {
		enum listing_column column = page->columns[i];

		g_string_append_printf(
			page->words, "%*s  ", listing_column_width(page->annotation, column),
			heat ? listing_figure(page->annotation, &page->looks, column, heat, text)
			     : listing_column_title(column));
	}
}

static void say_step(struct page *page, const struct part *part, const struct step *step)
{
	g_autoptr(GString) bytes = g_string_new(NULL);
	char label[FIGURE_SIZE];

	g_string_append_printf(page->words, "%*s:  ", page->label_width,
			       listing_label(part, step->instruction.address, &page->looks, label));
	if (page->looks.settings.raw_bytes) {
		listing_say_bytes(bytes, part, step);
		g_string_append_printf(page->words, "%-*s  ", BYTES_WIDTH, bytes->str);
	}
	listing_say_step(page->words, part, step, &page->looks);
}

static void say_source(struct page *page, const struct source_line *line)
{
	listing_say_place(page->words, line, &page->looks);
	if (line->text)
		g_string_append_printf(page->words, "  %s", line->text + strspn(line->text, " "));
}

static void print_line(struct page *page, const struct listing_line *line)
{
	const struct step *step = listing_step(line);
	const struct part *part = line->part;

	if (line->kind == LISTING_HEADING) {
		say_figures(page, &part->heat);
		listing_say_heading(page->words, part);
	} else {
		say_figures(page, step ? &step->heat : &(struct heat){});
	}
	if (line->kind == LISTING_SOURCE)
		say_source(page, &part->lines[line->index]);
	if (step)
		say_step(page, part, step);
	end_line(page);
	for (size_t i = 0; line->kind == LISTING_HEADING && i < part->notes->len; i++) {
		say_figures(page, &(struct heat){});
		g_string_append(page->words, part->notes->pdata[i]);
		end_line(page);
	}
}

/* Most of a function that another was inlined into has nothing to do with it. */
static bool is_relevant(const GArray *lines, size_t at)
{
	const struct listing_line *all = (const struct listing_line *)lines->data;

	if (!all[at].part->inlined || all[at].kind < LISTING_SOURCE)
		return true;
	for (size_t i = at - MIN(at, CONTEXT_LINES); i < MIN(at + CONTEXT_LINES, lines->len); i++)
		if (listing_step(&all[i]) && listing_step(&all[i])->heat.total)
			return true;
	return false;
}

static void print_part(struct page *page, const struct part *part)
{
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct listing_line));
	char label[FIGURE_SIZE];
	bool skipping = false;

	page->label_width = 2 + strlen(listing_label(part, part->range.address + part->range.size,
						     &page->looks, label));
	listing_add_part(lines, part, &page->looks);
	for (size_t i = 0; i < lines->len; i++) {
		bool relevant = is_relevant(lines, i);

		if (relevant) {
			print_line(page, &g_array_index(lines, struct listing_line, i));
		} else if (!skipping) {
			say_figures(page, &(struct heat){});
			g_string_append(page->words, "...");
			end_line(page);
		}
		skipping = !relevant;
	}
	end_line(page);
}

static void print_top(struct page *page, const struct session_info *info)
{
	const struct annotation *annotation = page->annotation;
	enum annotation_progress progress = annotation_progress(annotation);

	text_print_summary(page->out,
			   &(struct report){ info->settings, info, .totals = &annotation->totals });
	g_string_append_c(page->out, '\n');
	g_string_append_printf(page->words, "%s: ", annotation->symbol);
	listing_say_title(page->words, annotation);
	end_line(page);
	if (listing_say_doubt(page->words, annotation))
		end_line(page);
	if (progress != ANNOTATION_READY)
		g_string_append_printf(page->out, "Its %s is still being read.\n",
				       progress == ANNOTATION_READING_CODE ? "code" : "source");
}

void annotated_print_text(GString *out, const struct session_info *info,
			  const struct annotation *annotation)
{
	g_autoptr(GString) words = g_string_new(NULL);
	struct page page = { out, annotation, listing_looks_of(info->settings), .words = words };
	bool titled = false;

	page.column_count = listing_choose_columns(&page.looks, page.columns);
	print_top(&page, info);
	for (size_t i = 0; i < annotation->parts->len; i++) {
		const struct part *part = annotation->parts->pdata[i];

		if (!part->heat.total)
			continue;
		if (!titled) {
			say_figures(&page, NULL);
			end_line(&page);
		}
		titled = true;
		print_part(&page, part);
	}
	if (!titled)
		end_line(&page);
}
