#include "live/taskstats/netlink.h"

#include <errno.h>
#include <linux/taskstats.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#define EXITS_BUFFER (12 << 20) /* for a process of 10,000 threads; used only as it fills */
#define MESSAGE_MAX 8192
#define COUNTERS_IO                                                          \
	(COUNTER_BIT(READ) | COUNTER_BIT(WRITTEN) | COUNTER_BIT(DISK_READ) | \
	 COUNTER_BIT(DISK_WRITTEN))

/* Without an ACK, a request has exactly one reply: the statistics or an error. */
static struct nl_sock *connect_socket(void)
{
	struct nl_sock *socket = nl_socket_alloc();

	if (!socket || genl_connect(socket)) {
		nl_socket_free(socket);
		return NULL;
	}
	nl_socket_disable_auto_ack(socket);
	return socket;
}

static bool send_command(const struct taskstats_netlink *netlink, struct nl_sock *socket,
			 int attribute, const void *value, size_t size)
{
	struct nl_msg *message = nlmsg_alloc_size(NLMSG_SPACE(GENL_HDRLEN + nla_total_size(size)));
	bool sent = message &&
		    genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, netlink->family, 0, 0,
				TASKSTATS_CMD_GET, TASKSTATS_GENL_VERSION) &&
		    !nla_put(message, attribute, size, value) && nl_send_auto(socket, message) >= 0;

	nlmsg_free(message);
	return sent;
}

/*
 * Returns 0 or an errno. The kernel has answered by the time that the send returns, so this never
 * waits. nl_recv() would allocate, and hide ENOBUFS among other errors.
 */
static int receive(struct nl_sock *socket, struct taskstats_reading *reading)
{
	union {
		struct nlmsghdr header;
		char bytes[MESSAGE_MAX];
	} message;
	struct sockaddr_nl sender = {};
	ssize_t size = recvfrom(nl_socket_get_fd(socket), &message, sizeof(message), MSG_DONTWAIT,
				(struct sockaddr *)&sender, &(socklen_t){ sizeof(sender) });
	struct nlattr *found;

	if (size < 0)
		return errno;
	if (sender.nl_pid || !nlmsg_ok(&message.header, size))
		return EBADMSG;
	if (message.header.nlmsg_type == NLMSG_ERROR)
		return -((struct nlmsgerr *)nlmsg_data(&message.header))->error ?: EBADMSG;
	found = nlmsg_find_attr(&message.header, GENL_HDRLEN, TASKSTATS_TYPE_AGGR_PID);
	if (found)
		found = nla_find(nla_data(found), nla_len(found), TASKSTATS_TYPE_STATS);
	if (!found)
		return EBADMSG;
	return reading_decode(reading, nla_data(found), nla_len(found)) ? 0 : EPROTO;
}

static int ask(struct taskstats_netlink *netlink, int32_t tid, struct taskstats_reading *reading)
{
	if (!send_command(netlink, netlink->requests, TASKSTATS_CMD_ATTR_PID, &tid, sizeof(tid)))
		return EIO;
	return receive(netlink->requests, reading);
}

bool netlink_get_stats(struct taskstats_netlink *netlink, int32_t tid,
		       struct taskstats_reading *reading)
{
	return !ask(netlink, tid, reading);
}

static void learn_counters(struct taskstats_netlink *netlink, const struct taskstats_reading *own)
{
	netlink->known = (1U << COUNTER_COUNT) - 1;
	if (!own->has_schedule)
		netlink->known &= ~(COUNTER_BIT(CPU_WAIT) | COUNTERS_DELAYS);
	if (access("/proc/self/io", F_OK))
		netlink->known &= ~COUNTERS_IO;
	if (netlink->known != (1U << COUNTER_COUNT) - 1)
		netlink->problems |= 1U << TASKSTATS_NOT_BUILT;
}

bool netlink_open(struct taskstats_netlink *netlink)
{
	struct taskstats_reading own = {};
	int failure = ENOENT;

	*netlink = (struct taskstats_netlink){ .requests = connect_socket() };
	if (netlink->requests)
		netlink->family = genl_ctrl_resolve(netlink->requests, TASKSTATS_GENL_NAME);
	if (netlink->family > 0)
		failure = ask(netlink, getpid(), &own);
	if (!failure) {
		learn_counters(netlink, &own);
		return true;
	}
	netlink->problems = 1U << (failure == EPERM    ? TASKSTATS_NO_PRIVILEGE
				   : failure == EPROTO ? TASKSTATS_BAD_VERSION
						       : TASKSTATS_NO_FAMILY);
	g_clear_pointer(&netlink->requests, nl_socket_free);
	return false;
}

static void *end_at_once(void *tid)
{
	*(int32_t *)tid = gettid();
	return NULL;
}

/*
 * Outside the first network namespace, registering succeeds and nothing comes, so a thread is made
 * to exit. Its record is sent before it can be joined.
 */
static bool receives_exits(struct taskstats_netlink *netlink)
{
	struct taskstats_reading exit = {};
	bool missed = false;
	pthread_t thread;
	int32_t tid;

	if (pthread_create(&thread, NULL, end_at_once, &tid) || pthread_join(thread, NULL))
		return false;
	while (netlink_next_exit(netlink, &exit, &missed)) {
		if (exit.tid != tid)
			continue;
		netlink->problems |= !exit.pid << TASKSTATS_OLD_EXITS;
		return true;
	}
	return missed;
}

static void stop_listening(struct taskstats_netlink *netlink)
{
	if (netlink->exits)
		send_command(netlink, netlink->exits, TASKSTATS_CMD_ATTR_DEREGISTER_CPUMASK,
			     netlink->cpus, strlen(netlink->cpus) + 1);
	g_clear_pointer(&netlink->exits, nl_socket_free);
	g_clear_pointer(&netlink->cpus, g_free);
}

void netlink_listen(struct taskstats_netlink *netlink)
{
	if (g_file_get_contents("/sys/devices/system/cpu/possible", &netlink->cpus, NULL, NULL))
		netlink->exits = connect_socket();
	if (netlink->exits) {
		setsockopt(netlink_fd(netlink), SOL_SOCKET, SO_RCVBUFFORCE, &(int){ EXITS_BUFFER },
			   sizeof(int));
		g_strchomp(netlink->cpus);
		if (send_command(netlink, netlink->exits, TASKSTATS_CMD_ATTR_REGISTER_CPUMASK,
				 netlink->cpus, strlen(netlink->cpus) + 1) &&
		    receives_exits(netlink))
			return;
	}
	stop_listening(netlink);
	netlink->problems |= 1U << TASKSTATS_NO_EXITS;
}

void netlink_close(struct taskstats_netlink *netlink)
{
	stop_listening(netlink);
	nl_socket_free(netlink->requests);
}

int netlink_fd(const struct taskstats_netlink *netlink)
{
	return netlink->exits ? nl_socket_get_fd(netlink->exits) : -1;
}

bool netlink_next_exit(struct taskstats_netlink *netlink, struct taskstats_reading *reading,
		       bool *missed)
{
	while (netlink->exits) {
		int failure = receive(netlink->exits, reading);

		if (failure != ENOBUFS)
			return !failure;
		*missed = true;
	}
	return false;
}

/* Before Linux 5.14 there is no sysctl, and delay accounting is on. */
bool netlink_delays_are_on(void)
{
	g_autofree char *text = NULL;

	return !g_file_get_contents("/proc/sys/kernel/task_delayacct", &text, NULL, NULL) ||
	       *text != '0';
}
