#include "display/screen/terminal/palette.h"

#define OWN (-1) /* the terminal's own colour */
#define BASIC_COLORS 8
#define RICH_COLORS 256
#define RICH_BLACK 16
#define RICH_WHITE 231

struct look {
	attr_t attributes;
	short foreground;
	short background;
};

/*
 * Text stands on the terminal's own background. Of 256 colours it gets those of middle brightness,
 * which have a contrast of about 4 to 1 with both black and white.
 */
static const struct text_look {
	enum style style;
	attr_t colorless;
	attr_t colored;
	short basic;
	short rich;
} text_looks[] = {
	{ STYLE_PLAIN, A_NORMAL, A_NORMAL, OWN, OWN },
	{ STYLE_FAINT, A_DIM, A_DIM, OWN, OWN },
	{ STYLE_STRONG, A_BOLD, A_BOLD, OWN, OWN },
	{ STYLE_TITLE, A_UNDERLINE, A_UNDERLINE, OWN, OWN },
	{ STYLE_SORTED, A_UNDERLINE | A_BOLD, A_UNDERLINE | A_BOLD, OWN, OWN },
	{ STYLE_SELECTED, A_REVERSE, A_REVERSE, OWN, OWN },
	{ STYLE_HOT, A_BOLD, A_BOLD, COLOR_RED, 196 },
	{ STYLE_WARM, A_NORMAL, A_NORMAL, COLOR_GREEN, 64 },
	{ STYLE_KERNEL, A_NORMAL, A_NORMAL, COLOR_CYAN, 31 },
	{ STYLE_WARNING, A_BOLD, A_NORMAL, COLOR_MAGENTA, 166 },
	{ STYLE_WINDOW, A_BOLD | A_UNDERLINE, A_BOLD, COLOR_GREEN, 64 },
	{ STYLE_FALLEN, A_BOLD, A_BOLD, COLOR_BLUE, 63 },
	{ STYLE_JUMP, A_BOLD, A_NORMAL, COLOR_CYAN, 31 },
	{ STYLE_ADDRESS, A_DIM, A_NORMAL, COLOR_MAGENTA, 133 },
};

/*
 * A flame graph frame sets both foreground and background. Without colours it is drawn as a bar at
 * its left and an underline, which leaves reverse video for what must stand out.
 */
static const struct frame_look {
	enum style style;
	attr_t colorless;
	struct look basic;
	short text;
	short fills[FLAME_SHADES]; /* for the style and those that follow it */
} frame_looks[] = {
	/* clang-format off */
	{ STYLE_FLAME_USER, A_UNDERLINE,
	  { A_NORMAL, COLOR_BLACK, COLOR_YELLOW }, RICH_BLACK, { 215, 221, 209, 214 } },
	{ STYLE_FLAME_KERNEL, A_UNDERLINE | A_DIM,
	  { A_NORMAL, COLOR_BLACK, COLOR_CYAN }, RICH_BLACK, { 117, 74, 116, 110 } },
	{ STYLE_FLAME_JIT, A_UNDERLINE | A_BOLD,
	  { A_NORMAL, COLOR_BLACK, COLOR_GREEN }, RICH_BLACK, { 114, 150, 77, 113 } },
	{ STYLE_FLAME_INLINED, A_UNDERLINE | A_ITALIC,
	  { A_NORMAL, COLOR_WHITE, COLOR_BLUE }, RICH_BLACK, { 183, 147, 182, 141 } },
	{ STYLE_FLAME_NEUTRAL, A_UNDERLINE,
	  { A_NORMAL, COLOR_BLACK, COLOR_WHITE }, RICH_BLACK, { 251 } },
	{ STYLE_FLAME_RISEN, A_UNDERLINE | A_BOLD,
	  { A_NORMAL, COLOR_WHITE, COLOR_RED }, RICH_BLACK, { 217 } },
	{ STYLE_FLAME_RISEN_MUCH, A_REVERSE,
	  { A_BOLD, COLOR_WHITE, COLOR_RED }, RICH_BLACK, { 203 } },
	{ STYLE_FLAME_FALLEN, A_UNDERLINE | A_DIM,
	  { A_NORMAL, COLOR_WHITE, COLOR_BLUE }, RICH_BLACK, { 153 } },
	{ STYLE_FLAME_FALLEN_MUCH, A_UNDERLINE | A_DIM | A_ITALIC,
	  { A_BOLD, COLOR_WHITE, COLOR_BLUE }, RICH_BLACK, { 69 } },
	{ STYLE_FLAME_MATCH, A_REVERSE,
	  { A_BOLD, COLOR_WHITE, COLOR_MAGENTA }, RICH_WHITE, { 163 } },
	{ STYLE_FLAME_CHOSEN, A_REVERSE | A_BOLD | A_UNDERLINE,
	  { A_BOLD | A_UNDERLINE, OWN, OWN }, RICH_WHITE, { 239 } },
	/* clang-format on */
};

