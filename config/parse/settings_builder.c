#include "config/parse/settings_builder.h"

#include <string.h>

static void *find_field(const struct settings_builder *builder, const struct option_info *option)
{
	return (char *)builder + option->offset;
}

static void clear_option(struct settings_builder *builder, const struct option_info *option)
{
	struct option_state *state = &builder->states[option - options];

	if (option->value.type && option->value.type->release)
		option->value.type->release(find_field(builder, option));
	memset(find_field(builder, option), 0, option->value.size);
	g_clear_pointer(&state->place, g_free);
	g_clear_pointer(&state->text, g_free);
}

struct settings_builder *builder_new(void)
{
	struct settings_builder *builder =
		g_malloc0(sizeof(*builder) + (options_end - options) * sizeof(*builder->states));

	for (const struct option_info *option = options; option < options_end; option++)
		builder_reset(builder, option);
	return builder;
}

void builder_free(struct settings_builder *builder)
{
	for (const struct option_info *option = options; option < options_end; option++)
		clear_option(builder, option);
	g_strfreev(builder->settings.target.command);
	g_clear_pointer(&builder->settings.event.filters, g_array_unref);
	g_free(builder);
}

bool builder_set(struct settings_builder *builder, const struct option_info *option,
		 const char *text, const struct origin *origin, GError **error)
{
	struct option_state *state = &builder->states[option - options];
	bool extends = option->traits & OPTION_APPENDS && state->layer == LAYER_FLAGS &&
		       origin->layer == LAYER_FLAGS;
	const char *joint = option->value.type == &value_lines ? "\n" : ",";
	size_t added_at = extends ? strlen(state->text) + 1 : 0;
	char *whole = extends ? g_strconcat(state->text, joint, text, NULL) : g_strdup(text);

	clear_option(builder, option);
	*state = (struct option_state){ origin->layer, g_strdup(origin->place), whole,
					++builder->turns, added_at };
	if (!whole)
		return true;
	if (option->expand)
		return option->expand(builder, whole, origin, error);
	return option->value.type->parse(&option->value, whole, find_field(builder, option), error);
}

void builder_reset(struct settings_builder *builder, const struct option_info *option)
{
	static const struct origin origin = { LAYER_DEFAULT, "default" };

	if (!builder_set(builder, option, option->initial, &origin, NULL))
		g_error("the default of %s does not parse", option->name);
}

const struct option_state *builder_option_state(const struct settings_builder *builder,
						const struct option_info *option)
{
	return &builder->states[option - options];
}

char *builder_show(const struct settings_builder *builder, const struct option_info *option)
{
	const struct value_type *type = option->value.type;
	const char *text = builder_option_state(builder, option)->text;

	if (type == &value_boolean || (text && type && type->show))
		return type->show(find_field(builder, option));
	return g_strdup(text);
}

bool builder_has_flag(const struct settings_builder *builder, const char *name)
{
	return builder_option_state(builder, option_find(name))->layer == LAYER_FLAGS;
}

bool builder_is_chosen(const struct settings_builder *builder, const char *name)
{
	const struct option_info *option = option_find(name);

	if (builder_option_state(builder, option)->layer == LAYER_DEFAULT)
		return false;
	return option->value.type != &value_boolean || *(bool *)find_field(builder, option);
}
