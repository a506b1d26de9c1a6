#include "symbols/kernel/kallsyms.h"

#include <stdio.h>

/* kallsyms has no sizes. This bounds the last function before a gap. */
#define FUNCTION_SIZE_MAX (128 << 10)

struct line {
	uint64_t address;
	char type;
	const char *name;
	const char *owner;
};

struct reader {
	struct symtab_draft *draft;
	char *owner;
	uint64_t padding; /* where the next function's padding starts, or 0 */
};

static bool parse(char *text, struct line *line)
{
	char *end;

	line->address = strtoull(text, &end, 16);
	if (!line->address || end[0] != ' ' || !end[1] || end[2] != ' ')
		return false;
	line->type = end[1];
	line->name = end + 3;
	end += 3 + strcspn(end + 3, "\t \r\n");
	line->owner = strchr(end, '[') ? g_strchomp(strchr(end, '[')) : "[kernel]";
	*end = 0;
	return true;
}

/* Linker marks share their address with a function, or start a gap. */
static bool is_boundary(const char *name)
{
	return !strcmp(name, "_etext") || !strcmp(name, "_einittext") ||
	       (g_str_has_prefix(name, "__") && g_str_has_suffix(name, "_text_end"));
}

static void add_line(struct reader *reader, const struct line *line)
{
	enum symbol_flags flags = SYMBOL_SIZELESS;
	uint64_t start = line->address;

	if (!strchr("tTwW", line->type))
		return;
	if (g_str_has_prefix(line->name, "__pfx_") || g_str_has_prefix(line->name, "__cfi_")) {
		reader->padding = start;
		return;
	}
	if (start - reader->padding <= 64)
		start = reader->padding;
	else
		reader->padding = 0;

	/* Modules list their symbols in any order, so each needs its own mark. */
	if (g_strcmp0(reader->owner, line->owner) || strcmp(line->owner, "[kernel]")) {
		symtab_draft_add_owner(reader->draft, start, line->owner);
		g_free(reader->owner);
		reader->owner = g_strdup(line->owner);
	}
	if (g_str_has_suffix(line->name, "_text_start") || g_ascii_islower(line->type))
		flags |= SYMBOL_LOCAL;
	symtab_draft_add(reader->draft, start, FUNCTION_SIZE_MAX, line->name,
			 is_boundary(line->name) ? 0 : strlen(line->name), flags);
}

struct symtab *kallsyms_read(const char *path)
{
	struct reader reader = { .draft = symtab_draft_new() };
	FILE *file = fopen(path, "re");
	char text[1024];
	struct line line;

	while (file && fgets(text, sizeof(text), file))
		if (parse(text, &line))
			add_line(&reader, &line);
	if (file)
		fclose(file);
	g_free(reader.owner);
	return symtab_finish(reader.draft);
}