static const struct {
	enum color_role role;
	enum style style;
} roles[] = {
	{ COLOR_ROLE_TOP, STYLE_HOT },		 { COLOR_ROLE_MEDIUM, STYLE_WARM },
	{ COLOR_ROLE_SELECTED, STYLE_SELECTED }, { COLOR_ROLE_JUMP_ARROWS, STYLE_JUMP },
	{ COLOR_ROLE_ADDRESS, STYLE_ADDRESS },	 { COLOR_ROLE_ROOT, STYLE_TITLE },
	{ COLOR_ROLE_ROOT, STYLE_SORTED },
};

/* 0, or at least BASIC_COLORS. */
static int start_colors(void)
{
	if (*(g_getenv("NO_COLOR") ?: "") || !has_colors() || start_color() != OK ||
	    use_default_colors() != OK || COLORS < BASIC_COLORS)
		return 0;
	/* With direct colour, all but the basic numbers mean red, green and blue. */
	return COLORS > RICH_COLORS ? BASIC_COLORS : COLORS;
}

static void choose_text(struct look *looks, const struct text_look *text, int colors)
{
	if (colors)
		looks[text->style] =
			(struct look){ text->colored,
				       colors < RICH_COLORS ? text->basic : text->rich, OWN };
	else
		looks[text->style] = (struct look){ text->colorless, OWN, OWN };
}

static void choose_frame(struct look *looks, const struct frame_look *frame, int colors)
{
	for (int shade = 0; shade < FLAME_SHADES && frame->fills[shade]; shade++) {
		struct look *look = &looks[frame->style + shade];

		*look = colors ? frame->basic : (struct look){ frame->colorless, OWN, OWN };
		if (colors >= RICH_COLORS) {
			look->foreground = frame->text;
			look->background = frame->fills[shade];
		}
	}
}

/* `normal` stands in for the terminal's own colours, in all styles that the user left alone. */
static void obey(struct look *looks, const struct color_pair *colors_set)
{
	const struct color_pair *normal = &colors_set[COLOR_ROLE_NORMAL];

	for (struct look *look = looks; normal->given && look < looks + STYLE_COUNT; look++) {
		if (look->foreground == OWN)
			look->foreground = normal->foreground;
		if (look->background == OWN)
			look->background = normal->background;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(roles); i++) {
		const struct color_pair *configured = &colors_set[roles[i].role];
		struct look *look = &looks[roles[i].style];

		if (configured->given &&
		    (configured->foreground != OWN || configured->background != OWN))
			look->attributes &= ~A_REVERSE;
		if (configured->given)
			*look = (struct look){ look->attributes, configured->foreground,
					       configured->background };
	}
}

/* A terminal of 8 colours shows bold text in the bright ones. */
static struct pen make_pen(struct look look, int colors)
{
	if (look.foreground == OWN && look.background == OWN)
		return (struct pen){ look.attributes, 0 };
	if (look.foreground >= colors) {
		look.foreground -= BASIC_COLORS;
		look.attributes |= A_BOLD;
	}
	if (look.background >= colors)
		look.background -= BASIC_COLORS;
	return (struct pen){ look.attributes,
			     (short)MAX(alloc_pair(look.foreground, look.background), 0) };
}

void palette_init(struct palette *palette, const struct color_pair colors_set[COLOR_ROLE_COUNT])
{
	struct look looks[STYLE_COUNT] = { [0 ... STYLE_COUNT - 1] = { A_NORMAL, OWN, OWN } };
	int colors = start_colors();

	for (size_t i = 0; i < G_N_ELEMENTS(text_looks); i++)
		choose_text(looks, &text_looks[i], colors);
	for (size_t i = 0; i < G_N_ELEMENTS(frame_looks); i++)
		choose_frame(looks, &frame_looks[i], colors);
	if (colors)
		obey(looks, colors_set);
	for (int style = 0; style < STYLE_COUNT; style++)
		palette->pens[style] = make_pen(looks[style], colors);
}
