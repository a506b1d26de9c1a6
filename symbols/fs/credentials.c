#include "symbols/fs/credentials.h"

#include <errno.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "config/base/proc_text.h"
#include "symbols/fs/open_in_root.h"

#define NOBODY 65534
#define OVERRIDES (CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH))

struct attempt {
	const struct creds *creds;
	int root;
	const char *path;
	int fd;
	int error;
};

struct creds creds_unprivileged(void)
{
	return (struct creds){ .user = geteuid() ?: NOBODY, .group = NOBODY };
}

struct creds creds_of_status(const char *status)
{
	const char *user = proc_status_value(status, "\nUid:"),
		   *group = proc_status_value(status, "\nGid:");
	const char *groups = proc_status_value(status, "\nGroups:"),
		   *capable = proc_status_value(status, "\nCapEff:");
	struct creds creds;

	if (!user || !group || !groups || !capable)
		return creds_unprivileged();
	creds = (struct creds){ .user = strtoul(user, NULL, 10),
				.group = strtoul(group, NULL, 10),
				.groups = g_array_new(false, false, sizeof(gid_t)) };
	creds.overrides = !creds.user && strtoull(capable, NULL, 16) & OVERRIDES;
	for (char *end;; groups = end) {
		gid_t id = strtoul(groups, &end, 10);

		if (end == groups)
			return creds;
		g_array_append_val(creds.groups, id);
	}
}

void creds_clear(struct creds *creds)
{
	g_clear_pointer(&creds->groups, g_array_unref);
}

/* Uses raw system calls: the C library's wrappers would change every thread. */
static bool take_identity(const struct creds *creds)
{
	const GArray *groups = creds->groups;

	if (syscall(SYS_setgroups, groups ? groups->len : 0, groups ? groups->data : NULL))
		return false;
	setfsgid(creds->group);
	setfsuid(creds->user);
	return (gid_t)setfsgid(-1) == creds->group && (uid_t)setfsuid(-1) == creds->user;
}

/* Capabilities are always dropped: a service has them without being root. */
static bool become(const struct creds *creds)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
	bool is_ours = creds->user && creds->user == geteuid();

	return (is_ours || take_identity(creds)) && !syscall(SYS_capset, &header, none);
}

static void *run_attempt(void *argument)
{
	struct attempt *attempt = argument;

	if (become(attempt->creds)) {
		attempt->fd = root_open(attempt->root, attempt->path);
		attempt->error = errno;
	}
	return NULL;
}

int creds_open(const struct creds *creds, int root, const char *path)
{
	struct attempt attempt = { creds, root, path, -1, EACCES };
	int dumpable = prctl(PR_GET_DUMPABLE);
	pthread_t thread;

	if (creds->overrides)
		return root_open(root, path);
	if (!pthread_create(&thread, NULL, run_attempt, &attempt))
		pthread_join(thread, NULL);
	/* When one thread changes its ids, the kernel clears the whole process's dumpable flag. */
	if (dumpable == 1)
		prctl(PR_SET_DUMPABLE, 1);
	errno = attempt.error;
	return attempt.fd;
}
