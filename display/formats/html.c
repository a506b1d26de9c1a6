/*
 * The page is the files of page/, and a profile in JSON that its script draws. Names reach the page
 * only as strings of that profile, and the script shows them only as text.
 */
#include <inttypes.h>
#include <string.h>

#include "config/base/index_map.h"
#include "display/formats/format.h"
#include "display/text/escape.h"
#include "display/text/figures.h"
#include "display/text/stack_end_names.h"

#define EMBED(name, file)                                                                \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"display/formats/page/" file \
		"\"\n.byte 0\n.popsection");                                             \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(html_body, "body.html");
EMBED(html_style, "style.css");
EMBED(html_script, "flame.js");

#define ROOT 0

struct node {
	uint32_t parent;
	uint32_t frame;
	uint64_t ending;
	uint64_t cpu_time; /* of the stacks that end in it */
	uint64_t before;   /* the change_amount() of the baseline's stacks that pass through it */
};

/* Stacks become a tree, in which a frame is the number of its JSON text. */
struct planting {
	bool with_stacks;
	GString *frames;
	GHashTable *frame_numbers;
	GArray *nodes;
	struct index_map children;

	/* For a baseline. */
	GHashTable *steps; /* to their nodes */
	bool ignores_objects;
	bool of_baseline;
	enum measure measure;
	const struct event_info *baseline_info;
};

/* A frame by the addresses of its names, which hold still while the digest is visited. */
struct frame_key {
	const char *symbol;
	const char *dso;
	const char *kind;
};

static guint frame_hash(const void *data)
{
	const struct frame_key *key = data;

	return hash_word((uintptr_t)key->symbol + 31 * (uintptr_t)key->dso);
}

static gboolean frame_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct frame_key));
}

static void print_string(GString *out, const char *before, const char *text)
{
	g_string_append_printf(out, "%s\"", before);
	escape_html(out, text);
	g_string_append_c(out, '"');
}

static uint32_t frame_number(struct planting *planting, const struct frame_key *key)
{
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(planting->frame_numbers, key));

	if (number)
		return number;
	number = g_hash_table_size(planting->frame_numbers) + 1;
	g_hash_table_insert(planting->frame_numbers, g_memdup2(key, sizeof(*key)),
			    GUINT_TO_POINTER(number));
	print_string(planting->frames, ",\n[", key->symbol);
	print_string(planting->frames, ",", key->dso);
	print_string(planting->frames, ",", key->kind);
	g_string_append_c(planting->frames, ']');
	return number;
}

/* By text, since a digest lends some of its names only for one visit. */
static char *spell_step(const struct planting *planting, uint32_t parent, struct frame_key key)
{
	return g_strdup_printf("%u %s\n%s", parent, key.symbol,
			       planting->ignores_objects ? "" : key.dso);
}

/* What only the baseline has would have no width, so it gets no node: INDEX_NONE. */
static uint32_t follow(struct planting *planting, uint32_t parent, struct frame_key key)
{
	g_autofree char *step = spell_step(planting, parent, key);

	return GPOINTER_TO_UINT(g_hash_table_lookup(planting->steps, step)) ?: INDEX_NONE;
}

static uint32_t grow(struct planting *planting, uint32_t parent, struct frame_key key)
{
	struct node node = { parent, .frame = frame_number(planting, &key) };
	uint32_t *child = index_map_at(&planting->children, (uint64_t)parent << 32 | node.frame);

	if (*child != INDEX_NONE)
		return *child;
	*child = planting->nodes->len;
	g_array_append_val(planting->nodes, node);
	if (planting->steps)
		g_hash_table_insert(planting->steps, spell_step(planting, parent, key),
				    GUINT_TO_POINTER(*child));
	return *child;
}

static uint32_t descend(struct planting *planting, uint32_t parent, struct frame_key key,
			uint64_t weight)
{
	uint32_t node = (planting->of_baseline ? follow : grow)(planting, parent, key);

	if (planting->of_baseline && node != INDEX_NONE)
		g_array_index(planting->nodes, struct node, node).before += weight;
	return node;
}

static const char *kind_of(const struct named_frame *frame)
{
	if (frame->inlined)
		return "inlined";
	if (frame->kind == FRAME_KERNEL)
		return "kernel";
	return frame->jit ? "jit" : "user";
}

