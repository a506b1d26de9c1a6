/*
 * A draft is the settings while they are being read, with a note on each option of who set it.
 * The rest of ktop sees only its first member. Main thread.
 */
#pragma once

#include "config/options.h"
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

struct draft_note {
	enum layer layer;
	char *place;
	char *text;	   /* NULL: the field is zero */
	unsigned int turn; /* later settings have higher ones */
	size_t added_at;   /* where the last flag's part of it starts */
};

struct draft {
	struct settings settings;

	/* Options that only steer the reading. */
	bool help, version, list, show_config, check, tui, zero, source, any_branch;
	char *since;
	char *until;
	unsigned int turns;
	bool is_trial;	   /* the same flags will be read again, so notes can wait */
	bool tells_unused; /* of what is valid for perf and changes nothing here */

	struct draft_note notes[]; /* one for each option */
};

/* Starts with the defaults. */
struct draft *draft_new(void);
void draft_free(struct draft *draft);

/* After an error, the option must be reset or the draft freed. */
bool draft_set(struct draft *draft, const struct option_info *option, const char *text,
	       const struct origin *origin, GError **error);
void draft_reset(struct draft *draft, const struct option_info *option);

const struct draft_note *draft_note(const struct draft *draft, const struct option_info *option);

/* The value for people to read, or NULL if there is none. The caller frees it. */
char *draft_show(const struct draft *draft, const struct option_info *option);

/* Whether someone set the option of that name, and not to false. */
bool draft_is_chosen(const struct draft *draft, const char *name);

/* Whether a flag set it, to whatever value. */
bool draft_has_flag(const struct draft *draft, const char *name);
