#include "display/formats/page_state.h"

#include "display/formats/page_profile.h"
#include "display/text/escape.h"

/* A name is spelled as in the profile. */
static void add_parameter(GString *out, const char *key, const char *value)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (!value || !*value)
		return;
	escape_text(text, value);
	g_string_append_printf(out, "%s%s=", out->len ? "&" : "", key);
	g_string_append_uri_escaped(out, text->str, NULL, false);
}

static bool has_namesake(const struct call_tree *tree, uint32_t node)
{
	const uint32_t parent = call_tree_parent(tree, node);

	for (uint32_t i = parent + 1; i < tree->count; i++)
		if (i != node && call_tree_parent(tree, i) == parent &&
		    call_tree_location(tree, i)->symbol == call_tree_location(tree, node)->symbol)
			return true;
	return false;
}

/* The elements of a JSON array: the names from below the root, with objects where those matter. */
static void print_path(GString *out, const struct call_tree *tree, uint32_t node)
{
	const struct location *location = call_tree_location(tree, node);

	if (call_tree_parent(tree, node) != CALL_ROOT) {
		print_path(out, tree, call_tree_parent(tree, node));
		g_string_append_c(out, ',');
	}
	if (has_namesake(tree, node)) {
		page_print_string(out, "[", location->symbol);
		page_print_string(out, ",", location->dso ?: "");
		g_string_append_c(out, ']');
	} else {
		page_print_string(out, "", location->symbol);
	}
}

char *page_state_fragment(const struct page_state *state)
{
	GString *out = g_string_new(NULL);

	add_parameter(out, "view", state->view);
	add_parameter(out, "inverted", state->inverted ? "1" : NULL);
	if (state->zoomed != CALL_ROOT) {
		g_autoptr(GString) path = g_string_new("[");

		print_path(path, state->tree, state->zoomed);
		add_parameter(out, "zoom", g_string_append_c(path, ']')->str);
	}
	add_parameter(out, "function", state->function);
	add_parameter(out, "object", state->function ? state->object : NULL);
	add_parameter(out, "search", state->search);
	return g_string_free(out, false);
}
