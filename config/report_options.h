/*
 * The few settings that a report can have other values for than the user gave. A recording decides
 * whether there are stacks, keys on the screen change the rows, and a saved file is a batch report
 * of the screen's window. Each of those changes its own copy of this.
 */
#pragma once

#include "config/settings.h"

struct report_options {
	const struct settings *settings; /* for everything else */
	struct stack_settings stacks;
	struct graph_settings graph;
	struct sort_order sort;
	unsigned int limit; /* of rows; 0: all */
	bool hierarchy;
	bool batch;
};

static inline struct report_options report_options_of(const struct settings *settings)
{
	return (struct report_options){
		.settings = settings,
		.stacks = settings->stacks,
		.graph = settings->graph,
		.sort = settings->rows.sort,
		.limit = settings->rows.limit,
		.hierarchy = settings->rows.hierarchy,
		.batch = settings->output.batch,
	};
}
