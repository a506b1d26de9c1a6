#include "display/export/http/peer_credentials.h"

#include <errno.h>
#include <grp.h>
#include <ifaddrs.h>
#include <limits.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/base/fd.h"
#include "config/base/id_list.h"
#include "config/base/proc_text.h"

/* An IPv4 address is held in its mapped form, as either end may be an IPv6 socket. */
struct endpoint {
	struct in6_addr address;
	uint16_t port; /* in network order */
	uint32_t interface;
};

static struct endpoint endpoint_of(const struct sockaddr *any)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)any;
	const struct sockaddr_in *v4 = (const struct sockaddr_in *)any;

	if (any->sa_family == AF_INET6)
		return (struct endpoint){ v6->sin6_addr, v6->sin6_port, v6->sin6_scope_id };
	return (struct endpoint){
		.address.s6_addr32 = { 0, 0, htonl(0xffff), v4->sin_addr.s_addr },
		.port = v4->sin_port,
	};
}

static bool read_ends(int socket, union listen_address *ours, union listen_address *theirs)
{
	return !getsockname(socket, &ours->any, &(socklen_t){ sizeof(*ours) }) &&
	       !getpeername(socket, &theirs->any, &(socklen_t){ sizeof(*theirs) });
}

static bool have_one_address(const struct sockaddr *left, const struct sockaddr *right)
{
	struct endpoint a = endpoint_of(left), b = endpoint_of(right);

	return IN6_ARE_ADDR_EQUAL(&a.address, &b.address);
}

bool peer_is_local(int socket)
{
	union listen_address ours = {}, theirs = {};
	struct ifaddrs *interfaces;
	bool local = false;

	if (!read_ends(socket, &ours, &theirs) || listen_is_loopback(&ours) ||
	    listen_is_loopback(&theirs) || have_one_address(&ours.any, &theirs.any))
		return true;
	/* The list needs netlink, which a sandbox may deny. */
	if (getifaddrs(&interfaces)) {
		struct peer peer;

		return peer_identify(socket, &peer);
	}
	for (const struct ifaddrs *at = interfaces; at && !local; at = at->ifa_next)
		local = at->ifa_addr &&
			(at->ifa_addr->sa_family == AF_INET ||
			 at->ifa_addr->sa_family == AF_INET6) &&
			have_one_address(at->ifa_addr, &theirs.any);
	freeifaddrs(interfaces);
	return local;
}

