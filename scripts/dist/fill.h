/*
 * The man page and the completions are templates in config/dist. This build tool fills their
 * @MARKS@ from the tables that ktop itself runs on, so they cannot drift. It has one thread.
 */
#pragma once

#include "config/parse/option_table.h"

#define for_each_flag(option)                                                            \
	for (const struct option_info *option = options; option < options_end; option++) \
		if (!(option->traits & OPTION_KEY_ONLY))

/* All that the parser takes for this flag: letter, name, alias, negation. The caller frees it. */
char **fill_spellings(const struct option_info *option);

/* Each appends what stands for one mark. */
void man_add_flags(GString *out);
void man_add_sort_keys(GString *out);
void man_add_screen_keys(GString *out);
void man_add_preferences(GString *out);
void man_add_config_keys(GString *out);
void completion_add_bash(GString *out);
void completion_add_zsh(GString *out);
