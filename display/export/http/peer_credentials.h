/* Finds the user at the other end of a TCP connection from this machine. Display thread. */
#pragma once

#include <sys/types.h>

#include "config/listen_address.h"

struct peer {
	uid_t uid;
	ino_t inode; /* of its socket */
};

/* Whether the connection comes from an address of this machine. True if that is unknown. */
bool peer_is_local(int socket);

/* Returns false if no process in this network namespace has the other end open. */
bool peer_identify(int socket, struct peer *peer);

/* Checks the user database, and the groups of the process that holds the socket. */
bool peer_is_in_groups(const struct peer *peer, const GArray *gids);