/* Asks sock_diag for the socket at `from` that is connected to `to`. Returns 0 or an errno. */
static int ask_kernel(const struct endpoint *from, const struct endpoint *to,
		      struct inet_diag_msg *found)
{
	bool v4 = IN6_IS_ADDR_V4MAPPED(&from->address);
	size_t skipped = v4 ? sizeof(struct in6_addr) - sizeof(struct in_addr) : 0;
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} question = {
		{ .nlmsg_len = sizeof(question),
		  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		  .nlmsg_flags = NLM_F_REQUEST },
		{ .sdiag_family = v4 ? AF_INET : AF_INET6,
		  .sdiag_protocol = IPPROTO_TCP,
		  .id = { .idiag_sport = from->port,
			  .idiag_dport = to->port,
			  .idiag_if = from->interface,
			  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} answer = {};
	struct sockaddr_nl sender = {};
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	ssize_t size = 0;

	if (fd < 0)
		return errno;
	memcpy(question.body.id.idiag_src, from->address.s6_addr + skipped,
	       sizeof(from->address) - skipped);
	memcpy(question.body.id.idiag_dst, to->address.s6_addr + skipped,
	       sizeof(to->address) - skipped);
	/* The kernel has answered by the time that send() returns. */
	if (send(fd, &question, sizeof(question), 0) > 0)
		size = recvfrom(fd, &answer, sizeof(answer), MSG_DONTWAIT,
				(struct sockaddr *)&sender, &(socklen_t){ sizeof(sender) });
	close(fd);
	if (size != sizeof(answer) || sender.nl_pid ||
	    answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return ENOENT;
	*found = answer.body;
	/* For a connection that does not exist, the kernel returns the listening socket. */
	return found->idiag_state == TCP_LISTEN ? ENOENT : 0;
}

static void append_endpoint(GString *text, const struct endpoint *end, bool v6)
{
	for (size_t word = v6 ? 0 : 3; word < 4; word++)
		g_string_append_printf(text, "%08X", end->address.s6_addr32[word]);
	g_string_append_printf(text, ":%04X ", ntohs(end->port));
}

static bool search_table(const struct endpoint *from, const struct endpoint *to, bool v6,
			 struct peer *peer)
{
	FILE *table = fopen(v6 ? "/proc/net/tcp6" : "/proc/net/tcp", "re");
	g_autoptr(GString) ends = g_string_new(": ");
	char line[256];

	if (!table)
		return false;
	append_endpoint(ends, from, v6);
	append_endpoint(ends, to, v6);
	while (!peer->inode && fgets(line, sizeof(line), table)) {
		char *at = strstr(line, ends->str);
		int before_uid = 0;

		/*
		 * Skip the state, the queues, the timer and the retransmits, and later the probes.
		 */
		if (!at || sscanf(at += ends->len, "%*s %*s %*s %*s%n", &before_uid) || !before_uid)
			continue;
		peer->uid = strtoul(at + before_uid, &at, 10);
		strtoul(at, &at, 10);
		peer->inode = strtoull(at, NULL, 10);
	}
	fclose(table);
	return peer->inode;
}

bool peer_identify(int socket, struct peer *peer)
{
	union listen_address ours = {}, theirs = {};
	struct inet_diag_msg found = {};
	struct endpoint server, client;

	*peer = (struct peer){ .uid = -1 };
	if (!read_ends(socket, &ours, &theirs))
		return false;
	server = endpoint_of(&ours.any);
	client = endpoint_of(&theirs.any);
	if (!ask_kernel(&client, &server, &found)) {
		*peer = (struct peer){ found.idiag_uid, found.idiag_inode };
		/* A socket that has been closed has no inode, and can show as root's. */
		return peer->inode;
	}
	/*
	 * Reading /proc walks every socket, so do it only if sock_diag cannot find our own either.
	 */
	if (!ask_kernel(&server, &client, &found))
		return false;
	return (IN6_IS_ADDR_V4MAPPED(&client.address) &&
		search_table(&client, &server, false, peer)) ||
	       search_table(&client, &server, true, peer);
}

static bool database_has_groups(uid_t uid, const GArray *gids)
{
	const struct passwd *user = getpwuid(uid);
	g_autofree gid_t *groups = g_new(gid_t, NGROUPS_MAX);
	int count = NGROUPS_MAX;

	if (!user || getgrouplist(user->pw_name, user->pw_gid, groups, &count) < 0)
		return false;
	while (count--)
		if (ids_have(gids, (int32_t)groups[count]))
			return true;
	return false;
}

/* Whether a line of a status file has one of `gids` among its first `count` numbers. */
static bool line_has_groups(char *status, const char *key, size_t count, const GArray *gids)
{
	char *at = proc_status_value(status, key);

	while (at && count-- && g_ascii_isdigit(at[strspn(at, " \t")]))
		if (ids_have(gids, (int32_t)strtoul(at, &at, 10)))
			return true;
	return false;
}

/* Checks the real group. Any setgid program could lend the effective one. */
static bool process_has_groups(const char *folder, const GArray *gids)
{
	g_autofree char *status = file_read_text("%s/status", folder);

	return line_has_groups(status, "\nGid:", 1, gids) ||
	       line_has_groups(status, "\nGroups:", SIZE_MAX, gids);
}

/* Compares the links' text: stat() could block on whatever file system a descriptor is on. */
static bool process_holds(const char *folder, ino_t inode)
{
	g_autofree char *table = g_build_filename(folder, "fd", NULL);
	g_autoptr(GDir) fds = g_dir_open(table, 0, NULL);
	g_autofree char *wanted = g_strdup_printf("socket:[%ju]", (uintmax_t)inode);

	for (const char *fd; fds && (fd = g_dir_read_name(fds));) {
		g_autofree char *path = g_build_filename(table, fd, NULL);
		g_autofree char *link = g_file_read_link(path, NULL);

		if (!g_strcmp0(link, wanted))
			return true;
	}
	return false;
}

bool peer_is_in_groups(const struct peer *peer, const GArray *gids)
{
	g_autoptr(GDir) proc = NULL;

	if (!gids->len)
		return false;
	if (database_has_groups(peer->uid, gids))
		return true;
	proc = g_dir_open("/proc", 0, NULL);
	for (const char *name; proc && (name = g_dir_read_name(proc));) {
		g_autofree char *folder = g_build_filename("/proc", name, NULL);
		struct stat status;

		if (g_ascii_isdigit(*name) && !stat(folder, &status) &&
		    status.st_uid == peer->uid && process_has_groups(folder, gids) &&
		    process_holds(folder, peer->inode))
			return true;
	}
	return false;
}
