/*
 * A read-only HTTP server that never blocks, and bounds the time and memory that any client gets. A
 * connection carries one request. That reaches the handler only if it is a GET or a HEAD for this
 * host, and does not come from a local user whom --listen-allow excludes. Display thread.
 */
#pragma once

#include "config/listen_address.h"

struct http;
struct request;

struct reply {
	const char *type;
	const char *policy; /* Content-Security-Policy; NULL allows nothing */
	GBytes *body;	    /* referenced, not copied */
};

struct http_handler {
	/* Replies or refuses, now or later. Until then the request waits without a timeout. */
	void (*ask)(void *context, struct request *request, const char *path);
	/* The client of a waiting request has disconnected. The request is invalid on return. */
	void (*abandon)(void *context, struct request *request);
	void *context;
};

struct http *http_open(const union listen_address *address, const struct listen_allow *allow,
		       const struct http_handler *handler, GError **error);

/* No request may be waiting. Replies that are being sent get a moment to finish. */
void http_close(struct http *http);

/* Includes the port that was picked. */
const char *http_address(const struct http *http);

/* As an exporter's fd() and serve(). A deferred reply is sent by the next http_serve(). */
int http_fd(const struct http *http);
int64_t http_serve(struct http *http);

/* Makes http_fd() readable whenever this descriptor is. */
void http_watch(struct http *http, int fd);

/* A query parameter or NULL, and the names of all, for g_strfreev(). Only during ask(). */
const char *http_argument(const struct request *request, const char *name);
char **http_argument_names(const struct request *request);

/*
 * Whether a request that may hold its connection for long should be refused, to leave room for
 * quick ones. It first drops readers that have stalled. Call it only during ask().
 */
bool http_is_crowded(const struct request *request);

/* A hash of the client's address and User-Agent. Call it only during ask(). */
unsigned int http_client(const struct request *request);

/* After either call, the handler must not use the request again. */
void http_reply(struct request *request, const struct reply *reply);
/* `reason` may quote the client or a file: it is escaped. */
void http_refuse(struct request *request, unsigned int status, const char *reason);
