#include "mmap_ring/sys/uid_events.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define PAYLOAD (NLMSG_HDRLEN + sizeof(struct cn_msg))
#define BUFFER_SIZE (4 << 20) /* used only as it fills */
#define READS_MAX 16384

static bool send_operation(int fd, uint32_t operation)
{
	uint8_t bytes[PAYLOAD + sizeof(operation)];
	struct nlmsghdr header = { .nlmsg_len = sizeof(bytes), .nlmsg_type = NLMSG_DONE };
	struct cn_msg message = { .id = { CN_IDX_PROC, CN_VAL_PROC }, .len = sizeof(operation) };

	memcpy(bytes, &header, sizeof(header));
	memcpy(bytes + NLMSG_HDRLEN, &message, sizeof(message));
	memcpy(bytes + PAYLOAD, &operation, sizeof(operation));
	return send(fd, bytes, sizeof(bytes), 0) > 0;
}

/* Returns 0 or an errno. */
static int receive(int fd, struct proc_event *event)
{
	uint8_t bytes[PAYLOAD + sizeof(*event)] = {};
	struct sockaddr_nl sender = {};

	if (recvfrom(fd, bytes, sizeof(bytes), MSG_DONTWAIT, (struct sockaddr *)&sender,
		     &(socklen_t){ sizeof(sender) }) < 0)
		return errno;
	memcpy(event, bytes + PAYLOAD, sizeof(*event));
	return sender.nl_pid ? EPERM : 0;
}

/* The connector also reports every fork, exec and exit. */
static bool keep_only_uids(int fd)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, PAYLOAD + offsetof(struct proc_event, what)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(PROC_EVENT_UID), 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PROC_EVENT_NONE, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
	};
	struct sock_fprog program = { G_N_ELEMENTS(code), code };

	return !setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
}

/* The kernel answers before send() returns, or, to another namespace, not at all. */
static bool is_acknowledged(int fd)
{
	struct proc_event event = {};

	while (!receive(fd, &event))
		if (event.what == PROC_EVENT_NONE)
			return !event.event_data.ack.err;
	return false;
}

int uid_events_open(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_CONNECTOR);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ BUFFER_SIZE }, sizeof(int));
	if (keep_only_uids(fd) && !bind(fd, (struct sockaddr *)&address, sizeof(address)) &&
	    send_operation(fd, PROC_CN_MCAST_LISTEN) && is_acknowledged(fd))
		return fd;
	close(fd);
	return -1;
}

/* Before Linux 6.6, closing alone leaves the kernel making events for nobody. */
void uid_events_close(int fd)
{
	send_operation(fd, PROC_CN_MCAST_IGNORE);
	close(fd);
}

bool uid_events_read(int fd, GArray *events)
{
	struct proc_event event = {};
	const struct id_proc_event *id = &event.event_data.id;
	bool complete = true;

	for (int reads = 0; reads < READS_MAX; reads++) {
		int code = receive(fd, &event);

		if (code && code != ENOBUFS && code != EPERM)
			break;
		complete &= code != ENOBUFS;
		/* Each thread has its own ids. Those of the leader stand for the process. */
		if (!code && event.what == PROC_EVENT_UID && id->process_pid == id->process_tgid)
			g_array_append_vals(events,
					    &(struct uid_event){ event.timestamp_ns,
								 id->process_tgid, id->e.euid },
					    1);
	}
	return complete;
}
