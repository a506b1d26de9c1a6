#include "display/text/annotate_listing.h"

#include <inttypes.h>

#define SHARE_WIDTH 7 /* of 100.00% */
#define MNEMONIC_WIDTH 7

static const char *const column_titles[] = {
	[LISTING_SELF] = "Self",
	[LISTING_TOTAL] = "Total",
	[LISTING_SAMPLES] = "Samples",
	[LISTING_PERIOD] = "Period",
};

struct listing_options listing_options_of(const struct report_options *options)
{
	struct listing_options listing = { .settings = options->settings->annotate,
					   .demangled = options->settings->symbols.demangle,
					   .totals = figures_have_children(options) };

	listing.settings.show_samples |= options->settings->rows.show_samples;
	listing.settings.show_period |= options->settings->rows.show_period;
	return listing;
}

static void add_line(GArray *lines, enum listing_kind kind, size_t index,
		     const struct code_part *part)
{
	struct listing_line line = { kind, index, part };

	g_array_append_val(lines, line);
}

void listing_add_part(GArray *lines, const struct code_part *part,
		      const struct listing_options *options)
{
	size_t source = 0, sources = options->settings.hide_source ? 0 : part->line_count;

	if (lines->len)
		add_line(lines, LISTING_SPACE, 0, part);
	add_line(lines, LISTING_HEADING, 0, part);
	for (size_t i = 0; i < part->count; i++) {
		if (source < sources && part->lines[source].instruction == i)
			add_line(lines, LISTING_SOURCE, source++, part);
		add_line(lines, LISTING_STEP, i, part);
	}
}

const struct annotated_insn *listing_step(const struct listing_line *line)
{
	return line->kind == LISTING_STEP ? &line->part->insns[line->index] : NULL;
}

size_t listing_choose_columns(const struct listing_options *options,
			      enum listing_column columns[LISTING_COLUMNS_MAX])
{
	const bool wanted[] = {
		[LISTING_SELF] = !options->hide_share,
		[LISTING_TOTAL] = !options->hide_share && options->totals,
		[LISTING_SAMPLES] = options->settings.show_samples,
		[LISTING_PERIOD] = options->settings.show_period,
	};
	size_t count = 0;

	for (size_t column = 0; column < G_N_ELEMENTS(wanted); column++)
		if (wanted[column])
			columns[count++] = column;
	return count;
}

const char *listing_column_title(enum listing_column column)
{
	return column_titles[column];
}

int listing_column_width(const struct annotation *annotation, enum listing_column column)
{
	const struct sample_counts *counts = &annotation->counts;
	uint64_t most = column == LISTING_PERIOD ? counts->self : counts->samples;
	char text[FIGURE_SIZE];

	if (column == LISTING_SELF || column == LISTING_TOTAL)
		return SHARE_WIDTH;
	return MAX(SHARE_WIDTH, strlen(figures_count(text, most)));
}

const char *listing_figure(const struct annotation *annotation,
			   const struct listing_options *options, enum listing_column column,
			   const struct sample_counts *counts, char text[FIGURE_SIZE])
{
	bool total = column == LISTING_TOTAL;
	uint64_t whole = total ? annotation->counts.total : annotation->counts.self;
	uint64_t weight = total ? counts->total : counts->self;

	/* The two are shares of different wholes, so a total without callees would puzzle. */
	if ((!weight && !counts->samples) || (total && counts->total == counts->self))
		return "";
	if (column == LISTING_SAMPLES || column == LISTING_PERIOD)
		return figures_count(text, column == LISTING_SAMPLES ? counts->samples : weight);
	if (options->of_all)
		whole = annotation->totals.weight;
	return figures_fixed(text, figures_percent(weight, whole), 2, "%");
}

const char *listing_label(const struct code_part *part, uint64_t address,
			  const struct listing_options *options, char text[FIGURE_SIZE])
{
	if (part->range.script)
		g_snprintf(text, FIGURE_SIZE, "%" PRIu64, address);
	else
		g_snprintf(text, FIGURE_SIZE, "%" PRIx64,
			   address - (options->settings.use_offset ? part->range.address : 0));
	return text;
}

int listing_label_width(const struct code_part *part, const struct listing_options *options)
{
	uint64_t last = part->range.address + part->range.size;
	char text[FIGURE_SIZE];

	if (part->range.script && part->count)
		last = part->insns[part->count - 1].instruction.address;
	return strlen(listing_label(part, last, options, text));
}

