/*
 * The page is the files of page/, and a profile in JSON that its script draws. Names reach the page
 * only as strings of that profile, and the script shows them only as text.
 */
#include <inttypes.h>

#include "display/formats/format.h"
#include "display/text/escape.h"
#include "display/text/figures.h"
#include "live/store/weight_unit.h"

#define EMBED(name, file)                                                                \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"display/formats/page/" file \
		"\"\n.byte 0\n.popsection");                                             \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(html_body, "body.html");
EMBED(html_style, "style.css");
EMBED(html_script, "flame.js");

static void print_string(GString *out, const char *before, const char *text)
{
	g_string_append_printf(out, "%s\"", before);
	escape_html(out, text);
	g_string_append_c(out, '"');
}

static const char *const frame_kinds[] = {
	[FRAME_NATIVE] = "user",    [FRAME_KERNEL] = "kernel",	 [FRAME_JIT] = "jit",
	[FRAME_MANAGED] = "script", [FRAME_COMMAND] = "command", [FRAME_MARK] = "mark",
	[FRAME_ROOT] = "root",
};

/* Prints each frame once, in order of first use. Returns the nodes' frames, for g_free(). */
static uint32_t *print_frames(GString *out, const struct call_tree *tree, uint32_t nodes)
{
	g_autofree uint32_t *numbers = g_new0(uint32_t, 2 * tree->locations->len); /* plus one */
	uint32_t *frames = g_new(uint32_t, nodes), count = 0;

	for (uint32_t i = CALL_ROOT; i < nodes; i++) {
		const struct location *location = call_tree_location(tree, i);
		const bool inlined = tree->nodes[i].inlined;
		uint32_t *number = &numbers[2 * location->index + inlined];

		if (!*number) {
			*number = ++count;
			print_string(out, i == CALL_ROOT ? "\"frames\":[[" : ",\n[",
				     location->symbol);
			print_string(out, ",", location->dso ?: "");
			print_string(out, ",", inlined ? "inlined" : frame_kinds[location->kind]);
			g_string_append_c(out, ']');
		}
		frames[i] = *number - 1;
	}
	g_string_append(out, "],\n");
	return frames;
}

/* A node is three numbers: how far back its parent is, its frame, and the weight ending in it. */
static void print_tree(GString *out, const struct call_tree *tree, uint32_t count,
		       bool with_cpu_time)
{
	g_autofree uint32_t *frames = print_frames(out, tree, count);

	for (uint32_t i = CALL_ROOT; i < count; i++)
		g_string_append_printf(
			out, "%s%u,%u,%" PRIu64, i == CALL_ROOT ? "\"nodes\":[" : ",",
			i - call_tree_parent(tree, i), frames[i], call_tree_self_width(tree, i));
	for (uint32_t i = CALL_ROOT; with_cpu_time && i < count; i++)
		g_string_append_printf(out, "%s%" PRIu64,
				       i == CALL_ROOT ? "],\n\"cpuTimes\":[" : ",",
				       call_tree_self(tree, i, SIDE_NOW)->cpu_time);
	g_string_append_c(out, ']');
}

static void print_baseline(GString *out, const struct comparison *comparison,
			   const struct call_tree *tree, uint32_t count)
{
	const struct diff *diff = &comparison->diff;
	g_autofree char *renames = comparison_describe_renames(comparison);
	g_autofree char *warning = comparison_describe_few_matches(comparison, "frames", NULL);
	g_autoptr(GString) summary = g_string_new(NULL);

	text_print_baseline(summary, comparison);
	g_string_append_printf(summary, "%s%s%s%s", renames ? "  " : "", renames ?: "",
			       warning ? "  " : "", warning ?: "");

	print_string(out, ",\n\"baseline\":{\"summary\":", summary->str);
	print_string(out, ",\"measure\":", comparison_measure_name(comparison));
	g_string_append_printf(out, ",\"decimals\":%u",
			       unit_decimals(comparison->sides[SIDE_NOW].info->unit));
	/* `now` and `before` turn each side's weights, or CPU times, into the measure. */
	g_string_append_printf(out, ",\"timed\":%s,\"now\":%.17g,\"before\":%.17g,\"totals\":[",
			       comparison->measure == MEASURE_CPU ||
					       comparison->measure == MEASURE_SECONDS
				       ? "true"
				       : "false",
			       diff->scales[SIDE_NOW].factor, diff->scales[SIDE_BEFORE].factor);
	for (uint32_t i = CALL_ROOT; i < count; i++) {
		const struct call_weights *total = call_tree_total(tree, i, SIDE_BEFORE);

		g_string_append_printf(out, "%s%" PRIu64, i == CALL_ROOT ? "" : ",",
				       diff->scales[SIDE_BEFORE].by_cpu_time ? total->cpu_time
									     : total->weight);
	}
	/* One digit for each node. */
	g_string_append(out, "],\n\"withinNoise\":\"");
	for (uint32_t i = CALL_ROOT; i < count; i++)
		g_string_append_c(out,
				  diff_is_noise(diff, diff_node_change(diff, tree, i)) ? '1' : '0');
	g_string_append(out, "\"}");
}

