/*
 * The table of all options. Each row feeds the flag parser, the help, the [ktop] section and
 * --show-config. Read-only, so any thread.
 */
#pragma once

#include "config/parse/option_values.h"

struct settings_builder;
struct origin;

enum option_trait {
	OPTION_PREFERENCE = 1 << 0,	/* also a key in [ktop]; a boolean also has a --no- form */
	OPTION_APPENDS = 1 << 1,	/* a repeated flag makes the list longer */
	OPTION_KEY_ONLY = 1 << 2,	/* no flag: its name is a whole section.key */
	OPTION_VALUE_OPTIONAL = 1 << 3, /* the flag may come without its value, which is then "" */
	OPTION_COSMETIC = 1 << 4,	/* a key whose bad value is only a warning */
};

struct option_info {
	int letter;	      /* or 0 */
	const char *name;     /* or NULL */
	const char *argument; /* its name in the help; NULL if the flag takes none */
	const char *help;
	const char *alias;
	const char *heading; /* starts a group in the help */
	unsigned int traits; /* enum option_trait */
	bool rare;	     /* the short help only names it */
	const char *initial; /* NULL: the field is zero */
	size_t offset;	     /* in struct settings_builder */
	struct value_spec value;
	/* In place of a field: sets other options. */
	bool (*expand)(struct settings_builder *builder, const char *text,
		       const struct origin *origin, GError **error);
};

extern const struct option_info options[];
extern const struct option_info *const options_end;

/* Returns NULL if there is none. */
const struct option_info *option_find(const char *name);
bool option_is_negatable(const struct option_info *option);
