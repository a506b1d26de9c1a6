#include "live/why/peers.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "config/base/clock.h"
#include "config/base/fd.h"
#include "config/base/index_map.h"
#include "config/base/worker_pool.h"
#include "mmap_ring/sys/kernel_ops.h"

#define LOOKUP_TIME (250 * NSEC_PER_MSEC)

/*
 * A server may have a million sockets. Listeners come first, so a part of a table is still right.
 */
#define TABLE_LINES_MAX 20000
#define DESCRIPTORS_MAX 1024
#define LINE_SIZE 512

/* Columns of /proc/net/tcp and udp, and of /proc/net/unix. */
enum {
	INET_LOCAL = 1,
	INET_REMOTE,
	INET_STATE,
	INET_INODE = 9,
	COLUMNS_MAX
};
enum {
	UNIX_INODE = 6,
	UNIX_PATH
};

#define HEX_WORD 8

/* The sockets of one network namespace. */
struct sockets {
	GHashTable *by_inode;	    /* struct socket_peer, with only its results */
	struct index_map listening; /* by port */
};

/* An atomic GRcBox, shared by the job and the display. */
struct lookup {
	struct job job;
	GArray *peers;
	bool reads_memory;
	uint64_t deadline;
	GHashTable *namespaces; /* struct sockets, by the name of the namespace */
	GAsyncQueue *done;
};

/* The kernel prints an address as words in the CPU's order, then a colon and the port. */
static void describe_server(struct socket_peer *peer, const char *local, const char *remote)
{
	size_t digits = strcspn(remote, ":"), words = MIN(digits / HEX_WORD, 4);
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address = {};
	bool is_v4;

	for (size_t i = 0; i < words; i++) {
		char word[HEX_WORD + 1] = {};

		address.s6_addr32[i] =
			strtoul(memcpy(word, remote + i * HEX_WORD, HEX_WORD), NULL, 16);
	}
	is_v4 = words == 1 || IN6_IS_ADDR_V4MAPPED(&address);
	inet_ntop(is_v4 ? AF_INET : AF_INET6, &address.s6_addr32[is_v4 ? words - 1 : 0], text,
		  sizeof(text));
	g_snprintf(peer->address, sizeof(peer->address), is_v4 ? "%s:%lu" : "[%s]:%lu", text,
		   strtoul(remote + digits + 1, NULL, 16));
	peer->role = PEER_SERVER;
	peer->local = !strncmp(local, remote, digits) || g_str_has_prefix(text, "127.");
}

static void add_socket(struct sockets *sockets, const char *inode, const struct socket_peer *peer)
{
	g_hash_table_insert(sockets->by_inode, g_strdup_printf("socket:[%s]", inode),
			    g_memdup2(peer, sizeof(*peer)));
}

static void add_inet(struct sockets *sockets, char **columns)
{
	struct socket_peer peer = { .role = PEER_CLIENT };
	const char *port = columns[INET_INODE] ? strchr(columns[INET_LOCAL], ':') : NULL;
	unsigned long state;
	uint32_t *listening;

	if (!port || !strchr(columns[INET_REMOTE], ':'))
		return;
	state = strtoul(columns[INET_STATE], NULL, 16);
	listening = index_map_at(&sockets->listening, strtoul(port + 1, NULL, 16));
	if (state == TCP_LISTEN)
		*listening = 0;
	else if (state != TCP_CLOSE && *listening == INDEX_NONE)
		describe_server(&peer, columns[INET_LOCAL], columns[INET_REMOTE]);
	add_socket(sockets, columns[INET_INODE], &peer);
}

/* An accepted socket has the name of its listener. */
static void add_unix(struct sockets *sockets, char **columns)
{
	if (columns[UNIX_INODE])
		add_socket(sockets, columns[UNIX_INODE],
			   &(struct socket_peer){ .role = columns[UNIX_PATH] ? PEER_CLIENT
									     : PEER_EITHER,
						  .local = true });
}

static void read_table(struct sockets *sockets, int32_t pid, const char *name,
		       void (*add)(struct sockets *sockets, char **columns))
{
	g_autofree char *path = g_strdup_printf("/proc/%d/net/%s", pid, name);
	FILE *file = fopen(path, "re");
	char line[LINE_SIZE];

	if (!file)
		return;
	for (size_t i = 0; i < TABLE_LINES_MAX && fgets(line, sizeof(line), file); i++) {
		char *columns[COLUMNS_MAX], *rest;

		for (size_t column = 0; column < COLUMNS_MAX; column++)
			columns[column] = strtok_r(column ? NULL : line, " \n", &rest);
		add(sockets, columns);
	}
	fclose(file);
}

static void sockets_free(void *data)
{
	struct sockets *sockets = data;

	g_hash_table_unref(sockets->by_inode);
	index_map_clear(&sockets->listening);
	g_free(sockets);
}

