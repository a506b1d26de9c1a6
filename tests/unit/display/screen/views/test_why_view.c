/* The view of findings, on made-up answers. */
#include "tests/unit/support/fake_screen.h"
#include "tests/unit/support/unit.h"

static void add_finding(struct findings *findings, enum finding_kind kind, const char *comm,
			double weight)
{
	findings->list = g_renew(struct finding, findings->list, findings->count + 1);
	findings->list[findings->count++] = (struct finding){
		kind,
		g_strdup_printf("%s is held up by %s", comm, finding_kind_name(kind)),
		.comm = g_ref_string_new_intern(comm),
		.weight = weight,
	};
}

static struct why_answer *new_answer(uint64_t span, uint64_t waits_span)
{
	struct why_answer answer = { g_new0(struct findings, 1), .waits_span = waits_span };

	answer.findings->span = span;
	answer.findings->has_tasks = true;
	return g_memdup2(&answer, sizeof(answer));
}

/* Does what the screen does when the view asks for stacks and waits. */
static struct findings *measure(struct fake_screen *screen)
{
	struct why_mode *why = &screen->ui->why;

	fake_screen_type(screen, "5");
	fake_screen_expect(screen, "Taking stacks and waits for 3 s.");
	assert_true(why->wanted);
	why->wanted = false;
	why->measured = new_answer(NSEC_PER_SEC, NSEC_PER_SEC);
	why->measured->to = clock_now();
	screen->ui->must_update = true;
	return why->measured->findings;
}

TEST(only_what_was_watched_whole_is_healthy)
{
	struct why_answer *answer;
	FAKE_SCREEN(screen);

	measure(&screen);
	answer = screen.ui->why.measured;
	fake_screen_draw(&screen);
	fake_screen_expect(&screen, "Healthy: nothing that was measured");
	answer->lost = 1;
	fake_screen_draw(&screen);
	fake_screen_expect(&screen, "No finding: nothing that was measured");
	answer->waits_span = 0;
	fake_screen_draw(&screen);
	fake_screen_expect(&screen, "waits were not taken");
	answer->findings->span = NSEC_PER_MSEC;
	fake_screen_draw(&screen);
	fake_screen_expect(&screen, "Cannot tell");
}

TEST(the_evidence_is_zoomed_and_the_way_back_is_not)
{
	struct findings *findings;
	FAKE_SCREEN(screen);

	findings = measure(&screen);
	for (int i = 0; i < 7; i++)
		add_finding(findings, FINDING_LOCK, "app", 1);
	add_finding(findings, FINDING_CPU, "db", 1);
	fake_screen_draw(&screen);
	fake_screen_press(&screen, INPUT_END);
	fake_screen_expect_selected(&screen, "8. db is held up by cpu");
	fake_screen_type(&screen, "\n");
	fake_screen_expect_selected(&screen, "db_1");
	assert_false(fake_screen_shows(&screen, "app_2"));

	fake_screen_type(&screen, "5");
	assert_int_equal(screen.ui->zoomed.count, 0);
	assert_false(screen.ui->why.wanted);
	fake_screen_click(&screen, "7. app");
	fake_screen_type(&screen, "\n");
	assert_true(screen.ui->waits.toggled);
	assert_string_equal(screen.ui->waits.row.values[SORT_PROCESS], "app");
}

TEST(escape_returns_from_any_evidence)
{
	struct findings *findings;
	FAKE_SCREEN(screen);

	findings = measure(&screen);
	add_finding(findings, FINDING_CPU, "db", 1);
	add_finding(findings, FINDING_FAULTS, "db", 1);
	add_finding(findings, FINDING_MEMORY, "app", 1);
	add_finding(findings, FINDING_RUNQUEUE, "app", 1);
	findings->list[1].symbol = g_ref_string_new_intern("db_1");
	fake_screen_draw(&screen);
	for (size_t i = 0; i < findings->count; i++) {
		fake_screen_type(&screen, "\n");
		assert_ptr_not_equal(screen.ui->view, &why_view);
		fake_screen_press(&screen, INPUT_ESCAPE);
		fake_screen_expect_selected(&screen, findings->list[i].text);
		assert_int_equal(screen.ui->zoomed.count, 0);
		fake_screen_press(&screen, INPUT_DOWN);
	}
}

TEST(an_old_answer_is_measured_again)
{
	FAKE_SCREEN(screen);

	add_finding(measure(&screen), FINDING_LOCK, "app", 1);
	screen.ui->why.measured->to = 0;
	fake_screen_type(&screen, "15");
	assert_true(screen.ui->why.wanted);
	assert_false(fake_screen_shows(&screen, "held up"));
}

TEST(the_part_with_waits_knows_better_except_of_memory)
{
	struct why_answer *whole = new_answer(10 * NSEC_PER_SEC, 0);
	struct why_answer *part = new_answer(3 * NSEC_PER_SEC, 3 * NSEC_PER_SEC);
	g_autofree char *range = NULL;

	add_finding(whole->findings, FINDING_CPU, "db", 3);
	add_finding(whole->findings, FINDING_KERNEL, "app", 2);
	add_finding(whole->findings, FINDING_MEMORY, "app", 0.5);
	add_finding(part->findings, FINDING_FAULTS, "app", 1);
	why_answer_merge(whole, part);

	assert_int_equal(whole->findings->count, 3);
	assert_string_equal(whole->findings->list[0].text, "db is held up by cpu");
	assert_string_equal(whole->findings->list[1].text, "app is held up by faults");
	assert_string_equal(whole->findings->list[2].text, "app is held up by memory");
	range = why_describe_range(whole);
	assert_string_equal(range, "Watched 10.0 s, 3.0 s of it with stacks and waits");
	why_answer_free(whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_what_was_watched_whole_is_healthy),
		cmocka_unit_test(the_evidence_is_zoomed_and_the_way_back_is_not),
		cmocka_unit_test(escape_returns_from_any_evidence),
		cmocka_unit_test(an_old_answer_is_measured_again),
		cmocka_unit_test(the_part_with_waits_knows_better_except_of_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
