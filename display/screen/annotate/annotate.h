/* The annotation of one function: its instructions, with their shares. Display thread. */
#pragma once

#include "display/screen/scene.h"

enum annotate_action {
	ANNOTATE_HOTTEST,
	ANNOTATE_COOLER,
	ANNOTATE_HOTTER,
	ANNOTATE_FOLLOW,
	ANNOTATE_BACK,
	ANNOTATE_NEXT_MATCH,
	ANNOTATE_SOURCE,
	ANNOTATE_LINE_NUMBERS,
	ANNOTATE_PATHS,
	ANNOTATE_OFFSETS,
	ANNOTATE_OFFSET_LEVEL,
	ANNOTATE_ARROWS,
	ANNOTATE_JUMP_COUNTS,
	ANNOTATE_BYTES,
	ANNOTATE_SYNTAX,
	ANNOTATE_FIGURES,
	ANNOTATE_SHARE_BASE,
};

#define ANNOTATE_DOES(action) annotate_act, .argument = ANNOTATE_##action, .view = &annotate_view

/* Its rows in the table of keys. They win over the keys that work everywhere. */
/* clang-format off */
#define ANNOTATE_BINDINGS \
	{ { 'H' }, "H", "Go to the hottest instruction", ANNOTATE_DOES(HOTTEST), .hint = "hottest" }, \
	{ { INPUT_TAB }, "Tab", "Go to the next hottest", ANNOTATE_DOES(COOLER), .hint = "next" }, \
	{ { INPUT_BACK_TAB }, "Shift-Tab", "Go to the previous one", ANNOTATE_DOES(HOTTER) }, \
	{ { INPUT_RIGHT }, "Right", "Follow a jump or a call, as Enter does", ANNOTATE_DOES(FOLLOW) }, \
	{ { INPUT_LEFT }, "Left", "Come back, as Esc does", ANNOTATE_DOES(BACK) }, \
	{ { 'n' }, "n", "Go to the next match of the search", ANNOTATE_DOES(NEXT_MATCH) }, \
	{ { 's' }, "s", "Show or hide the source", ANNOTATE_DOES(SOURCE), .hint = "source" }, \
	{ { 'k' }, "k", "Show or hide line numbers", ANNOTATE_DOES(LINE_NUMBERS) }, \
	{ { 'L' }, "L", "Show or hide each source line's path", ANNOTATE_DOES(PATHS) }, \
	{ { 'o' }, "o", "Show offsets or addresses", ANNOTATE_DOES(OFFSETS) }, \
	{ { 'O' }, "O", "Show the offsets of jump targets, of calls too, or all", ANNOTATE_DOES(OFFSET_LEVEL) }, \
	{ { 'j' }, "j", "Show or hide the arrows of jumps", ANNOTATE_DOES(ARROWS) }, \
	{ { 'J' }, "J", "Show or hide how many jumps lead to each target", ANNOTATE_DOES(JUMP_COUNTS) }, \
	{ { 'x' }, "x", "Show or hide each instruction's bytes", ANNOTATE_DOES(BYTES) }, \
	{ { 'M' }, "M", "Use AT&T or Intel syntax", ANNOTATE_DOES(SYNTAX) }, \
	{ { 't' }, "t", "Show shares, periods or samples", ANNOTATE_DOES(FIGURES) }, \
	{ { 'p' }, "p", "Show shares of the function or of all samples", ANNOTATE_DOES(SHARE_BASE) },
/* clang-format on */

struct annotate *annotate_new(const struct settings *settings);
void annotate_free(struct annotate *annotate);

/* The row names a symbol, and perhaps more; its names are only lent. */
void annotate_open(struct scene *scene, const struct row *row);
void annotate_act(struct scene *scene, int action);
