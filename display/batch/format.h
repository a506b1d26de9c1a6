/*
 * A format turns answers into the text of a report. It asks no questions and writes to no file,
 * so a test can hand it any table. Any thread.
 */
#pragma once

#include "live/session.h"

/* One interval, with only the rows that are to be printed. */
struct report {
	const struct settings *settings;
	const struct session_info *info;
	const struct totals *totals;
	const struct row *rows;
	size_t count;
	struct tree *const *callers; /* one for each row, or NULL */
};

/* A format prints either each interval or the whole run. */
struct format {
	void (*print_heading)(GString *out, const struct settings *settings); /* tops a file */
	void (*print_interval)(GString *out, const struct report *report);
	void (*print_run)(GString *out, const struct settings *settings,
			  const struct digest *digest);
	bool shows_callers;
	bool shows_losses;
};

extern const struct format text_format;
extern const struct format json_format;
extern const struct format tsv_format;
extern const struct format folded_format;
