/*
 * Names come from other programs and may hold any byte. Each function here appends one so that it
 * stays plain text in its format: it cannot steer a terminal, reorder a line or split a field.
 * What is unsafe is spelled out, never dropped, so different names stay different. Any thread.
 */
#pragma once

#include <glib.h>

/* Controls, invisible format characters and invalid UTF-8 become \xNN, byte by byte. */
void escape_text(GString *out, const char *name);

/* As text, and so does all that the locale cannot show. */
void escape_screen(GString *out, const char *name);

/* As text, and so does a first character that would open a formula or a quote. \ is doubled. */
void escape_tsv(GString *out, const char *name);

/* As text, and so does the ; that parts frames. */
void escape_folded(GString *out, const char *name);

/* As text, and then fit for a JSON string within a script element, which it cannot end. */
void escape_html(GString *out, const char *name);

/* The value of a label that stands for all that has no series of its own. */
#define LABEL_OTHER "other"

/*
 * As text, and so do \ and the first letter of LABEL_OTHER. A long name ends in \# and a hash of
 * all of it. Then fit to stand between the quotes of a Prometheus label.
 */
void escape_label(GString *out, const char *name);

/*
 * Takes a whole JSON text, since json-c escapes only the C0 controls. The other unsafe characters
 * become \uNNNN, and a byte of invalid UTF-8 becomes the four characters \xNN.
 */
void escape_json(GString *out, const char *json);
