/*
 * A value type parses text into one field of the settings. Flags, config files and defaults all use
 * the same parser, so they accept the same spellings. Main thread, at start-up.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "config/base/errors.h"

struct value_spec;

struct value_type {
	/* The error says what was expected; the caller adds the value and where it stood. */
	bool (*parse)(const struct value_spec *spec, const char *text, void *field, GError **error);
	/* Optional: frees what the field points to. */
	void (*release)(void *field);
	/* Optional: formats a field that may differ from the text that it was parsed from. */
	char *(*show)(const void *field);
};

struct value_spec {
	const struct value_type *type;
	size_t size;		    /* of the field */
	uint64_t min, max;	    /* of a number; a max of 0 is the largest that fits */
	const char *const *choices; /* in the order of the field's enum, then NULL */
};

extern const struct value_type value_boolean;	   /* bool */
extern const struct value_type value_choice;	   /* an enum */
extern const struct value_type value_count;	   /* a 32-bit or 64-bit integer */
extern const struct value_type value_dump_size;	   /* uint32_t, rounded up to whole words */
extern const struct value_type value_frequency;	   /* uint64_t, or FREQUENCY_MAX */
extern const struct value_type value_percent;	   /* double */
extern const struct value_type value_core_percent; /* double; it may pass 100 */
extern const struct value_type value_regex;	   /* GRegex * */
extern const struct value_type value_ring_size;	   /* uint64_t bytes, from pages or a size */
extern const struct value_type value_size;	   /* uint64_t bytes */
extern const struct value_type value_string;	   /* char * */
extern const struct value_type value_text;	   /* char *, which may be empty */
extern const struct value_type value_time;	   /* uint64_t nanoseconds */
extern const struct value_type value_user;	   /* uid_t */

extern const struct value_type value_color_pair; /* struct color_pair */
extern const struct value_type value_keep;	 /* struct keep_limit */
extern const struct value_type value_listen;	 /* union listen_address */
extern const struct value_type value_trigger;	 /* struct trigger_rule */

/* Lists. */
extern const struct value_type value_listen_allow; /* struct listen_allow */
extern const struct value_type value_cpus;	   /* GArray of int */
extern const struct value_type value_lines;	   /* char **, from the values of a repeated flag */
extern const struct value_type value_names;	   /* char ** */
extern const struct value_type value_sort_order;   /* struct sort_order */
extern const struct value_type value_tasks;	   /* GArray of pid_t */

/* Each returns false if the text is something else. */
bool value_read_boolean(const char *text, bool *value);
bool value_read_count(const char *text, uint64_t *value);

/* One of the keys that every event has, or -1. */
int value_find_sort_key(const char *word, GError **error);

struct sort_order;

/* Appends the key of that name, unless the order has it. */
bool value_add_sort_key(struct sort_order *order, const char *name, GError **error);
