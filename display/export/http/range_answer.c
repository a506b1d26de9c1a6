#include "display/export/http/range_answer.h"

#include "display/formats/page_profile.h"
#include "display/text/filter_description.h"
#include "live/codec/gzip.h"
#include "live/codec/pprof_builder.h"

#define UNLIKE_STACKS "Nothing is compared, since only one side has stacks."
#define UNLIKE_EVENTS "Nothing is compared, since the two ranges have different events."

static void free_sums(struct range_answer *answer)
{
	for (size_t i = 0; i < SIDE_COUNT; i++)
		range_sum_clear(&answer->sums[i]);
	g_clear_pointer(&answer->timeline, time_steps_free);
}

void range_answer_clear(struct range_answer *answer)
{
	free_sums(answer);
	g_clear_pointer(&answer->body, g_bytes_unref);
	g_clear_pointer(&answer->refusal, g_free);
}

static void refuse(struct range_answer *answer, unsigned int status, const char *reason)
{
	answer->status = status;
	answer->refusal = g_strdup(reason);
}

static bool check_sums(struct range_answer *answer)
{
	for (size_t i = 0; i < answer->sides && !answer->refusal; i++) {
		const struct range_sum *sum = &answer->sums[i];

		if (sum->failure)
			refuse(answer, sum->failure->domain == G_OPTION_ERROR ? 400 : 500,
			       sum->failure->message);
		else if (!sum->has_slices &&
			 (wall_range_is_given(sum->wanted) || sum->archive_has_all))
			refuse(answer, 404,
			       i == SIDE_NOW ? "ktop has nothing from that range"
					     : "ktop has nothing from the range to compare with");
	}
	return !answer->refusal;
}

static void compare(const struct range_answer *answer, struct stack_report *report,
		    GStrvBuilder *notes)
{
	const struct range_sum *now = &answer->sums[SIDE_NOW],
			       *earlier = &answer->sums[SIDE_BEFORE];
	const struct baseline_event before =
		answer->baseline ? *answer->baseline
				 : (struct baseline_event){ .info = earlier->info,
							    .stacks = earlier->stacks };

	if (!before.stacks)
		return;
	if (!comparison_is_possible(now->info, before.info)) {
		g_strv_builder_add(notes, UNLIKE_EVENTS);
		return;
	}
	if (now->info->status->stacks != before.info->status->stacks) {
		g_strv_builder_add(notes, UNLIKE_STACKS);
		return;
	}
	if (before.drop_inlined)
		g_strv_builder_add(notes, BASELINE_DROPS_INLINED);
	report->comparison = comparison_new(
		&(struct comparison_side){ now->info, now->stacks->totals, now->names },
		&(struct comparison_side){ before.info, before.stacks->totals, before.names },
		before.path);
	report->before = before.stacks;
}

static GBytes *print_page(const struct range_answer *answer)
{
	const struct range_sum *sum = &answer->sums[SIDE_NOW];
	const struct query query = served_query(sum->info);
	g_autofree char *filter = filter_describe(&query, NULL);
	g_autofree char *skipped =
		g_strdup_printf("Files that cannot be read are left out: %u.", sum->skipped_files);
	g_autoptr(GStrvBuilder) notes = g_strv_builder_new();
	g_auto(GStrv) sentences = NULL;
	struct report_options options = sum->info->run->options;
	struct served_range served = { .live = !sum->served->run.settings->input,
				       .since = sum->covered.since,
				       .until = sum->covered.until,
				       .before_since = answer->sums[SIDE_BEFORE].covered.since,
				       .before_until = answer->sums[SIDE_BEFORE].covered.until,
				       .timeline = answer->timeline };
	struct stack_report report = { .options = &options,
				       .info = sum->info,
				       .stacks = sum->stacks,
				       .filter = filter,
				       .gaps = sum->gaps,
				       .served = &served };
	GString *text = g_string_new(NULL);

	options.stacks.enabled = sum->info->status->stacks;
	for (size_t i = 0; i < G_N_ELEMENTS(answer->notes); i++)
		if (answer->notes[i])
			g_strv_builder_add(notes, answer->notes[i]);
	if (sum->skipped_files)
		g_strv_builder_add(notes, skipped);
	compare(answer, &report, notes);
	sentences = g_strv_builder_end(notes);
	served.notes = (const char *const *)sentences;
	(answer->form == ANSWER_PAGE ? html_format.print_stacks : page_profile_print)(text,
										      &report);
	comparison_free(report.comparison);
	return g_string_free_to_bytes(text);
}

static GBytes *print_pprof(const struct range_answer *answer)
{
	g_autoptr(GBytes) plain = pprof_builder_take(answer->sums[SIDE_NOW].builder);

	return gzip_pack(plain);
}

void range_answer_print(struct range_answer *answer)
{
	for (size_t i = 0; i < answer->sides; i++)
		range_sum_finish(&answer->sums[i]);
	if (check_sums(answer))
		answer->body =
			answer->form == ANSWER_PPROF ? print_pprof(answer) : print_page(answer);
	free_sums(answer);
}

void range_answer_send(const struct range_answer *answer, struct request *request)
{
	static const char *const types[] = {
		[ANSWER_PAGE] = "text/html; charset=utf-8",
		[ANSWER_JSON] = "application/json",
		[ANSWER_PPROF] = "application/octet-stream",
	};
	g_autofree char *policy = answer->form == ANSWER_PAGE ? html_policy(true) : NULL;

	if (answer->body)
		http_reply(request, &(struct reply){ types[answer->form], policy, answer->body });
	else
		http_refuse(request, answer->status, answer->refusal);
}
