#include "display/screen/terminal/key_queue.h"
#include "tests/unit/support/unit.h"

static struct key_queue queue;

static int set_up(void **state G_GNUC_UNUSED)
{
	key_queue_init(&queue);
	return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
	key_queue_clear(&queue);
	return 0;
}

/* Returns whether the last key quits at once. */
static bool press(const char *keys, int64_t now)
{
	bool quits = false;

	for (; *keys; keys++)
		quits = key_queue_add(&queue, (struct input){ .key = *keys }, false, now);
	return quits;
}

static struct input take(void)
{
	struct input input = key_queue_peek(&queue, false);

	key_queue_take(&queue);
	return input;
}

TEST(q_overtakes_other_keys)
{
	assert_true(press("2[[q", 0));
	assert_true(press("Q", 0));
}

TEST(q_is_a_letter_in_the_prompt)
{
	assert_false(press("/seq", 0));
	assert_true(press("\033q", 0));
}

TEST(the_display_knows_best_whether_the_prompt_is_open)
{
	key_queue_add(&queue, (struct input){ .key = INPUT_CLICK }, true, 0);
	assert_false(press("q", 1000));
	take();
	take();
	assert_int_equal(key_queue_peek(&queue, false).key, 0);
	assert_true(press("q", 1000));
	key_queue_peek(&queue, true);
	assert_false(press("q", 1000));
}

TEST(q_lets_a_save_finish_only_if_typed_ahead)
{
	assert_false(press("P\nq", 0));
	assert_true(press("q", 1000));
}

TEST(a_drag_skips_to_its_newest_step)
{
	for (int x = 1; x <= 4; x++) {
		key_queue_add(&queue, (struct input){ INPUT_DRAG, x, 1 }, false, 0);
		if (x == 3)
			press("l", 0);
	}
	assert_int_equal(take().x, 3);
	assert_int_equal(take().key, 'l');
	assert_int_equal(take().x, 4);
}

TEST(a_key_waits_until_a_picture_answers_it)
{
	assert_int_equal(key_queue_waited(&queue, 10), -1);
	press("2", 10);
	press("3", 30);
	take();
	assert_int_equal(key_queue_waited(&queue, 100), 90);
	key_queue_answer(&queue);
	assert_int_equal(key_queue_waited(&queue, 100), 70);
}

#define ON_QUEUE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_QUEUE(q_overtakes_other_keys),
		ON_QUEUE(q_is_a_letter_in_the_prompt),
		ON_QUEUE(the_display_knows_best_whether_the_prompt_is_open),
		ON_QUEUE(q_lets_a_save_finish_only_if_typed_ahead),
		ON_QUEUE(a_drag_skips_to_its_newest_step),
		ON_QUEUE(a_key_waits_until_a_picture_answers_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
