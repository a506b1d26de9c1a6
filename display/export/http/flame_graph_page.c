#include "display/export/http/flame_graph_page.h"

#include "config/base/clock.h"
#include "display/export/exporter.h"
#include "display/formats/format.h"
#include "display/text/filter_description.h"

/* However often the page is requested, building it takes at most 1/TIME_PARTS of the time. */
#define TIME_PARTS 50
#define FRESH_MIN NSEC_PER_SEC
#define STEP_TIME (10 * NSEC_PER_MSEC)

#define NO_STACKS "Only functions are shown: start ktop with -g for their callers."

struct flame_page {
	struct session *session;
	GPtrArray *waiting;

	void *sum; /* while the page is being built */
	uint64_t reached;
	uint64_t to;
	uint64_t cost;

	GBytes *html; /* cached until stale_at */
	uint64_t stale_at;
};

struct flame_page *flame_page_new(struct session *session)
{
	struct flame_page *page = g_new0(struct flame_page, 1);

	page->session = session;
	page->waiting = g_ptr_array_new();
	return page;
}

void flame_page_free(struct flame_page *page)
{
	for (size_t i = 0; i < page->waiting->len; i++)
		http_refuse(page->waiting->pdata[i], 503, "the run has ended");
	g_ptr_array_unref(page->waiting);
	if (page->sum)
		html_format.whole_run->free(page->sum);
	g_bytes_unref(page->html);
	g_free(page);
}

static void answer(const struct flame_page *page, struct request *request)
{
	g_autofree char *policy = html_policy(false);

	http_reply(request, &(struct reply){ "text/html; charset=utf-8", policy, page->html });
}

static struct query query_of(const struct flame_page *page)
{
	const struct run_info *run = session_run(page->session);

	return (struct query){
		.filter = run->settings->rows.filter,
		.sort = { { sort_order_command_key(&run->options.sort) }, .count = 1 },
	};
}

void flame_page_ask(struct flame_page *page, struct request *request, uint64_t to)
{
	const struct query query = query_of(page);

	if (page->html) {
		answer(page, request);
		return;
	}
	g_ptr_array_add(page->waiting, request);
	if (page->sum)
		return;
	page->sum =
		html_format.whole_run->begin(&html_format, session_events(page->session), &query);
	page->reached = to - MIN(to, FLAME_PAGE_SPAN);
	page->to = to;
	page->cost = 0;
}

/* Building goes on, or clients that disconnect could make it restart again and again. */
void flame_page_abandon(struct flame_page *page, struct request *request)
{
	g_ptr_array_remove_fast(page->waiting, request);
}

/* Returns whether the tree is complete. */
static bool sum_up(struct flame_page *page, uint64_t deadline)
{
	struct interval slice;

	while (session_next_slice(page->session, page->reached, &slice) && slice.to <= page->to) {

		if (clock_now() >= deadline)
			return false;
		html_format.whole_run->add(page->sum, session_history(page->session), page->reached,
					   slice.to);
		page->reached = slice.to;
	}
	return true;
}

static GBytes *print(const struct flame_page *page)
{
	const struct event_info *info = session_events(page->session);
	const struct query query = query_of(page);
	struct report_options options = info->run->options;
	g_autofree char *filter = filter_describe(&query, NULL);
	g_autofree char *note =
		info->status->stacks ? NULL : g_strjoin("  ", NO_STACKS, filter, NULL);
	GString *html = g_string_new(NULL);

	options.stacks.enabled = info->status->stacks;
	html_format.whole_run->print(
		html, page->sum,
		&(struct stack_report){ &options, info, .filter = note ?: filter });
	return g_string_free_to_bytes(html);
}

int64_t flame_page_advance(struct flame_page *page)
{
	uint64_t start = clock_now();

	if (start >= page->stale_at)
		g_clear_pointer(&page->html, g_bytes_unref);
	if (!page->sum)
		return page->html ? (int64_t)(page->stale_at / NSEC_PER_MSEC) + 1 : EXPORTER_NEVER;
	if (sum_up(page, start + STEP_TIME)) {
		page->html = print(page);
		html_format.whole_run->free(g_steal_pointer(&page->sum));
	}
	page->cost += clock_now() - start;
	page->stale_at = start + MAX(page->cost * TIME_PARTS, FRESH_MIN);
	while (page->html && page->waiting->len)
		answer(page, g_ptr_array_steal_index_fast(page->waiting, 0));
	return 0;
}
