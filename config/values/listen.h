/* The value of --listen. No name is ever looked up. Any thread. */
#pragma once

#include <netinet/in.h>

#include "config/values/value.h"

/* Of the family AF_UNSPEC if none was given. */
union listen_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

extern const struct value_type value_listen; /* union listen_address */

bool listen_is_loopback(const union listen_address *address);

/* Of HOST or HOST:PORT, as in a URL. */
bool listen_names_loopback(const char *text);

/* ADDR:PORT, as in a URL. To be freed. */
char *listen_describe(const union listen_address *address);
