/* The overlay that tells what is missing from the window's samples, why, and how to fix it. */
#include "display/screen/widgets/text_page.h"
#include "display/text/diagnostic_advice.h"

#define MARGIN 1
#define CURE_MARGIN 5
#define PROBLEMS_MAX 100

static void lay_out(const struct ui_state *ui, struct text_page *page)
{
	const GPtrArray *gaps = ui->gaps->list;

	if (ui->info->status->shortfall)
		text_page_add(page, MARGIN, STYLE_STRONG, ui->info->status->shortfall);
	for (size_t i = 0; i < MIN(gaps->len, PROBLEMS_MAX); i++) {
		const struct diagnostic *problem = gaps->pdata[i];
		g_autofree char *finding = advice_finding(problem, ui->info);
		g_autofree char *cure = advice_cure(problem, ui->info);

		page->count += page->count > 0;
		text_page_add(page, MARGIN, advice_matters(problem) ? STYLE_STRONG : STYLE_PLAIN,
			      finding);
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
	.state_size = sizeof(struct text_scroll),
	.needs_caller_diagnostics = true,
	.draw = diagnostics_view_draw,
	.move = text_page_move,
	.back = ui_close_overlay,
};
