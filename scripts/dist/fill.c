#include "scripts/dist/fill.h"

#include <stdio.h>
#include <stdlib.h>

static void add_version(GString *out)
{
	g_string_append(out, KTOP_VERSION);
}

static const struct {
	const char *mark;
	void (*add)(GString *out);
} marks[] = {
	{ "@VERSION@", add_version },
	{ "@FLAGS@", man_add_flags },
	{ "@SORT_KEYS@", man_add_sort_keys },
	{ "@SCREEN_KEYS@", man_add_screen_keys },
	{ "@PREFERENCES@", man_add_preferences },
	{ "@CONFIG_KEYS@", man_add_config_keys },
	{ "@BASH_FLAGS@", completion_add_bash },
	{ "@ZSH_FLAGS@", completion_add_zsh },
};

char **fill_spellings(const struct option_info *option)
{
	GPtrArray *spellings = g_ptr_array_new();

	if (option->letter)
		g_ptr_array_add(spellings, g_strdup_printf("-%c", option->letter));
	if (option->name)
		g_ptr_array_add(spellings, g_strconcat("--", option->name, NULL));
	if (option->alias)
		g_ptr_array_add(spellings, g_strconcat("--", option->alias, NULL));
	if (option_is_negatable(option))
		g_ptr_array_add(spellings, g_strconcat("--no-", option->name, NULL));
	g_ptr_array_add(spellings, NULL);
	return (char **)g_ptr_array_free(spellings, false);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) page = NULL;
	g_autofree char *template = NULL;

	if (argc != 2 || !g_file_get_contents(argv[1], &template, NULL, &error)) {
		fprintf(stderr, "%s\n", error ? error->message : "usage: fill TEMPLATE");
		return EXIT_FAILURE;
	}
	page = g_string_new(template);
	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
		g_autoptr(GString) text = g_string_new(NULL);

		marks[i].add(text);
		g_string_replace(page, marks[i].mark, g_strchomp(text->str), 0);
	}
	return fputs(page->str, stdout) < 0 || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
