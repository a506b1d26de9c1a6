/*
 * A thread that reads a socket waits either for a reply or for its next request, and its stack
 * looks the same. Who made the connection tells them apart, and /proc knows that. Display thread.
 */
#pragma once

#include <arpa/inet.h>
#include <glib.h>
#include <stdbool.h>

enum peer_role {
	PEER_UNKNOWN, /* the thread has gone, may not be read, or is not on one socket now */
	PEER_CLIENT,  /* it connected to this process, or may send it a datagram at any time */
	PEER_SERVER,  /* this process connected to it */
	PEER_EITHER,  /* a Unix socket without a name: a client's, or one of a pair */
};

struct socket_peer {
	int32_t pid;
	int32_t tid;
	bool polls; /* else it reads */

	enum peer_role role;
	bool local;
	char address[INET6_ADDRSTRLEN + sizeof("[]:65535")]; /* of a server */
};

/*
 * Fills in an array of struct socket_peer. /proc can block, so it is read on another thread, and
 * the roles stay unknown if that takes too long. Only with `reads_memory` can it tell what poll()
 * waits on.
 */
void peers_look_up(GArray *peers, bool reads_memory);
