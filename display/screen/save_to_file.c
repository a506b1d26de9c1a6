#include "display/screen/save_to_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "config/base/cancel.h"
#include "config/base/errors.h"
#include "config/base/progress.h"
#include "display/export/private_file.h"
#include "display/formats/format.h"
#include "display/formats/text_call_graph.h"
#include "display/text/escape.h"
#include "display/text/filter_description.h"
#include "display/text/process_totals.h"
#include "display/text/search.h"
#include "live/history/history.h"

#define COPIES_MAX 1000 /* of one window */
#define HOST_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_."

struct saving {
	const struct format *format;
	const struct event_info *info;
	bool for_people;
	struct report_options options; /* as if a batch run had asked the query's question */
	struct history *history;
	const struct query *query;
	const char *search; /* NULL rather than empty */
	const struct saved_view *view;
	GString *text;
};

static struct row *choose_rows(const struct saving *saving, const struct table *table,
			       struct report *report)
{
	g_autofree char *wanted = g_utf8_casefold(saving->search ?: "", -1);
	g_autofree struct row *rows = g_new(struct row, table->count);
	struct table matching = { .totals = table->totals, .rows = rows };

	for (size_t i = 0; i < table->count; i++)
		if (search_matches_row(&table->rows[i], wanted))
			rows[matching.count++] = table->rows[i];
	return format_choose_rows(saving->format, &matching, report);
}

/* NULL if the report has none. They would not follow a search. */
static struct process_weights *query_process_totals(const struct saving *saving)
{
	struct process_weights *weights;

	if (!saving->format->shows_process_totals || saving->search ||
	    !process_totals_apply(saving->query, saving->info))
		return NULL;
	weights = process_weights_new();
	process_weights_add(weights, saving->history, saving->query);
	process_weights_finish(weights);
	return weights;
}

/* This function and the next return the end of the window, or 0 if the input has no dates. */
static int64_t print_table(const struct saving *saving)
{
	enum tree_direction direction = call_graph_direction(&saving->options);
	struct table *table = query_table(saving->history, saving->query);
	struct process_weights *processes = query_process_totals(saving);
	struct report report = { &saving->options, saving->info, .totals = &table->totals,
				 .processes = processes };
	g_autofree struct row *rows = choose_rows(saving, table, &report);
	g_autofree char *filter = filter_describe(saving->query, saving->search);
	struct row_trees *trees = NULL;
	int64_t end = table->totals.wall_time;

	if (direction != TREE_NONE)
		report.callers = trees = query_row_trees(saving->history, saving->query, direction,
							 rows, report.count);
	if (saving->format->print_heading)
		saving->format->print_heading(saving->text, saving->info);
	if (filter && saving->for_people) {
		escape_text(saving->text, filter);
		g_string_append_c(saving->text, '\n');
	}
	saving->format->print_interval(saving->text, &report);
	row_trees_free(trees);
	g_clear_pointer(&processes, process_weights_free);
	table_free(table);
	return end;
}

static int64_t print_whole_run(const struct saving *saving)
{
	const struct whole_run_ops *ops = saving->format->whole_run;
	g_autofree char *filter = filter_describe(saving->query, NULL);
	g_autofree char *shortened = NULL;
	struct query query = *saving->query;
	struct diagnostics *gaps = diagnostics_new();
	const struct stack_report report = {
		.options = &saving->options,
		.info = saving->info,
		.filter = filter,
		.search = saving->search,
		.comparison = saving->view->comparison,
		.before = saving->view->before,
		.gaps = gaps,
		.state = saving->view->fragment,
	};
	int64_t end;
	void *sum;

	query.by_application = false;
	query.children = true;
	if (saving->format->shows_losses)
		diagnostics_add(gaps, saving->history, &query, saving->info);
	sum = ops->begin(saving->format, saving->info, &query);
	end = ops->add(sum, saving->history, query.from, query.to);
	shortened = shortened_describe(ops->print(saving->text, sum, &report));
	if (shortened)
		g_message("in a saved file, %s", shortened);
	ops->free(sum);
	diagnostics_free(gaps);
	return end;
}

