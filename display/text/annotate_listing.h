/*
 * An annotation laid out as lines, and the text of each. The screen and the text report both use
 * it. No text is escaped yet. Display thread.
 */
#pragma once

#include "display/text/figures.h"
#include "live/query/annotate/annotation.h"

#define LISTING_COLUMNS_MAX 4

enum listing_kind {
	LISTING_SPACE,
	LISTING_HEADING,
	LISTING_SOURCE,
	LISTING_STEP,
};

struct listing_line {
	enum listing_kind kind;
	uint32_t index; /* of the part's source line or instruction */
	const struct code_part *part;
};

struct listing_options {
	struct annotate_settings settings;
	bool demangled;
	bool totals; /* a column for the stacks that pass through */
	bool of_all; /* shares are of the whole range, not of the function */
	bool hide_share;
	bool whole_paths;
};

enum listing_column {
	LISTING_SELF,
	LISTING_TOTAL,
	LISTING_SAMPLES,
	LISTING_PERIOD,
};

struct listing_options listing_options_of(const struct report_options *options);

/* Appends a part's struct listing_line. They hold until the annotation's version changes. */
void listing_add_part(GArray *lines, const struct code_part *part,
		      const struct listing_options *options);

/* NULL for a line that is no instruction. */
const struct annotated_insn *listing_step(const struct listing_line *line);

/* Returns how many it chose. */
size_t listing_choose_columns(const struct listing_options *options,
			      enum listing_column columns[LISTING_COLUMNS_MAX]);
const char *listing_column_title(enum listing_column column);

/* Enough for any figure of the annotation. */
int listing_column_width(const struct annotation *annotation, enum listing_column column);

/* Empty if there are no samples. */
const char *listing_figure(const struct annotation *annotation,
			   const struct listing_options *options, enum listing_column column,
			   const struct sample_counts *counts, char text[FIGURE_SIZE]);

/* An instruction's offset or address, as jumps name it, or the number of a script's line. */
const char *listing_label(const struct code_part *part, uint64_t address,
			  const struct listing_options *options, char text[FIGURE_SIZE]);

/* Enough for any label of the part. */
int listing_label_width(const struct code_part *part, const struct listing_options *options);

/* These append to `out`. */
void listing_print_title(GString *out, const struct annotation *annotation);
void listing_print_heading(GString *out, const struct code_part *part);
void listing_print_source_position(GString *out, const struct source_line *line,
				   const struct listing_options *options);
void listing_print_bytes(GString *out, const struct code_part *part,
			 const struct annotated_insn *insn);
void listing_print_step(GString *out, const struct code_part *part,
			const struct annotated_insn *insn, const struct listing_options *options);

/* A sentence on the samples that no instruction shows, or shows for sure. False for none. */
bool listing_print_caveat(GString *out, const struct annotation *annotation);
