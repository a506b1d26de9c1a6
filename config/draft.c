#include "config/draft.h"

#include <string.h>

static void *find_field(const struct draft *draft, const struct option_info *option)
{
	return (char *)draft + option->offset;
}

static void clear_option(struct draft *draft, const struct option_info *option)
{
	struct draft_note *note = &draft->notes[option - options];

	if (option->value.type && option->value.type->release)
		option->value.type->release(find_field(draft, option));
	memset(find_field(draft, option), 0, option->value.size);
	g_clear_pointer(&note->place, g_free);
	g_clear_pointer(&note->text, g_free);
}

struct draft *draft_new(void)
{
	struct draft *draft =
		g_malloc0(sizeof(*draft) + (options_end - options) * sizeof(*draft->notes));

	for (const struct option_info *option = options; option < options_end; option++)
		draft_reset(draft, option);
	return draft;
}

void draft_free(struct draft *draft)
{
	for (const struct option_info *option = options; option < options_end; option++)
		clear_option(draft, option);
	g_strfreev(draft->settings.target.command);
	g_clear_pointer(&draft->settings.event.filters, g_array_unref);
	g_free(draft);
}

bool draft_set(struct draft *draft, const struct option_info *option, const char *text,
	       const struct origin *origin, GError **error)
{
	struct draft_note *note = &draft->notes[option - options];
	bool extends = option->traits & OPTION_ADDS_UP && note->layer == LAYER_FLAGS &&
		       origin->layer == LAYER_FLAGS;
	const char *joint = option->value.type == &value_lines ? "\n" : ",";
	size_t added_at = extends ? strlen(note->text) + 1 : 0;
	char *whole = extends ? g_strconcat(note->text, joint, text, NULL) : g_strdup(text);

	clear_option(draft, option);
	*note = (struct draft_note){ origin->layer, g_strdup(origin->place), whole, ++draft->turns,
				     added_at };
	if (!whole)
		return true;
	if (option->expand)
		return option->expand(draft, whole, origin, error);
	return option->value.type->parse(&option->value, whole, find_field(draft, option), error);
}

void draft_reset(struct draft *draft, const struct option_info *option)
{
	static const struct origin origin = { LAYER_DEFAULT, "default" };

	if (!draft_set(draft, option, option->initial, &origin, NULL))
		g_error("the default of %s does not parse", option->name);
}

const struct draft_note *draft_note(const struct draft *draft, const struct option_info *option)
{
	return &draft->notes[option - options];
}

char *draft_show(const struct draft *draft, const struct option_info *option)
{
	const struct value_type *type = option->value.type;
	const char *text = draft_note(draft, option)->text;

	if (type == &value_boolean || (text && type && type->show))
		return type->show(find_field(draft, option));
	return g_strdup(text);
}

bool draft_has_flag(const struct draft *draft, const char *name)
{
	return draft_note(draft, option_find(name))->layer == LAYER_FLAGS;
}

bool draft_is_chosen(const struct draft *draft, const char *name)
{
	const struct option_info *option = option_find(name);

	if (draft_note(draft, option)->layer == LAYER_DEFAULT)
		return false;
	return option->value.type != &value_boolean || *(bool *)find_field(draft, option);
}
