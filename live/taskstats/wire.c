#include "live/taskstats/wire.h"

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

/* Without an ACK, a question has one answer: a statement or an error. */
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

static bool send_command(const struct wire *wire, struct nl_sock *socket, int attribute,
			 const void *value, size_t size)
{
	struct nl_msg *message = nlmsg_alloc_size(NLMSG_SPACE(GENL_HDRLEN + nla_total_size(size)));
	bool sent = message &&
		    genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, wire->family, 0, 0,
				TASKSTATS_CMD_GET, TASKSTATS_GENL_VERSION) &&
		    !nla_put(message, attribute, size, value) && nl_send_auto(socket, message) >= 0;

	nlmsg_free(message);
	return sent;
}

/*
 * Returns 0 or an errno. The kernel has answered by the time that a question is sent, so this never
 * waits. nl_recv() would allocate, and hide ENOBUFS among other errors.
 */
static int receive(struct nl_sock *socket, struct statement *statement)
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
	return statement_decode(statement, nla_data(found), nla_len(found)) ? 0 : EPROTO;
}

static int ask(struct wire *wire, int32_t tid, struct statement *statement)
{
	if (!send_command(wire, wire->questions, TASKSTATS_CMD_ATTR_PID, &tid, sizeof(tid)))
		return EIO;
	return receive(wire->questions, statement);
}

bool wire_ask(struct wire *wire, int32_t tid, struct statement *statement)
{
	return !ask(wire, tid, statement);
}

static void learn_counters(struct wire *wire, const struct statement *own)
{
	wire->known = (1U << COUNTER_COUNT) - 1;
	if (!own->has_schedule)
		wire->known &= ~(COUNTER_BIT(CPU_WAIT) | COUNTERS_DELAYS);
	if (access("/proc/self/io", F_OK))
		wire->known &= ~COUNTERS_IO;
	if (wire->known != (1U << COUNTER_COUNT) - 1)
		wire->gaps |= 1U << ACCOUNT_NOT_BUILT;
}

bool wire_open(struct wire *wire)
{
	struct statement own = {};
	int failure = ENOENT;

	*wire = (struct wire){ .questions = connect_socket() };
	if (wire->questions)
		wire->family = genl_ctrl_resolve(wire->questions, TASKSTATS_GENL_NAME);
	if (wire->family > 0)
		failure = ask(wire, getpid(), &own);
	if (!failure) {
		learn_counters(wire, &own);
		return true;
	}
	wire->gaps = 1U << (failure == EPERM	? ACCOUNT_NO_PRIVILEGE
			    : failure == EPROTO ? ACCOUNT_BAD_VERSION
						: ACCOUNT_NO_FAMILY);
	g_clear_pointer(&wire->questions, nl_socket_free);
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
static bool hears_exits(struct wire *wire)
{
	struct statement exit = {};
	bool missed = false;
	pthread_t thread;
	int32_t tid;

	if (pthread_create(&thread, NULL, end_at_once, &tid) || pthread_join(thread, NULL))
		return false;
	while (wire_next_exit(wire, &exit, &missed)) {
		if (exit.tid != tid)
			continue;
		wire->gaps |= !exit.pid << ACCOUNT_OLD_EXITS;
		return true;
	}
	return missed;
}

static void stop_listening(struct wire *wire)
{
	if (wire->exits)
		send_command(wire, wire->exits, TASKSTATS_CMD_ATTR_DEREGISTER_CPUMASK, wire->cpus,
			     strlen(wire->cpus) + 1);
	g_clear_pointer(&wire->exits, nl_socket_free);
	g_clear_pointer(&wire->cpus, g_free);
}

void wire_listen(struct wire *wire)
{
	if (g_file_get_contents("/sys/devices/system/cpu/possible", &wire->cpus, NULL, NULL))
		wire->exits = connect_socket();
	if (wire->exits) {
		setsockopt(wire_fd(wire), SOL_SOCKET, SO_RCVBUFFORCE, &(int){ EXITS_BUFFER },
			   sizeof(int));
		g_strchomp(wire->cpus);
		if (send_command(wire, wire->exits, TASKSTATS_CMD_ATTR_REGISTER_CPUMASK, wire->cpus,
				 strlen(wire->cpus) + 1) &&
		    hears_exits(wire))
			return;
	}
	stop_listening(wire);
	wire->gaps |= 1U << ACCOUNT_NO_EXITS;
}

void wire_close(struct wire *wire)
{
	stop_listening(wire);
	nl_socket_free(wire->questions);
}

int wire_fd(const struct wire *wire)
{
	return wire->exits ? nl_socket_get_fd(wire->exits) : -1;
}

bool wire_next_exit(struct wire *wire, struct statement *statement, bool *missed)
{
	while (wire->exits) {
		int failure = receive(wire->exits, statement);

		if (failure != ENOBUFS)
			return !failure;
		*missed = true;
	}
	return false;
}

/* Before Linux 5.14 there is no switch, and they are on. */
bool wire_delays_are_on(void)
{
	g_autofree char *text = NULL;

	return !g_file_get_contents("/proc/sys/kernel/task_delayacct", &text, NULL, NULL) ||
	       *text != '0';
}
