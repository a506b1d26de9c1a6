/*
 * The page is the files of page/, and a profile in JSON that its script draws. Names reach the page
 * only as strings of that profile, and the script shows them only as text.
 */
#include <inttypes.h>
#include <string.h>

#include "display/formats/format.h"
#include "display/text/escape.h"
#include "display/text/figures.h"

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
	[FRAME_NATIVE] = "user",     [FRAME_KERNEL] = "kernel", [FRAME_JIT] = "jit",
	[FRAME_COMMAND] = "command", [FRAME_MARK] = "mark",	[FRAME_ROOT] = "root",
};

/* Prints each frame once, in order of first use. Returns the nodes' frames, for g_free(). */
static uint32_t *print_frames(GString *out, const struct call_tree *tree)
{
	g_autofree uint32_t *numbers = g_new0(uint32_t, 2 * tree->locations->len); /* plus one */
	uint32_t *frames = g_new(uint32_t, tree->count), count = 0;

	for (uint32_t i = CALL_ROOT; i < tree->count; i++) {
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

/* By node of `tree`, its node in `joined`, which knows only names. For g_free(). */
static uint32_t *join(struct call_tree *joined, const struct call_tree *tree, bool with_objects)
{
	uint32_t *nodes = g_new0(uint32_t, tree->count);

	for (uint32_t i = CALL_ROOT + 1; i < tree->count; i++) {
		const struct location *location = call_tree_location(tree, i);
		const struct location key = { location->symbol,
					      .dso = with_objects ? location->dso : NULL };

		nodes[i] = call_tree_child(joined, nodes[call_tree_parent(tree, i)],
					   call_tree_intern(joined, &key), false);
	}
	return nodes;
}

/* `now` and `before` turn an amount of each side into the measure. */
static void print_baseline(GString *out, const struct stack_report *report)
{
	const struct baseline_event *baseline = report->baseline;
	const struct side now = { report->info, &report->stacks->totals };
	const struct side then = { baseline->info, &baseline->stacks->totals };
	enum measure measure = change_measure(now.info, then.info);
	g_autoptr(GString) summary = g_string_new(NULL);
	struct call_tree *joined = call_tree_new(0);
	g_autofree uint32_t *nodes = join(joined, report->stacks, !change_ignores_objects(measure));
	g_autofree uint32_t *earlier = NULL;

	call_tree_name_jit(baseline->stacks);
	earlier = join(joined, baseline->stacks, !change_ignores_objects(measure));
	for (uint32_t i = CALL_ROOT; i < baseline->stacks->count; i++) {
		const struct call_weights *self = call_tree_self(baseline->stacks, i, SIDE_NOW);

		call_tree_add_self(joined, earlier[i], SIDE_BEFORE,
				   &(struct call_weights){
					   .weight = change_amount(measure, then.info, self->weight,
								   self->cpu_time) });
	}
	call_tree_sum(joined, CALLS_BY_NAME, NULL, NULL);
	text_print_baseline(summary, now, baseline, then.totals);
	print_string(out, ",\n\"baseline\":{\"summary\":", summary->str);
	print_string(out, ",\"measure\":", change_measure_name(measure));
	g_string_append_printf(out, ",\"now\":%.17g,\"before\":%.17g,\"totals\":[",
			       change_figure(measure, now, 1), change_figure(measure, then, 1));
	for (uint32_t i = CALL_ROOT; i < report->stacks->count; i++)
		g_string_append_printf(out, "%s%" PRIu64, i == CALL_ROOT ? "" : ",",
				       call_tree_total(joined, nodes[i], SIDE_BEFORE)->weight);
	g_string_append(out, "]}");
	call_tree_free(joined);
}

/* A node is three numbers: how far back its parent is, its frame, and the weight ending in it. */
static void print_tree(GString *out, const struct call_tree *tree, bool with_cpu_time)
{
	g_autofree uint32_t *frames = print_frames(out, tree);

	for (uint32_t i = CALL_ROOT; i < tree->count; i++)
		g_string_append_printf(out, "%s%u,%u,%" PRIu64,
				       i == CALL_ROOT ? "\"nodes\":[" : ",",
				       i - call_tree_parent(tree, i), frames[i],
				       call_tree_self(tree, i, SIDE_NOW)->weight);
	for (uint32_t i = CALL_ROOT; with_cpu_time && i < tree->count; i++)
		g_string_append_printf(out, "%s%" PRIu64,
				       i == CALL_ROOT ? "],\n\"cpuTimes\":[" : ",",
				       call_tree_self(tree, i, SIDE_NOW)->cpu_time);
	g_string_append_c(out, ']');
}

static void print_profile(GString *out, const struct stack_report *report)
{
	const struct totals *totals = &report->stacks->totals;
	g_autofree char *idle = omitted_describe_idle(totals);
	g_autofree char *shortened = shortened_describe(call_tree_shortened(report->stacks));
	g_autoptr(GString) summary = g_string_new(NULL);
	char cpu[G_ASCII_DTOSTR_BUF_SIZE] =
		"null"; /* the percent of a core that an amount of 1 is */

	text_print_summary(summary,
			   &(struct report){ report->settings, report->info, .totals = totals });
	if (idle)
		g_string_append_printf(summary, "  %s", idle);
	if (shortened)
		g_string_append_printf(summary, "\n%s", shortened);
	if (figures_know_cpu(report->info))
		g_ascii_dtostr(cpu, sizeof(cpu), figures_cpu(report->info, totals, 1));
	print_string(out, "{\"host\":", report->info->run->host);
	print_string(out, ",\"summary\":", summary->str);
	print_string(out, ",\"filter\":", report->filter ?: "");
	print_string(out, ",\"search\":", report->search ?: "");
	g_string_append_printf(out, ",\"weight\":%" PRIu64 ",\"samples\":%" PRIu64 ",\"cpu\":%s,",
			       totals->weight, totals->samples, cpu);
	print_string(out, "\"unit\":", figures_count_events(report->info) ? "events" : "samples");
	if (figures_estimate_cpu(report->info))
		g_string_append(out, ",\"cpuEstimated\":true");
	if (report->info->has_waits)
		print_string(out, ",\"time\":", report->info->is_sum ? "wall time" : "waiting");
	g_string_append_printf(out, ",\"fixedPeriod\":%s,\n",
			       report->info->period ? "true" : "false");
	print_tree(out, report->stacks, report->info->cpu_time_measured);
	if (report->baseline)
		print_baseline(out, report);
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
	.print_run = html_print,
	.shows_losses = true,
};