static void print_compared_tree(GString *out, const struct stack_report *report)
{
	struct call_tree *tree =
		diff_trees(&report->comparison->diff, report->stacks, report->before, false);
	uint32_t count = tree->count;

	/* The nodes that only the baseline has would have no width. */
	while (count > CALL_ROOT + 1 && !call_tree_width(tree, count - 1) &&
	       !call_tree_total(tree, count - 1, SIDE_NOW)->cpu_time)
		count--;
	print_tree(out, tree, count, report->info->cpu_time_measured);
	print_baseline(out, report->comparison, tree, count);
	call_tree_free(tree);
}

static void print_profile(GString *out, const struct stack_report *report)
{
	const struct totals *totals = &report->stacks->totals;
	const bool is_delta = report->comparison && report->comparison->diff.is_delta;
	g_autofree char *idle = omitted_describe_idle(totals);
	g_autofree char *shortened = shortened_describe(call_tree_shortened(report->stacks));
	g_autoptr(GString) summary = g_string_new(NULL);
	char cpu[G_ASCII_DTOSTR_BUF_SIZE] =
		"null"; /* the percent of a core that an amount of 1 is */

	text_print_summary(summary,
			   &(struct report){ report->options, report->info, .totals = totals });
	if (idle)
		g_string_append_printf(summary, "  %s", idle);
	if (figures_know_cpu(report->info))
		g_ascii_dtostr(cpu, sizeof(cpu), figures_cpu(report->info, totals, 1));
	print_string(out, "{\"host\":", report->info->run->host);
	print_string(out, ",\"summary\":", summary->str);
	if (shortened)
		print_string(out, ",\"shortened\":", shortened);
	print_string(out, ",\"filter\":", report->filter ?: "");
	print_string(out, ",\"search\":", report->search ?: "");
	g_string_append_printf(out, ",\"weight\":%" PRIu64 ",\"samples\":%" PRIu64 ",\"cpu\":%s,",
			       totals->weight + (is_delta ? report->before->totals.weight : 0),
			       totals->samples, cpu);
	print_string(out, "\"unit\":", figures_count_events(report->info) ? "events" : "samples");
	if (figures_estimate_cpu(report->info))
		g_string_append(out, ",\"cpuEstimated\":true");
	if (report->info->has_waits)
		print_string(out, ",\"time\":", report->info->is_sum ? "wall time" : "waiting");
	g_string_append_printf(out, ",\"fixedPeriod\":%s,\n",
			       report->info->period ? "true" : "false");
	if (report->comparison)
		print_compared_tree(out, report);
	else
		print_tree(out, report->stacks, report->stacks->count,
			   report->info->cpu_time_measured);
	g_string_append_c(out, '}');
}

/* The page's policy lets the browser run just the text that has this hash. */
static char *hash_of(const char *text)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t hash[32];
	size_t size = sizeof(hash);

	g_checksum_update(checksum, (const uint8_t *)text, -1);
	g_checksum_get_digest(checksum, hash, &size);
	return g_base64_encode(hash, size);
}

char *html_policy(void)
{
	g_autofree char *style_hash = hash_of(html_style);
	g_autofree char *script_hash = hash_of(html_script);

	return g_strdup_printf("default-src 'none'; base-uri 'none'; form-action 'none'; "
			       "style-src 'sha256-%s'; script-src 'sha256-%s'",
			       style_hash, script_hash);
}

static void html_print(GString *out, const struct stack_report *report)
{
	g_autofree char *policy = html_policy();

	g_string_append_printf(
		out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n"
		"<style>%s</style>\n%s<script id=\"profile\" type=\"application/json\">",
		policy, html_style, html_body);
	call_tree_name_jit(report->stacks);
	print_profile(out, report);
	g_string_append_printf(out, "</script>\n<script>%s</script>\n</html>\n", html_script);
}

const struct format html_format = {
	.whole_run = &stack_report_ops,
	.print_stacks = html_print,
	.shows_losses = true,
};