static void plant(void *context, const struct named_stack *stack)
{
	struct planting *planting = context;
	uint64_t before = planting->of_baseline
				  ? change_amount(planting->measure, planting->baseline_info,
						  stack->weight, stack->cpu_time)
				  : 0;
	uint32_t node =
		descend(planting, ROOT, (struct frame_key){ stack->comm, "", "command" }, before);
	const char *mark = stack_end_mark(stack->end);

	if (planting->with_stacks && mark)
		node = descend(planting, node, (struct frame_key){ mark, "", "mark" }, before);
	for (size_t i = 0; i < stack->depth; i++) {
		const struct named_frame *frame = &stack->frames[i];

		node = descend(planting, node,
			       (struct frame_key){ frame->symbol, frame->dso, kind_of(frame) },
			       before);
	}
	g_array_index(planting->nodes, struct node, ROOT).before += before;
	if (planting->of_baseline)
		return;
	g_array_index(planting->nodes, struct node, node).ending += stack->weight;
	g_array_index(planting->nodes, struct node, node).cpu_time += stack->cpu_time;
}

/* `now` and `before` turn an amount of each side into the measure. */
static void print_baseline(GString *out, const struct stack_report *report,
			   struct planting *planting)
{
	const struct baseline_event *baseline = report->baseline;
	const struct side now = { report->info, digest_totals(report->digest) };
	const struct side then = { baseline->info, digest_totals(baseline->digest) };
	enum measure measure = change_measure(now.info, then.info);
	g_autoptr(GString) summary = g_string_new(NULL);

	planting->of_baseline = true;
	planting->measure = measure;
	planting->baseline_info = then.info;
	digest_foreach(baseline->digest, plant, planting);
	text_print_baseline(summary, now, baseline, then.totals);
	print_string(out, ",\n\"baseline\":{\"summary\":", summary->str);
	print_string(out, ",\"measure\":", change_measure_name(measure));
	g_string_append_printf(out, ",\"now\":%.17g,\"before\":%.17g,\"totals\":[",
			       change_figure(measure, now, 1), change_figure(measure, then, 1));
	for (uint32_t i = ROOT; i < planting->nodes->len; i++)
		g_string_append_printf(out, "%s%" PRIu64, i == ROOT ? "" : ",",
				       g_array_index(planting->nodes, struct node, i).before);
	g_string_append(out, "]}");
}

/* A node is three numbers: how far back its parent is, its frame, and the weight ending in it. */
static void print_tree(GString *out, const struct stack_report *report)
{
	g_autoptr(GHashTable) numbers =
		g_hash_table_new_full(frame_hash, frame_equal, g_free, NULL);
	g_autoptr(GArray) nodes = g_array_new(false, true, sizeof(struct node));
	g_autoptr(GHashTable) steps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct planting planting = { report->settings->stacks.enabled, out, numbers,
				     .nodes = nodes };

	if (report->baseline) {
		planting.steps = steps;
		planting.ignores_objects = change_ignores_objects(
			change_measure(report->info, report->baseline->info));
	}
	g_array_set_size(nodes, ROOT + 1);
	g_string_append(out, "\"frames\":[[\"all\",\"\",\"root\"]");
	digest_foreach(report->digest, plant, &planting);

	g_string_append(out, "],\n\"nodes\":[");
	for (uint32_t i = ROOT; i < nodes->len; i++) {
		const struct node *node = &g_array_index(nodes, struct node, i);

		g_string_append_printf(out, "%s%u,%u,%" PRIu64, i == ROOT ? "" : ",",
				       i - node->parent, node->frame, node->ending);
	}
	if (report->info->cpu_time_measured)
		g_string_append(out, "],\n\"cpuTimes\":[0");
	for (uint32_t i = ROOT + 1; report->info->cpu_time_measured && i < nodes->len; i++)
		g_string_append_printf(out, ",%" PRIu64,
				       g_array_index(nodes, struct node, i).cpu_time);
	g_string_append_c(out, ']');
	if (report->baseline)
		print_baseline(out, report, &planting);
	index_map_clear(&planting.children);
}

static void print_profile(GString *out, const struct stack_report *report)
{
	const struct totals *totals = digest_totals(report->digest);
	g_autofree char *idle = omitted_describe_idle(totals);
	g_autoptr(GString) summary = g_string_new(NULL);
	char cpu[G_ASCII_DTOSTR_BUF_SIZE] =
		"null"; /* the percent of a core that an amount of 1 is */

	text_print_summary(summary,
			   &(struct report){ report->settings, report->info, .totals = totals });
	if (idle)
		g_string_append_printf(summary, "  %s", idle);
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
	print_tree(out, report);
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
	print_profile(out, report);
	g_string_append_printf(out, "</script>\n<script>%s</script>\n</html>\n", html_script);
}

const struct format html_format = {
	.print_run = html_print,
	.shows_losses = true,
};
