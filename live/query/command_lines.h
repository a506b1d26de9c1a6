/*
 * The command lines of the processes that are on the screen. They can hold secrets, so they are
 * kept apart from the history, which is all that files and HTTP are made from. A read can wait for
 * the process's memory, so a worker does it. Display thread.
 */
#pragma once

#include "live/history/history.h"

struct command_lines *command_lines_new(void);
void command_lines_free(struct command_lines *lines);

/*
 * Takes what has been read, and asks for these pids as of `time`, the end of a window. It wakes the
 * display when there is more. Nothing can be read for the past, or for a recording.
 */
void command_lines_request(struct command_lines *lines, const struct history *history,
			   const GArray *pids, uint64_t time);

/*
 * The arguments, with spaces between them. NULL unless they were read near `time`, and under `comm`
 * if that is not NULL.
 */
const char *command_lines_find(const struct command_lines *lines, int32_t pid, const char *comm,
			       uint64_t time);

/* For a narrow column: without the program's folder, and beginning with `comm`. To be freed. */
char *command_line_abridge(const char *line, const char *comm);

/* The length of the name in a title such as "postgres: UPDATE waiting"; 0 for other lines. */
int command_line_title_head(const char *line);
