#include "display/screen/annotate/annotate.h"

#include "display/screen/annotate/picture.h"

/* Each keeps its code in memory. Past this, the first are forgotten. */
#define VISITS_MAX 32

struct annotate {
	struct listing_looks looks;
	GPtrArray *visits; /* each was reached from the one before it */
	const struct view *behind;
	char *search_behind;
	char *wanted; /* the search as it was last acted on, case-folded */
};

struct annotate *annotate_new(const struct settings *settings)
{
	struct annotate annotate = { .looks = listing_looks_of(settings),
				     .visits = g_ptr_array_new_with_free_func(visit_free),
				     .wanted = g_strdup("") };

	return g_memdup2(&annotate, sizeof(annotate));
}

void annotate_free(struct annotate *annotate)
{
	g_ptr_array_unref(annotate->visits);
	g_free(annotate->search_behind);
	g_free(annotate->wanted);
	g_free(annotate);
}

static struct visit *current(const struct scene *scene)
{
	const GPtrArray *visits = scene->annotate->visits;

	return visits->pdata[visits->len - 1];
}

void annotate_open(struct scene *scene, const struct row *row)
{
	struct annotate *annotate = scene->annotate;
	struct annotation *annotation =
		annotation_new(row->values[SORT_DSO], row->values[SORT_SYMBOL]);

	g_ptr_array_set_size(annotate->visits, 0);
	g_ptr_array_add(annotate->visits, visit_new(annotation, 0));
	if (scene->view != &annotate_view) {
		annotate->behind = scene->view;
		g_free(annotate->search_behind);
		annotate->search_behind = g_strdup(scene->search->str);
	}
	scene_show(scene, &annotate_view);
	g_string_truncate(scene->search, 0);
}

static void annotate_ask(struct scene *scene, struct history *history)
{
	struct visit *visit = current(scene);
	struct listing_looks *looks = &scene->annotate->looks;

	looks->totals = figures_have_children(scene->settings);
	annotation_reset(visit->annotation);
	annotation_count(visit->annotation, history, &scene->query);
	annotation_finish_counts(visit->annotation);
	visit_refresh(visit, looks);
}

static void find_match(struct scene *scene, int skip)
{
	const struct annotate *annotate = scene->annotate;

	if (annotate->wanted[0] &&
	    !visit_search(current(scene), &annotate->looks, annotate->wanted, skip))
		scene_notify(scene, "No line has \"%s\".", scene->search->str);
}

static void follow_search(struct scene *scene)
{
	struct annotate *annotate = scene->annotate;
	g_autofree char *before = annotate->wanted;

	annotate->wanted = g_utf8_casefold(scene->search->str, -1);
	if (strcmp(before, annotate->wanted) != 0)
		find_match(scene, 0);
}

static void annotate_draw(struct scene *scene, struct area area)
{
	const struct annotate *annotate = scene->annotate;
	struct visit *visit = current(scene);

	visit_refresh(visit, &annotate->looks);
	follow_search(scene);
	picture_draw(scene, area, visit, &annotate->looks, annotate->wanted);
}

static void annotate_move(struct scene *scene, enum motion motion)
{
	struct visit *visit = current(scene);

	caret_move(&visit->cursor, motion, visit->lines->len);
	visit_stay(visit);
}

static bool annotate_point(struct scene *scene, int x G_GNUC_UNUSED, int y)
{
	struct visit *visit = current(scene);
	bool hit = caret_point(&visit->cursor, y, visit->lines->len);

	if (hit)
		visit_stay(visit);
	return hit;
}

static void enter(struct scene *scene, struct annotation *annotation, uint64_t address)
{
	GPtrArray *visits = scene->annotate->visits;
	const struct code_part *first = address ? annotation->parts->pdata[0] : NULL;
	struct visit *visit =
		visit_new(annotation, first && address != first->range.address ? address : 0);

	if (visits->len == VISITS_MAX)
		g_ptr_array_remove_index(visits, 0);
	g_ptr_array_add(visits, visit);
	scene->must_ask = true;
}

static void annotate_follow(struct scene *scene)
{
	struct visit *visit = current(scene);
	const struct listing_line *line = visit_line(visit);
	const struct annotated_insn *insn = line ? listing_step(line) : NULL;
	struct annotation *next;
	uint64_t address;

	if (!insn || (insn->instruction.flow != FLOW_CALL && insn->instruction.flow != FLOW_JUMP)) {
		scene_notify(scene, "Only a jump or a call can be followed.");
		return;
	}
	if (visit_follow_jump(visit))
		return;
	next = annotation_follow(visit->annotation, line->part, insn, &address);
	if (next)
		enter(scene, next, address);
	else
		scene_notify(scene, "Where this leads is not known.");
}

