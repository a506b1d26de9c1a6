/* What is particular to one language in sorting its interpreter's functions. Worker threads. */
#pragma once

#include "symbols/runtime/machinery/call_graph.h"

/* Where two tables disagree about a function, the later of these wins. */
enum function_role {
	ROLE_UNKNOWN,
	ROLE_ENTRY, /* kept, but it calls anything, and so tells nothing of what it calls */
	ROLE_KEPT,
	ROLE_COLLECTOR, /* kept, as are its helpers, even if the machinery calls them too */
	ROLE_MACHINERY,
};

struct name_rule {
	enum function_role role;
	const char *patterns; /* with spaces between them; each may have one `*` */
	const char *part;     /* of the interpreter, to label their unnamed helpers; or NULL */
};

struct function_sorter;

struct machinery_rules {
	const char *language;
	const char *loops;	 /* patterns for the functions that are NATIVE_LOOP */
	const char *loop_caller; /* if the loop has no symbol, this function's last call is to it */
	bool opcodes_reenter; /* a helper of a few opcodes that calls the loop is NATIVE_REENTRY */
	const struct name_rule *names; /* the first that fits counts; ends with no patterns */
	/* Of a function that no rule or table names, and that no other function is seen to use. */
	enum function_role default_role;
	bool builtins_have_frames; /* the walker reports its functions that are written in C */
	/*
	 * So many pointers to functions in a row are the handlers of its opcodes; 0 if it has none.
	 */
	unsigned int opcode_count_min;
	/*
	 * Tries whether a table of built-in functions is at this address in the data; may be NULL.
	 */
	void (*read_table)(struct function_sorter *sorter, const struct call_graph *graph,
			   uint64_t address);
};

extern const struct machinery_rules python_machinery, php_machinery, ruby_machinery, perl_machinery;

/* A function that one of the interpreter's tables points to. The strings are copied. */
struct table_entry {
	uint64_t address;
	enum function_role role;
	const char *scope; /* its class or module, or NULL */
	const char *name;  /* as a script writes it, or NULL */
	const char *part;
};

#define TABLE_ROWS_MAX 1024

/* For read_table(). It ignores an address at which no function starts. */
void function_sorter_add(struct function_sorter *sorter, const struct table_entry *entry);

/* Whether one of `patterns`, as in a name_rule, fits `name` up to a suffix such as `.cold`. */
bool name_patterns_match(const char *patterns, const char *name);

/* The first of `rules` that fits, or NULL. */
const struct name_rule *name_rules_find(const struct name_rule *rules, const char *name);

#define PART_COLLECTOR "garbage collector"
#define PART_SORT "sorting"
#define PART_COMPILER "compiler"
#define PART_REGEX "regular expressions"
