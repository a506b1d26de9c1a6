/*
 * The profile in JSON that the page's script draws. Names reach the page only as its strings, which
 * are safe inside a <script>. Any thread, once the tree's JIT frames are named.
 */
#pragma once

#include "display/formats/format.h"

/* It first gives JIT frames the names that they have by now. */
void page_profile_print(GString *out, const struct stack_report *report);

/* These print parts of it: members of the object, each after a comma. */
void page_context_print(GString *out, const struct stack_report *report);
void page_timeline_print(GString *out, const struct stack_report *report,
			 const struct call_tree *tree);

/* These print `before` as it is, and then a value. */
void page_print_string(GString *out, const char *before, const char *text);
void page_print_count(GString *out, const char *before, uint64_t count);
void page_print_real(GString *out, const char *before, double value);
void page_print_flag(GString *out, const char *before, bool flag);
