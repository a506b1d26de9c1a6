/*
 * The file .ktop-keep, in which a folder remembers its --keep rule and the host names under which
 * this machine has recorded there. One thread at a time.
 */
#pragma once

#include "config/settings.h"

#define KEEP_RULE_FILE ".ktop-keep"

struct keep_rule {
	char *text; /* as for --keep; NULL if there is no rule, and then `limit` is 0 */
	struct keep_limit limit;
	enum keep_source source;
	bool format_error; /* the file is damaged, or another user's */
	GPtrArray *hosts;  /* as in file names */
};

void keep_rule_read(struct keep_rule *rule, int folder);
void keep_rule_clear(struct keep_rule *rule);

/* NULL takes the rule away. */
void keep_rule_set(struct keep_rule *rule, const char *text, enum keep_source source);

/* Whether the folder now has it. A file that was unreadable stays until a rule is set. */
bool keep_rule_write(const struct keep_rule *rule, int folder);