void listing_print_title(GString *out, const struct annotation *annotation)
{
	const struct sample_counts *counts = &annotation->counts;
	uint64_t whole = annotation->totals.weight;

	g_string_append_printf(out, "%" PRIu64 " sample%s, %.2f%% of all", counts->samples,
			       counts->samples == 1 ? "" : "s",
			       figures_percent(counts->self, whole));
	if (counts->total != counts->self)
		g_string_append_printf(out, ", %.2f%% with callees",
				       figures_percent(counts->total, whole));
}

void listing_print_heading(GString *out, const struct code_part *part)
{
	if (part->range.script) {
		g_string_append_printf(out, "%s  %s  %s", part->function, part->dso,
				       part->range.script->file);
		return;
	}
	g_string_append_printf(out, "%s%s%s  %s  0x%" PRIx64 ", %" PRIu64 " bytes",
			       part->inlined ? "inlined into " : "", part->function,
			       part->cold ? ".cold" : "", part->dso, part->range.address,
			       part->range.size);
	if (part->origin)
		g_string_append_printf(out, "  %s", part->origin);
}

void listing_print_source_position(GString *out, const struct source_line *line,
				   const struct listing_options *options)
{
	const char *slash = line->path && !options->whole_paths ? strrchr(line->path, '/') : NULL;

	if (!line->path) {
		g_string_append(out, "(no source line)");
		return;
	}
	g_string_append_printf(out, "%s:%u", slash ? slash + 1 : line->path, line->number);
	if (line->inlined)
		g_string_append_printf(out, " in %s", line->inlined);
}

void listing_print_bytes(GString *out, const struct code_part *part,
			 const struct annotated_insn *insn)
{
	const uint8_t *bytes = part->range.script ? NULL : part_bytes(part, insn);

	for (size_t i = 0; bytes && i < insn->instruction.size; i++)
		g_string_append_printf(out, "%s%02x", i ? " " : "", bytes[i]);
}

static void print_operands(GString *out, const struct code_part *part,
			   const struct annotated_insn *insn, const struct listing_options *options,
			   const char *operands)
{
	const struct instruction *instruction = &insn->instruction;
	bool direct = instruction->reference == REFERENCE_CODE ||
		      instruction->reference == REFERENCE_PAGE;
	g_autofree char *name = NULL;
	char label[FIGURE_SIZE];

	g_string_append(out, operands);
	if (insn->leads_to != INSN_NONE) {
		g_string_append(out, listing_label(part, instruction->target, options, label));
		return;
	}
	name = part_name_target(part, insn, options->demangled);
	if (!direct && (name || instruction->reference))
		g_string_append(out, "  # ");
	if (name)
		g_string_append(out, name);
	else if (instruction->target)
		g_string_append_printf(out, "0x%" PRIx64, instruction->target);
	else if (instruction->reference)
		g_string_append_c(out, '?');
}

void listing_print_step(GString *out, const struct code_part *part,
			const struct annotated_insn *insn, const struct listing_options *options)
{
	struct instruction_text text;

	if (part->range.script) {
		g_string_append(out,
				insn->instruction.address ? insn->text ?: "" : "(no source line)");
		return;
	}
	part_spell(part, insn, options->settings.syntax, &text);
	g_string_append_printf(out, "%-*s ", MNEMONIC_WIDTH, text.mnemonic);
	print_operands(out, part, insn, options, text.operands);
	while (out->str[out->len - 1] == ' ')
		g_string_truncate(out, out->len - 1);
	if (insn->misaligned)
		g_string_append(out, "  # sampled in its middle: other code may have run here");
}

bool listing_print_caveat(GString *out, const struct annotation *annotation)
{
	struct sample_counts rest = annotation_elsewhere(annotation);
	const char *reason = annotation->outside_error ? annotation->outside_error->message
						       : "the name has too many parts to list";

	if (rest.samples)
		g_string_append_printf(out, "%.2f%% of its samples are in no listed code: %s.",
				       figures_percent(rest.self, annotation->counts.self), reason);
	else if (rest.total)
		g_string_append_printf(out, "Some of its calls are in no listed code: %s.", reason);
	return rest.samples || rest.total;
}