static void annotate_back(struct scene *scene)
{
	struct annotate *annotate = scene->annotate;

	if (scene->search->len) {
		g_string_truncate(scene->search, 0);
		return;
	}
	if (visit_come_back(current(scene)))
		return;
	if (annotate->visits->len > 1) {
		g_ptr_array_set_size(annotate->visits, annotate->visits->len - 1);
		scene->must_ask = true;
		return;
	}
	scene_show(scene, annotate->behind);
	g_string_assign(scene->search, annotate->search_behind);
}

static bool annotate_selected(const struct scene *scene, struct row *row)
{
	const struct visit *visit = current(scene);
	const struct listing_line *line = visit_line(visit);

	*row = (struct row){};
	row->values[SORT_SYMBOL] = visit->annotation->symbol;
	row->values[SORT_DSO] = line ? line->part->dso : visit->annotation->dso;
	if (line && line->part->range.module->kind == MODULE_KERNEL)
		row->kind = CODE_KERNEL;
	return true;
}

/* As in perf: shares, then periods, then samples. */
static void cycle_figures(struct listing_looks *looks)
{
	struct annotate_settings *settings = &looks->settings;
	bool was_period = looks->hide_share && settings->show_period;

	settings->show_period = !looks->hide_share;
	settings->show_samples = was_period;
	looks->hide_share = settings->show_period || settings->show_samples;
}

static void change_looks(struct listing_looks *looks, enum annotate_action action)
{
	struct annotate_settings *settings = &looks->settings;
	bool *const switches[] = {
		[ANNOTATE_SOURCE] = &settings->hide_source,
		[ANNOTATE_LINE_NUMBERS] = &settings->show_line_numbers,
		[ANNOTATE_PATHS] = &looks->whole_paths,
		[ANNOTATE_OFFSETS] = &settings->use_offset,
		[ANNOTATE_ARROWS] = &settings->jump_arrows,
		[ANNOTATE_JUMP_COUNTS] = &settings->show_jumps,
		[ANNOTATE_BYTES] = &settings->raw_bytes,
		[ANNOTATE_SHARE_BASE] = &looks->of_all,
	};

	if (action == ANNOTATE_OFFSET_LEVEL)
		settings->offset_level = settings->offset_level % 3 + 1;
	else if (action == ANNOTATE_SYNTAX)
		settings->syntax = settings->syntax == SYNTAX_ATT ? SYNTAX_INTEL : SYNTAX_ATT;
	else if (action == ANNOTATE_FIGURES)
		cycle_figures(looks);
	else
		*switches[action] = !*switches[action];
}

static void go_hot(struct scene *scene, int direction)
{
	if (!visit_go_hot(current(scene), &scene->annotate->looks, direction))
		scene_notify(scene, "No instruction has a sample in this window.");
}

void annotate_act(struct scene *scene, int action)
{
	struct annotate *annotate = scene->annotate;

	/* Keys can come faster than the screen is drawn. */
	follow_search(scene);
	if (action == ANNOTATE_HOTTEST)
		go_hot(scene, 0);
	else if (action == ANNOTATE_COOLER || action == ANNOTATE_HOTTER)
		go_hot(scene, action == ANNOTATE_COOLER ? 1 : -1);
	else if (action == ANNOTATE_FOLLOW)
		annotate_follow(scene);
	else if (action == ANNOTATE_BACK)
		annotate_back(scene);
	else if (action == ANNOTATE_NEXT_MATCH)
		find_match(scene, 1);
	else
		change_looks(&annotate->looks, action);
	for (size_t i = 0; action == ANNOTATE_SOURCE && i < annotate->visits->len; i++)
		visit_lay_out(annotate->visits->pdata[i], &annotate->looks);
}

const struct view annotate_view = {
	.title = "Annotation",
	.open_hint = "follow",
	.marks_matches = true,
	.search = follow_search,
	.ask = annotate_ask,
	.draw = annotate_draw,
	.move = annotate_move,
	.open = annotate_follow,
	.back = annotate_back,
	.point = annotate_point,
	.selected = annotate_selected,
};
