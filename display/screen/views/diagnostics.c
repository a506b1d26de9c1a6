/* The overlay that tells what is missing from the window's samples, why, and how to fix it. */
#include "config/base/worker_pool.h"
#include "display/screen/widgets/text_page.h"
#include "display/text/diagnostic_advice.h"

#define MARGIN 1
#define CURE_MARGIN 5
#define PROBLEMS_MAX 100

/* Each costs the server a run of its package manager. */
#define LOOKUPS_MAX 8

/* In an atomic GRcBox, as a worker may still have it when the screen ends. */
struct package_lookup {
	struct job job;
	char *path;
	uint64_t device;
	uint64_t inode;
	struct file_package *_Atomic package;
};

struct diagnostics_page {
	struct text_scroll scroll;
	GPtrArray *lookups;
	struct worker_pool *worker;
};

static void lookup_clear(void *data)
{
	struct package_lookup *lookup = data;

	g_free(lookup->path);
	file_package_free(lookup->package);
}

static void lookup_release(void *lookup)
{
	g_atomic_rc_box_release_full(lookup, lookup_clear);
}

static void lookup_run(struct job *job)
{
	struct package_lookup *lookup = (struct package_lookup *)job;

	lookup->package = file_package_find(lookup->path, lookup->device, lookup->inode);
}

static void lookup_free_job(struct job *job)
{
	lookup_release(job);
}

static void diagnostics_view_init(void *state, G_GNUC_UNUSED const struct ui_state *ui)
{
	((struct diagnostics_page *)state)->lookups =
		g_ptr_array_new_with_free_func(lookup_release);
}

static void diagnostics_view_clear(void *state)
{
	struct diagnostics_page *page = state;

	if (page->worker)
		worker_pool_destroy(page->worker);
	g_ptr_array_unref(page->lookups);
}

/* NULL until the worker has found it, which the next refresh then shows. */
static const struct file_package *package_of(const struct ui_state *ui,
					     const struct diagnostic *problem)
{
	struct diagnostics_page *page = ui_view_state(ui, &diagnostics_view);
	struct package_lookup *lookup;

	if (!advice_names_package(problem) || !problem->inode || ui->settings->input)
		return NULL;
	for (size_t i = 0; i < page->lookups->len; i++) {
		lookup = page->lookups->pdata[i];
		if (lookup->device == problem->device && lookup->inode == problem->inode)
			return lookup->package;
	}
	if (page->lookups->len == LOOKUPS_MAX || !advice_matters(problem))
		return NULL;
	lookup = g_atomic_rc_box_new0(struct package_lookup);
	lookup->job = (struct job){ lookup_run, lookup_free_job };
	lookup->path = g_strdup(problem->path);
	lookup->device = problem->device;
	lookup->inode = problem->inode;
	g_ptr_array_add(page->lookups, lookup);
	if (!page->worker)
		page->worker = worker_pool_new(1);
	worker_pool_submit(page->worker, g_atomic_rc_box_acquire(&lookup->job));
	return NULL;
}

static void add_finding(const struct ui_state *ui, struct text_page *page,
			const struct diagnostic *problem)
{
	g_autofree char *finding = advice_finding(problem, ui->info);

	text_page_add(page, MARGIN, advice_matters(problem) ? STYLE_STRONG : STYLE_PLAIN, finding);
}

/* Problems that have one cure stand together, where the largest of them would. */
static void lay_out(const struct ui_state *ui, struct text_page *page)
{
	const GPtrArray *problems = ui->gaps->list;
	size_t count = MIN(problems->len, PROBLEMS_MAX);
	char *cures[PROBLEMS_MAX];

	if (ui->info->status->shortfall)
		text_page_add(page, MARGIN, STYLE_STRONG, ui->info->status->shortfall);
	for (size_t i = 0; i < count; i++)
		cures[i] = advice_cure(problems->pdata[i], ui->info,
				       package_of(ui, problems->pdata[i]));
	for (size_t i = 0; i < count; i++) {
		g_autofree char *cure = cures[i];

		if (!cure)
			continue;
		page->count += page->count > 0;
		add_finding(ui, page, problems->pdata[i]);
		for (size_t j = i + 1; j < count; j++) {
			if (g_strcmp0(cures[j], cure))
				continue;
			add_finding(ui, page, problems->pdata[j]);
			g_clear_pointer(&cures[j], g_free);
		}
		text_page_add(page, CURE_MARGIN, STYLE_PLAIN, cure);
	}
}

static void diagnostics_view_draw(struct ui_state *ui, struct area area)
{
	if (!text_page_draw(ui, area, lay_out))
		ui_explain_empty(ui, area, "Nothing is missing from this window's samples.");
}

const struct view_ops diagnostics_view = {
	.title = "What is missing",
	.state_size = sizeof(struct diagnostics_page),
	.needs_caller_diagnostics = true,
	.init = diagnostics_view_init,
	.clear = diagnostics_view_clear,
	.draw = diagnostics_view_draw,
	.move = text_page_move,
	.back = ui_close_overlay,
};
