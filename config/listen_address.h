/* The values of --listen and --listen-allow. No host name is ever looked up. Any thread. */
#pragma once

#include <glib.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

/* Of the family AF_UNSPEC if none was given. */
union listen_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Who on this machine is served, besides root and ktop's own user. */
struct listen_allow {
	bool all;
	GArray *uids; /* NULL if none was given, like the next */
	GArray *gids;
};

/* PORT or HOST:PORT. False if the text is neither. */
bool listen_parse(const char *text, union listen_address *address);

bool listen_is_loopback(const union listen_address *address);
bool listen_is_wildcard(const union listen_address *address);

/* Of HOST or HOST:PORT, as in a URL. */
bool listen_names_loopback(const char *text);

/* ADDR:PORT, as in a URL. To be freed. */
char *listen_describe(const union listen_address *address);
