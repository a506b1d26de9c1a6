/* The lister prints a roster as a report of --processes: text, json or tsv. Any thread. */
#pragma once

#include "display/formats/format.h"
#include "live/query/task_table.h"

/* By thread or cgroup if a sort key names one. */
enum task_level process_list_level(const struct report_options *options);

/* Returns what the limits have left out. */
struct omitted_rows process_list_print(GString *out, const struct event_info *info,
				       const struct task_table *task_table);

/* For the formats' tables. */
void process_list_print_text(GString *out, struct process_list *list, const struct report *report);
void process_list_print_json(GString *out, struct process_list *list, const struct report *report);
void process_list_print_tsv(GString *out, struct process_list *list, const struct report *report);
void process_list_print_tsv_heading(GString *out, const struct event_info *info);
