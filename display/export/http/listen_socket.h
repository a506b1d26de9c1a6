/* The listener is the socket of --listen, set up so that no connection can hoard. Any thread. */
#pragma once

#include "config/listen_address.h"

/*
 * Returns the socket or -1, and fills in the port that was picked. The kernel drops a client that
 * takes nothing for `reply_time` milliseconds.
 */
int listen_socket_open(union listen_address *address, int backlog, int reply_time, GError **error);
