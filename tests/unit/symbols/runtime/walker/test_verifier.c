/* The running kernel accepts each walker. G_MESSAGES_DEBUG=all shows what its verifier said. */
#include "config/base/capability.h"
#include "mmap_ring/bpf/sample_program.h"
#include "symbols/runtime/walker/object.h"
#include "tests/unit/support/unit.h"

static void load(struct sample_program *program, enum walker_language language)
{
	const char *name = walker_program_name(language);
	GError *error = NULL;

	if (name && !sample_program_load_handler(program, language, name, &error))
		fail_msg("%s %s", name, error->message);
}

TEST(test_every_walker_loads)
{
	struct sample_program *program;
	GError *error = NULL;
	GBytes *object;

	if (!has_capability(CAP_SYS_ADMIN))
		skip();
	object = walker_object();
	program = sample_program_load(object, &error);
	if (!program)
		fail_msg("%s", error->message);
	for (int language = 0; language < WALKER_LANGUAGES; language++)
		load(program, language);
	sample_program_free(program);
	g_bytes_unref(object);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(test_every_walker_loads) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