static const struct sockets *sockets_of(struct lookup *lookup, int32_t pid)
{
	/* An IPv6 listener also accepts IPv4, but those sockets are in its own table. */
	static const char *const inet_tables[] = { "tcp", "tcp6", "udp", "udp6" };
	g_autofree char *link = g_strdup_printf("/proc/%d/ns/net", pid);
	g_autofree char *name = g_file_read_link(link, NULL) ?: g_strdup(link);
	struct sockets *sockets = g_hash_table_lookup(lookup->namespaces, name);

	if (sockets)
		return sockets;
	sockets = g_new0(struct sockets, 1);
	sockets->by_inode = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	for (size_t i = 0; i < G_N_ELEMENTS(inet_tables); i++) {
		read_table(sockets, pid, inet_tables[i], add_inet);
		index_map_reset(&sockets->listening);
	}
	read_table(sockets, pid, "unix", add_unix);
	g_hash_table_insert(lookup->namespaces, g_steal_pointer(&name), sockets);
	return sockets;
}

/* NULL unless it is a socket that the tables have. */
static const struct socket_peer *peer_of_descriptor(struct lookup *lookup, int32_t pid, int fd)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
	g_autofree char *name = g_file_read_link(link, NULL);

	if (!name || !g_str_has_prefix(name, "socket:"))
		return NULL;
	return g_hash_table_lookup(sockets_of(lookup, pid)->by_inode, name);
}

static bool is_poll(long call)
{
#ifdef SYS_poll
	if (call == SYS_poll)
		return true;
#endif
	return call == SYS_ppoll;
}

static bool is_read(long call)
{
	return call == SYS_read || call == SYS_readv || call == SYS_recvfrom ||
	       call == SYS_recvmsg || call == SYS_recvmmsg;
}

/* The one descriptor that the thread waits on now, or -1. */
static int awaited_descriptor(const struct lookup *lookup, const struct socket_peer *peer)
{
	g_autofree char *text = file_read_text("/proc/%d/task/%d/syscall", peer->pid, peer->tid);
	struct pollfd polled;
	struct iovec to = { &polled, sizeof(polled) }, from = to;
	uint64_t first;
	long call;
	char *at;

	if (!text || !g_ascii_isdigit(*text))
		return -1;
	call = strtol(text, &at, 10);
	first = strtoull(at, &at, 16);
	if (!peer->polls)
		return is_read(call) ? (int)first : -1;
	if (!is_poll(call) || strtoull(at, NULL, 16) != 1 || !lookup->reads_memory)
		return -1;
	from.iov_base = (void *)first; // NOLINT(performance-no-int-to-ptr)
	return process_vm_readv(peer->tid, &to, 1, &from, 1, 0) == sizeof(polled) ? polled.fd : -1;
}

/* The thread is busy with something else now, but all sockets of its process may agree. */
static const struct socket_peer *peer_of_process(struct lookup *lookup, int32_t pid)
{
	g_autoptr(GArray) fds = kernel_list_ids(&kernel_linux, "/proc/%d/fd", pid);
	const struct socket_peer *agreed = NULL;

	for (size_t i = 0; fds->len <= DESCRIPTORS_MAX && i < fds->len; i++) {
		int fd = g_array_index(fds, int32_t, i);
		const struct socket_peer *peer =
			fd > STDERR_FILENO ? peer_of_descriptor(lookup, pid, fd) : NULL;

		if (peer && agreed &&
		    (peer->role != agreed->role || strcmp(peer->address, agreed->address)))
			return NULL;
		agreed = peer ?: agreed;
	}
	return agreed;
}

static void look_up(struct lookup *lookup, struct socket_peer *peer)
{
	int fd = awaited_descriptor(lookup, peer);
	const struct socket_peer *found = NULL;

	if (fd >= 0)
		found = peer_of_descriptor(lookup, peer->pid, fd);
	else if (!peer->polls)
		found = peer_of_process(lookup, peer->pid);
	if (!found)
		return;
	peer->role = found->role;
	peer->local = found->local;
	memcpy(peer->address, found->address, sizeof(peer->address));
}

static void run(struct job *job)
{
	struct lookup *lookup = (struct lookup *)job;

	for (size_t i = 0; i < lookup->peers->len && clock_now() < lookup->deadline; i++)
		look_up(lookup, &g_array_index(lookup->peers, struct socket_peer, i));
	g_async_queue_push(lookup->done, lookup);
}

static void clear(void *data)
{
	struct lookup *lookup = data;

	g_array_unref(lookup->peers);
	g_hash_table_unref(lookup->namespaces);
	g_async_queue_unref(lookup->done);
}

static void release(struct job *job)
{
	g_atomic_rc_box_release_full(job, clear);
}

void peers_look_up(GArray *peers, bool reads_memory)
{
	struct worker_pool *pool;
	struct lookup *lookup;

	if (!peers->len)
		return;
	lookup = g_atomic_rc_box_new(struct lookup);
	*lookup = (struct lookup){
		.job = { run, release },
		.peers = g_array_copy(peers),
		.reads_memory = reads_memory,
		.deadline = clock_now() + LOOKUP_TIME / 2,
		.namespaces = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sockets_free),
		.done = g_async_queue_new(),
	};
	/* The run's own workers may be busy with a large binary. */
	pool = worker_pool_new(1);
	worker_pool_submit(pool, g_atomic_rc_box_acquire(&lookup->job));
	if (g_async_queue_timeout_pop(lookup->done, LOOKUP_TIME / NSEC_PER_USEC))
		memcpy(peers->data, lookup->peers->data, peers->len * sizeof(struct socket_peer));
	worker_pool_destroy(pool);
	release(&lookup->job);
}
