/*
 * Opens files with another user's credentials. Whoever built a binary chose the paths in its DWARF,
 * so a source file is never opened with ktop's own. Worker threads.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct creds {
	uid_t user;
	gid_t group;
	GArray *groups; /* may be NULL */
	bool overrides; /* root, with a capability to ignore permissions */
};

/* For a process whose owner is unknown: nobody, or ktop's own user if that is not root. */
struct creds creds_unprivileged(void);

/* The credentials of the real user in the text of /proc/PID/status. */
struct creds creds_of_status(const char *status);
void creds_clear(struct creds *creds);

/* Like root_open(). It fails with EACCES if ktop cannot switch to the credentials. */
int creds_open(const struct creds *creds, int root, const char *path);
