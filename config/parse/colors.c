#include "config/parse/colors.h"

#include "config/base/spelling.h"
#include "config/parse/option_values.h"

/* In ANSI order, after the terminal's own. */
static const char *const names[] = {
	"default", "black",	 "red",		  "green",	"brown",     "blue",
	"magenta", "cyan",	 "lightgray",	  "gray",	"brightred", "brightgreen",
	"yellow",  "brightblue", "brightmagenta", "brightcyan", "white",     NULL,
};

static bool read_color(char *name, short *color, GError **error)
{
	int choice = spelling_choose(g_strstrip(name), names, error);

	*color = (short)(choice - 1);
	return choice >= 0;
}

static bool parse_pair(const struct value_spec *spec G_GNUC_UNUSED, const char *text, void *field,
		       GError **error)
{
	g_auto(GStrv) parts = g_strsplit(text, ",", -1);
	struct color_pair *pair = field;

	if (g_strv_length(parts) != 2)
		return option_error(error, "expected two colours, such as red, default");
	pair->given = read_color(parts[0], &pair->foreground, error) &&
		      read_color(parts[1], &pair->background, error);
	return pair->given;
}

const struct value_type value_color_pair = { .parse = parse_pair };