/* A recording can name any host, and the name must not lead out of this directory. */
static char *stem_of(const char *host, int64_t wall_time)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(wall_time / G_USEC_PER_SEC);
	g_autofree char *stamp =
		time && wall_time ? g_date_time_format(time, "%Y%m%d-%H%M%S") : NULL;
	g_autofree char *plain = g_strcanon(g_strndup(host, HOST_NAME_MAX), HOST_CHARACTERS, '_');

	return g_strdup_printf("ktop-%s-%s", plain, stamp ?: "undated");
}

/* On failure, `name` is the one that could not be made. */
static int create_file(struct partial_file *file, GString *name, const char *stem,
		       const char *ending)
{
	int fd = -1;

	g_string_printf(name, "%s%s", stem, ending);
	for (int copy = 2; copy <= COPIES_MAX; copy++) {
		*file = (struct partial_file){ AT_FDCWD, name->str };
		fd = partial_file_create(file);
		if (fd >= 0 || errno != EEXIST)
			break;
		g_string_printf(name, "%s-%d%s", stem, copy, ending);
	}
	return fd;
}

/* Closes the file. Returns 0 or an errno. */
static int fill_file(int fd, const GString *text)
{
	int cause = private_file_fill(fd, text->str, text->len);

	return close(fd) && !cause ? errno : cause;
}

static void tell_unsaved(void *unused G_GNUC_UNUSED)
{
	g_message("interrupted; the window is not saved");
}

static char *save(const GString *text, const char *stem, const char *ending, GError **error)
{
	g_autoptr(GString) name = g_string_new(NULL);
	struct partial_file file;
	int fd = create_file(&file, name, stem, ending);
	int cause = fd < 0 ? errno : fill_file(fd, text);

	if (!cause) {
		cancel_hold();
		partial_file_keep(&file);
		cancel_remove_undo(tell_unsaved, NULL);
		cancel_release();
		return g_strdup(name->str);
	}
	if (fd >= 0)
		partial_file_remove(&file);
	errno_error(error, cause, "cannot save %s: %s", name->str, g_strerror(cause));
	return NULL;
}

static bool holds_window(const struct history *history, const struct query *query)
{
	const GList *first = history_seek(history, query->from);

	return first && ((const struct slice *)first->data)->end <= query->to;
}

static char *print_and_save(enum output_format format, const struct event_info *info,
			    struct history *history, const struct query *query,
			    const struct saved_view *view, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct saving saving = {
		.format = formats[format],
		.info = info,
		.for_people = format_can(format, FORMAT_FOR_PEOPLE),
		.options = info->run->options,
		.history = history,
		.query = query,
		.search = view->search && *view->search ? view->search : NULL,
		.view = view,
		.text = text,
	};
	g_autofree char *stem = NULL;
	int64_t end;

	if (info->run->sides == SIDES_DELTA && !view->comparison) {
		format_error(error, "this format would lack what fell; save it as html");
		return NULL;
	}
	saving.options.batch = true;
	saving.options.stacks.children = query->children;
	saving.options.sort = query->sort;
	if (!info->run->settings->rows.limit_given)
		saving.options.limit = 0;

	end = saving.format->whole_run ? print_whole_run(&saving) : print_table(&saving);
	if (cancel_requested()) {
		tell_unsaved(NULL);
		errno_error(error, EINTR, "interrupted");
		return NULL;
	}
	if (!holds_window(history, query)) {
		g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
			    "nothing to save: the history does not hold this window");
		return NULL;
	}
	stem = stem_of(info->run->host, end);
	return save(text, stem, format_infos[format].ending, error);
}

char *save_to_file(enum output_format format, const struct event_info *info,
		   struct history *history, const struct query *query,
		   const struct saved_view *view, GError **error)
{
	SCOPED_PROGRESS struct progress *progress = progress_begin(0, "saving the window");
	char *name;

	cancel_add_undo(tell_unsaved, NULL);
	name = print_and_save(format, info, history, query, view, error);
	cancel_remove_undo(tell_unsaved, NULL);
	return name;
}
