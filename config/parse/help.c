/* Prints -h, --version, --show-config and the settings that -v shows. */
#include <stdio.h>
#include <string.h>

#include "config/parse/call_graph_option.h"

#define HELP_COLUMN 29
#define HELP_WIDTH 80

static const char introduction[] =
	"ktop shows which functions use the CPU, live.\n"
	"\n"
	"  ktop                                  the whole system\n"
	"  ktop --why                            what is slowing it\n"
	"  ktop -g -p 1234                       one process, with stacks\n"
	"  ktop --call-graph=dwarf,16384 make    a command and its children\n"
	"  ktop -g --format=folded --duration 5  stacks for a flame graph\n"
	"\n"
	"Usage: ktop [flags] [--] [command [args]]\n";

static bool is_on_by_default(const struct option_info *option)
{
	return option_is_negatable(option) && option->initial;
}

static void print_flag(const struct option_info *option)
{
	g_autoptr(GString) usage = g_string_new(NULL);

	if (option->letter)
		g_string_printf(usage, "-%c%s", option->letter, option->name ? ", " : "");
	else
		g_string_assign(usage, "    ");
	if (option->name)
		g_string_append_printf(usage, "--%s%s", is_on_by_default(option) ? "[no-]" : "",
				       option->name);
	if (option->argument)
		g_string_append_printf(usage,
				       option->traits & OPTION_VALUE_OPTIONAL ? "[=%s]" : " %s",
				       option->argument);

	printf("  %-*s %s", HELP_COLUMN, usage->str, option->help);
	if (option->argument && option->initial)
		printf(" (%s)", option->initial);
	putchar('\n');
}

/* Names the rare flags from `option` to the end of its group. */
static void print_rare_flags(const struct option_info *option)
{
	int column = 0;

	do {
		if (!option->rare)
			continue;
		if (column + (int)strlen(option->name) + strlen(" -x/--") > HELP_WIDTH) {
			putchar('\n');
			column = 0;
		}
		if (!column)
			column = printf("      also");
		if (option->letter)
			column += printf(" -%c/--%s", option->letter, option->name);
		else
			column += printf(" --%s%s", is_on_by_default(option) ? "no-" : "",
					 option->name);
	} while (++option < options_end && !option->heading);
	if (column)
		putchar('\n');
}

static void print_help(const struct settings_builder *builder)
{
	const struct option_info *group = options;
	bool whole = builder->settings.verbose;

	fputs(introduction, stdout);
	for (const struct option_info *option = options; option < options_end; option++) {
		if (option->heading)
			printf("\n%s\n", (group = option)->heading);
		if (!(option->traits & OPTION_KEY_ONLY) && (whole || !option->rare))
			print_flag(option);
		if (!whole && (option + 1 == options_end || option[1].heading))
			print_rare_flags(group);
	}
	fputs("\nSort:", stdout);
	for (int key = 0; key < SORT_PAYLOAD; key++)
		printf(" %s", sort_keys[key].name);
	puts("\nConfig: /etc/perfconfig, ~/.perfconfig, ~/.config/ktop/config; later wins.");
}

static void print_version(const struct settings_builder *builder G_GNUC_UNUSED)
{
	puts("ktop " KTOP_VERSION);
}

/* By its key if it has one, else by its flag if that was given. */
static char *name_setting(const struct option_info *option, const struct option_state *state)
{
	if (option->traits & OPTION_KEY_ONLY)
		return g_strdup(option->name);
	if (option->traits & OPTION_PREFERENCE && !option->expand)
		return g_strconcat("ktop.", option->name, NULL);
	if (state->layer != LAYER_FLAGS || option == option_find("show-config"))
		return NULL;
	return option->name ? g_strconcat("--", option->name, NULL) : g_strdup(state->place);
}

static void print_config(const struct settings_builder *builder)
{
	for (const struct option_info *option = options; option < options_end; option++) {
		const struct option_state *state = builder_option_state(builder, option);
		g_autofree char *name = name_setting(option, state);
		g_autofree char *value = builder_show(builder, option);

		if (name)
			printf("%-24s = %-16s # %s%s\n", name, value ?: "(not set)",
			       state->layer == LAYER_FLAGS && *state->place == '-' ? "flag " : "",
			       state->place);
	}
}

void settings_print_answer(const struct settings *settings)
{
	static void (*const printers[])(const struct settings_builder *builder) = {
		[ACTION_HELP] = print_help,
		[ACTION_VERSION] = print_version,
		[ACTION_SHOW_CONFIG] = print_config,
	};

	if (settings->action != ACTION_PROFILE)
		printers[settings->action]((const struct settings_builder *)settings);
}

void settings_print_callchain(const struct settings *settings)
{
	const struct stack_settings *stacks = &settings->stacks;
	g_autofree char *type = g_ascii_strup(call_graph_methods[stacks->method], -1);

	if (!stacks->enabled)
		return;
	fprintf(stderr, "callchain: type %s\n", type);
	if (stacks->method == STACKS_DWARF)
		fprintf(stderr, "callchain: stack dump size %u\n", stacks->dump_size);
}
