#include "display/export/http/listen_socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define UNSENT_BYTES_MAX (16 << 10) /* of one reply, in the kernel */

/* Connections inherit these. A reply that the kernel had swallowed would escape every limit. */
static bool set_options(int fd, int reply_time)
{
	return !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	       !setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ UNSENT_BYTES_MAX },
			   sizeof(int)) &&
	       !setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &reply_time, sizeof(int));
}

int listen_socket_open(union listen_address *address, int backlog, int reply_time, GError **error)
{
	int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	g_autofree char *name = NULL;
	int cause;

	if (fd >= 0 && set_options(fd, reply_time) && !bind(fd, &address->any, sizeof(*address)) &&
	    !listen(fd, backlog) &&
	    !getsockname(fd, &address->any, &(socklen_t){ sizeof(*address) }))
		return fd;
	cause = errno;
	name = listen_describe(address);
	g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause),
		    "cannot listen on %s: %s%s", name, g_strerror(cause),
		    cause == EADDRINUSE ? "; choose another port, or 0 for any" : "");
	if (fd >= 0)
		close(fd);
	return -1;
}
