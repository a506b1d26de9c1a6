/* Prints the report of --processes as text, json or tsv. Any thread. */
#pragma once

#include "display/formats/format.h"
#include "live/query/task_table.h"

/* Lists threads or cgroups if a sort key names one, and else processes. */
enum task_level process_list_level(const struct report_options *options);

/* Returns what the limits have left out. */
struct omitted_rows process_list_print(GString *out, const struct event_info *info,
				       const struct task_table *task_table);

/* For the formats' tables. */
void process_list_print_text(GString *out, struct process_list *list, const struct report *report);
void process_list_print_json(GString *out, struct process_list *list, const struct report *report);
void process_list_print_tsv(GString *out, struct process_list *list, const struct report *report);
void process_list_print_tsv_heading(GString *out, const struct event_info *info);
