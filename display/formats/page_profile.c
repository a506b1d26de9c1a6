/* The frames, the nodes and the baseline. */
#include "display/formats/page_profile.h"

#include "display/text/escape.h"
#include "live/store/weight_unit.h"

void page_print_string(GString *out, const char *before, const char *text)
{
	g_string_append_c(g_string_append(out, before), '"');
	escape_html(out, text);
	g_string_append_c(out, '"');
}

/* A page can have millions, and printf would take most of its time. */
void page_print_count(GString *out, const char *before, uint64_t count)
{
	char digits[FIGURE_SIZE], *const end = digits + sizeof(digits), *first = end;

	do
		*--first = (char)('0' + count % 10);
	while (count /= 10);
	g_string_append_len(g_string_append(out, before), first, end - first);
}

void page_print_real(GString *out, const char *before, double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	g_string_append(g_string_append(out, before), g_ascii_dtostr(text, sizeof(text), value));
}

void page_print_flag(GString *out, const char *before, bool flag)
{
	g_string_append(g_string_append(out, before), flag ? "true" : "false");
}

static const char *kind_of(const struct location *location)
{
	static const char *const kinds[] = {
		[FRAME_NATIVE] = "user",    [FRAME_KERNEL] = "kernel",	 [FRAME_JIT] = "jit",
		[FRAME_MANAGED] = "script", [FRAME_COMMAND] = "command", [FRAME_MARK] = "mark",
		[FRAME_ROOT] = "root",
	};
	static const char *const languages[][2] = {
		{ "[python]", "python" }, { "[php]", "php" },	{ "[ruby]", "ruby" },
		{ "[perl]", "perl" },	  { "[java]", "java" }, { "[node]", "node" },
	};

	for (size_t i = 0; location->kind == FRAME_MANAGED && i < G_N_ELEMENTS(languages); i++)
		if (!g_strcmp0(location->dso, languages[i][0]))
			return languages[i][1];
	return kinds[location->kind];
}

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
			page_print_string(out, i == CALL_ROOT ? ",\n\"frames\":[[" : ",\n[",
					  location->symbol);
			page_print_string(out, ",", location->dso ?: "");
			page_print_string(out, inlined ? ",\"inlined\"," : ",", kind_of(location));
			g_string_append_c(out, ']');
		}
		frames[i] = *number - 1;
	}
	g_string_append_c(out, ']');
	return frames;
}

/* A node is three numbers: how far back its parent is, its frame, and the weight ending in it. */
static void print_tree(GString *out, const struct stack_report *report,
		       const struct call_tree *tree)
{
	g_autofree uint32_t *frames = print_frames(out, tree);

	for (uint32_t i = CALL_ROOT; i < tree->count; i++) {
		page_print_count(out, i == CALL_ROOT ? ",\n\"nodes\":[" : ",",
				 i - call_tree_parent(tree, i));
		page_print_count(out, ",", frames[i]);
		page_print_count(out, ",", call_tree_self_width(tree, i));
	}
	for (uint32_t i = CALL_ROOT; report->info->cpu_time_measured && i < tree->count; i++)
		page_print_count(out, i == CALL_ROOT ? "],\n\"cpuTimes\":[" : ",",
				 call_tree_self(tree, i, SIDE_NOW)->cpu_time);
	g_string_append_c(out, ']');
	page_timeline_print(out, report, tree);
}

/* What diff_is_noise() goes by. */
static void print_noise(GString *out, const struct diff *diff)
{
	static const char *const sides[] = { [SIDE_NOW] = "now", [SIDE_BEFORE] = "before" };

	page_print_count(out, ",\"noise\":{\"sigmas\":", NOISE_SIGMAS);
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		const struct diff_scale *scale = &diff->scales[side];

		page_print_string(out, ",", sides[side]);
		page_print_real(out, ":{\"perSample\":", scale->per_sample);
		page_print_real(out, ",\"whole\":", scale->whole_is_exact ? scale->whole : 0);
		g_string_append_c(out, '}');
	}
	g_string_append_c(out, '}');
}

/* The address may say -15m, which only the server can place on the timeline. */
static void print_time_before(GString *out, const struct served_range *served)
{
	if (!served || !served->before_until)
		return;
	page_print_count(out, ",\"beforeStart\":", served->before_since / G_TIME_SPAN_MILLISECOND);
	page_print_count(out, ",\"beforeEnd\":", served->before_until / G_TIME_SPAN_MILLISECOND);
}

static void print_baseline(GString *out, const struct comparison *comparison,
			   const struct call_tree *tree)
{
	const struct diff *diff = &comparison->diff;
	const bool by_cpu_time = diff->scales[SIDE_BEFORE].by_cpu_time;
	g_autofree char *renames = comparison_describe_renames(comparison);
	g_autofree char *warning = comparison_describe_few_matches(comparison, "frames", NULL);
	g_autoptr(GString) summary = g_string_new(NULL);

	text_print_baseline(summary, comparison);
	g_string_append_printf(summary, "%s%s%s%s", renames ? "  " : "", renames ?: "",
			       warning ? "  " : "", warning ?: "");

	page_print_string(out, ",\n\"baseline\":{\"summary\":", summary->str);
	page_print_string(out, ",\"measure\":", comparison_measure_name(comparison));
	page_print_count(out,
			 ",\"decimals\":", unit_decimals(comparison->sides[SIDE_NOW].info->unit));
	page_print_flag(out, ",\"timed\":",
			comparison->measure == MEASURE_CPU ||
				comparison->measure == MEASURE_SECONDS);
	/* These two turn each side's weights, or CPU times, into the measure. */
	page_print_real(out, ",\"now\":", diff->scales[SIDE_NOW].factor);
	page_print_real(out, ",\"before\":", diff->scales[SIDE_BEFORE].factor);
	page_print_real(out, ",\"seconds\":",
			(double)comparison->sides[SIDE_BEFORE].totals.span / NSEC_PER_SEC);
	print_noise(out, diff);
	for (uint32_t i = CALL_ROOT; i < tree->count; i++) {
		const struct call_weights *self = call_tree_self(tree, i, SIDE_BEFORE);

		page_print_count(out, i == CALL_ROOT ? ",\n\"self\":[" : ",",
				 by_cpu_time ? self->cpu_time : self->weight);
	}
	g_string_append(out, "]}");
}

void page_profile_print(GString *out, const struct stack_report *report)
{
	call_tree_name_jit(report->stacks);
	call_tree_narrow(report->stacks);
	page_print_string(out, "{\"host\":", report->info->run->host);
	page_context_print(out, report);
	if (report->comparison) {
		struct call_tree *tree =
			diff_trees(&report->comparison->diff, report->stacks, report->before);

		print_tree(out, report, tree);
		print_baseline(out, report->comparison, tree);
		print_time_before(out, report->served);
		call_tree_free(tree);
	} else {
		print_tree(out, report, report->stacks);
	}
	g_string_append_c(out, '}');
}
