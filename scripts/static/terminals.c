/* ncurses asks here for a terminal that the server's terminfo lacks. */
#include <glib.h>

#include "scripts/static/terminals.h"

const TERMTYPE2 *terminal_fallback(const char *name) __asm__("__wrap__nc_fallback2");

/* These have entries of their own, but understand all that ktop sends to an xterm. */
static bool is_like_xterm(const char *name)
{
	static const char *const prefixes[] = { "xterm-kitty", "xterm-ghostty", "alacritty", "foot",
						"wezterm" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	return false;
}

const TERMTYPE2 *terminal_fallback(const char *name)
{
	if (is_like_xterm(name))
		name = "xterm-256color";
	for (const TERMTYPE2 *entry = linked_terminals; entry->term_names; entry++)
		if (_nc_name_match(entry->term_names, name, "|"))
			return entry;
	return NULL;
}
