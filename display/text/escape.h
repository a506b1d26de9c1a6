/*
 * Names come from other programs and may hold any byte. Each function here appends one so that it
 * stays plain text in its format: it cannot steer a terminal, reorder a line or split a field.
 * What is unsafe is spelled out, never dropped, so different names stay different. Any thread.
 */
#pragma once

#include <glib.h>

/* Controls, invisible format characters and invalid UTF-8 become \xNN, byte by byte. */
void escape_text(GString *out, const char *name);

/* As escape_text(), and also escapes what the locale cannot show. */
void escape_screen(GString *out, const char *name);

/*
 * As escape_text(), and also a first character that would open a formula or a quote in a
 * spreadsheet. \ is doubled.
 */
void escape_tsv(GString *out, const char *name);

/* As escape_text(), and also escapes the ; that separates frames. */
void escape_folded(GString *out, const char *name);

/* As escape_text(), for a JSON string within a script element, which it cannot end. */
void escape_html(GString *out, const char *name);

/* The value of a label that stands for all that has no series of its own. */
#define LABEL_OTHER "other"

/*
 * As escape_text(), for the quoted value of a Prometheus label. It also escapes \, and the first
 * letter of a name that equals LABEL_OTHER. A long name ends in \# and its hash.
 */
void escape_label(GString *out, const char *name);

/*
 * Takes a whole JSON text, since json-c escapes only the C0 controls. The other unsafe characters
 * become \uNNNN, and a byte of invalid UTF-8 becomes the four characters \xNN.
 */
void escape_json(GString *out, const char *json);
