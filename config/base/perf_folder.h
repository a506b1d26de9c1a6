/* With --threads or --kcore, perf record writes a folder in place of a file. Any thread. */
#pragma once

/* The file in it that has the header. */
#define PERF_FOLDER_DATA "data"

/* The folder that an input would be, or be the header of; or NULL. The caller frees it. */
char *perf_folder_of(const char *input);
