/*
 * The grammar of .perfconfig: text in, entries out. It knows no key and opens no file. Any thread.
 *
 *	[section "subsection"]	# comment
 *		key = value "with quotes" and \t escapes	; comment
 *
 * The escapes are \n, \t, \b, \\ and \". A backslash at the end of a line joins the next line. Only
 * double quotes quote. Sections and keys may be in any case. The text is UTF-8. CRLF is accepted,
 * and a byte-order mark or a no-break space counts as a blank.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct perfconfig_entry {
	unsigned int line;
	char *section; /* lower case, then any ".subsection"; empty above the first header */
	char *key;     /* lower case */
	char *value;
};

/* Returns an array of struct perfconfig_entry. `path` is only for the error. */
GArray *perfconfig_parse(const char *path, const char *text, size_t length, GError **error);
