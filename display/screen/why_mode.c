#include "display/screen/why_mode.h"

void why_mode_update(struct ui_state *ui, struct history *history)
{
	struct findings *findings;

	g_clear_pointer(&ui->why.plain, g_free);
	if (ui->view != &functions_view || ui->settings->input)
		return;
	findings = findings_query(history, ui->info - ui->info->index, &ui->query, FINDINGS_PLAIN);
	if (findings->count)
		ui->why.plain = g_strconcat(findings->list->text, ".", NULL);
	findings_free(findings);
}

bool why_mode_can_measure(const struct ui_state *ui)
{
	return !ui->settings->input && !ui->target_ended && !ui->frozen;
}

static void start_stage(struct ui_state *ui, const struct session *session)
{
	g_autoptr(GError) error = NULL;

	if (!why_stage_start(&ui->why.stage, session, &error))
		ui_notify(ui, "No stacks and waits: %s.", error->message);
	ui->must_update = true;
}

static void finish_stage(struct ui_state *ui)
{
	why_answer_free(ui->why.measured);
	ui->why.measured = why_stage_weigh(&ui->why.stage, &ui->query);
	why_stage_clear(&ui->why.stage);
	ui->must_update = true;
}

int why_mode_serve(struct ui_state *ui, const struct session *session, int timeout)
{
	struct why_mode *why = &ui->why;
	int own;

	if (ui->view != &why_view) {
		why_stage_clear(&why->stage);
	} else if (why->wanted && !why->stage.session) {
		start_stage(ui, session);
		timeout = 0;
	}
	why->wanted = false;
	if (!why->stage.session)
		return timeout;
	session_update(why->stage.session);
	own = why_stage_timeout(&why->stage);
	if (!own)
		finish_stage(ui);
	return own >= 0 && (timeout < 0 || own < timeout) ? own : timeout;
}

void why_mode_clear(struct ui_state *ui)
{
	why_stage_clear(&ui->why.stage);
	why_answer_free(ui->why.measured);
	g_free(ui->why.plain);
}
