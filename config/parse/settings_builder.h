/*
 * Builds the settings from defaults, config files and flags, and remembers which of them set each
 * option. The rest of ktop sees only the finished struct settings. Main thread.
 */
#pragma once

#include "config/parse/option_table.h"
#include "config/settings.h"

/* Later layers win. */
enum layer {
	LAYER_DEFAULT,
	LAYER_SYSTEM_FILE,
	LAYER_USER_FILE,
	LAYER_KTOP_FILE,
	LAYER_FLAGS,
};

struct origin {
	enum layer layer;
	const char *place; /* "default", FILE:LINE, or the flag */
};

struct option_state {
	enum layer layer;
	char *place;
	char *text;	   /* NULL: the field is zero */
	unsigned int turn; /* options that were set later have higher numbers */
	size_t added_at;   /* where the last flag's part of it starts */
};

struct settings_builder {
	struct settings settings;

	/* Options that only steer the reading. */
	bool help, version, list, show_config, check, tui, zero, source, any_branch;
	char *since;
	char *until;
	unsigned int turns;
	bool is_first_pass;  /* the flags will be read again, so messages can wait */
	bool reports_unused; /* warn about perf's keys and words that have no effect here */

	struct option_state states[]; /* one for each option */
};

/* Starts with the defaults. */
struct settings_builder *builder_new(void);
void builder_free(struct settings_builder *builder);

/* After an error, the option must be reset or the builder freed. */
bool builder_set(struct settings_builder *builder, const struct option_info *option,
		 const char *text, const struct origin *origin, GError **error);
void builder_reset(struct settings_builder *builder, const struct option_info *option);

const struct option_state *builder_option_state(const struct settings_builder *builder,
						const struct option_info *option);

/* The value for people to read, or NULL if there is none. The caller frees it. */
char *builder_show(const struct settings_builder *builder, const struct option_info *option);

/* Whether someone set the option of that name, and not to false. */
bool builder_is_chosen(const struct settings_builder *builder, const char *name);

/* Whether a flag set it, to whatever value. */
bool builder_has_flag(const struct settings_builder *builder, const char *name);

/* The steps of settings_read(), in order. `only` is the file of --config, or NULL. */
bool config_files_read(struct settings_builder *builder, const char *only, GError **error);

/* Flags end at the first operand, which starts the command. `argv` ends with NULL. */
bool command_line_read(struct settings_builder *builder, int argc, char **argv, GError **error);

bool validate_settings(struct settings_builder *builder, GError **error);

/* Two parts of validate_settings(). */
bool fields_resolve_trace(struct settings *settings, GError **error);

/*
 * Puts the fields' sort keys before the other keys, or in their place unless `keep_sort`. With
 * `own_keys`, an unknown word is accepted, because it may be an event's own key.
 */
bool fields_resolve_report(struct settings *settings, bool keep_sort, bool own_keys,
			   GError **error);
