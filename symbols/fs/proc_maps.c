#include "symbols/fs/proc_maps.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

struct maps {
	FILE *file; /* NULL if it could not be opened */
	enum maps_choice choice;
	char *text;
	size_t room;
	GString *path;
};

struct maps *maps_open(pid_t task, enum maps_choice choice)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d", task);

	return maps_open_in(folder, choice);
}

struct maps *maps_open_in(const char *task_folder, enum maps_choice choice)
{
	g_autofree char *path = g_build_filename(task_folder, "maps", NULL);
	struct maps maps = { fopen(path, "re"), choice, .path = g_string_new(NULL) };

	return g_memdup2(&maps, sizeof(maps));
}

void maps_close(struct maps *maps)
{
	if (maps->file)
		fclose(maps->file);
	g_string_free(maps->path, true);
	free(maps->text);
	g_free(maps);
}

static bool parse_line(struct maps *maps, struct maps_line *line)
{
	const char *text = maps->text, *permissions = strchr(text, ' ');
	unsigned int major, minor;
	int path_at;

	if (!permissions || strnlen(permissions, 4) < 4)
		return false;
	/* Most lines are of data, and sscanf() is the larger part of the cost. */
	line->executable = permissions[3] == 'x';
	if ((!line->executable && maps->choice == MAPS_CODE) ||
	    sscanf(text, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &line->start, &line->end, &line->offset, &major, &minor, &line->inode,
		   &path_at) != 6)
		return false;
	line->device = makedev(major, minor);
	g_string_truncate(maps->path, 0);
	g_string_append_len(maps->path, text + path_at, strcspn(text + path_at, "\n"));
	g_string_replace(maps->path, "\\012", "\n", 0);
	line->path = maps->path->str;
	return true;
}

bool maps_next(struct maps *maps, struct maps_line *line)
{
	while (maps->file && getline(&maps->text, &maps->room, maps->file) > 0)
		if (parse_line(maps, line))
			return true;
	return false;
}
