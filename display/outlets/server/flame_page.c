#include "display/outlets/server/flame_page.h"

#include "config/clock.h"
#include "display/batch/format.h"
#include "display/export.h"

/* However often it is asked for, drawing takes one part in this many of the display's time. */
#define TIME_PARTS 50
#define FRESH_MIN NSEC_PER_SEC

#define NO_STACKS "Only functions are shown: start ktop with -g for their callers."

static GBytes *draw(struct session *session, uint64_t to)
{
	const struct session_info *info = session_info(session);
	struct settings settings = *info->settings;
	const struct query query = {
		.from = to - MIN(to, FLAME_PAGE_SPAN),
		.to = to,
		.filter = settings.rows.filter,
	};
	g_autofree char *filter = export_describe_filter(&query, NULL);
	g_autofree char *note = info->stacks ? NULL : g_strjoin("  ", NO_STACKS, filter, NULL);
	struct digest *digest = digest_new();
	GString *html = g_string_new(NULL);

	settings.stacks.enabled = info->stacks;
	digest_add(digest, session_history(session), &query);
	html_format.print_run(html, &(struct stack_report){ .settings = &settings,
							    .info = info,
							    .digest = digest,
							    .filter = note ?: filter });
	digest_free(digest);
	return g_string_free_to_bytes(html);
}

void flame_page_expire(struct flame_page *page, uint64_t now)
{
	if (now >= page->stale_at)
		g_clear_pointer(&page->html, g_bytes_unref);
}

void flame_page_answer(struct flame_page *page, struct request *request, struct session *session,
		       uint64_t to)
{
	g_autofree char *policy = html_policy();
	uint64_t start = clock_now();

	flame_page_expire(page, start);
	if (!page->html) {
		uint64_t cost;

		page->html = draw(session, to);
		cost = clock_now() - start;
		page->stale_at = start + MAX(cost * TIME_PARTS, FRESH_MIN);
	}
	http_reply(request, &(struct reply){ "text/html; charset=utf-8", policy, page->html });
}
