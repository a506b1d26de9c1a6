/*
 * Finds the place of a file or folder that ktop is to write. The kernel would follow anybody's
 * symbolic link, and so let them choose where root writes and deletes. Any thread.
 */
#pragma once

#include <glib.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct resolved_path {
	int folder;		 /* opened with O_PATH; the caller closes it */
	char name[NAME_MAX + 1]; /* it need not exist; open it with O_NOFOLLOW, unless: */
	bool is_proc_link;	 /* such as /proc/self/fd/1, which only the kernel can follow */
};

/* Whether the user is root or ktop's own. */
bool path_owner_is_trusted(uid_t owner);

/* Follows only the links of trusted owners. The error's message is a bare reason. */
bool path_resolve(const char *path, struct resolved_path *resolved, GError **error);

/* Sets such an error, with `reason` or else the text of the errno. Returns false. */
bool path_refuse(GError **error, int number, const char *reason);
