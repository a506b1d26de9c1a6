/*
 * An item is one entry in the text of -e, cut into its parts: HEAD[/TERMS/][:MODIFIERS]. What the
 * head names is not known yet. Any thread.
 */
#pragma once

#include <glib.h>

struct event_spec {
	size_t offset;
	char *text; /* all of it, for messages */
	char *head;
	char *terms;	 /* NULL without slashes */
	char *modifiers; /* its own, and its group's; NULL without any, or a colon for them */
};

/* An array of at least one struct event_spec, or NULL with an error in the domain G_OPTION_ERROR.
 */
GArray *event_specs_split(const char *text, GError **error);
