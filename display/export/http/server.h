/*
 * A read-only HTTP server that never blocks, and gives no client more than a bounded share of
 * time and memory. A connection carries one request, which reaches the handler only if it is a
 * GET or a HEAD for this host, and not from a local user who is barred. Display thread.
 */
#pragma once

#include "config/listen_address.h"

struct http;
struct request;

struct reply {
	const char *type;
	const char *policy; /* of content security; NULL allows nothing */
	GBytes *body;	    /* shared by all who are sent it */
};

struct http_handler {
	/* Replies or refuses, now or later. Until then the request waits without a limit. */
	void (*ask)(void *context, struct request *request, const char *path);
	/* The client of a waiting request has left. The request is gone on return. */
	void (*abandon)(void *context, struct request *request);
	void *context;
};

struct http *http_open(const union listen_address *address, const struct listen_allow *allow,
		       const struct http_handler *handler, GError **error);

/* No request may be waiting. Replies under way get a moment to leave. */
void http_close(struct http *http);

/* With the port that was picked. */
const char *http_address(const struct http *http);

/* As an outlet's fd() and serve(). A reply that was given later leaves with the next call. */
int http_fd(const struct http *http);
int64_t http_serve(struct http *http);

/* Only during ask(). NULL if there is none. */
const char *http_argument(const struct request *request, const char *name);

/* The same for all requests of one program at one address. Only during ask(). */
unsigned int http_client(const struct request *request);

/* The handler must forget the request after either. */
void http_reply(struct request *request, const struct reply *reply);
void http_refuse(struct request *request, unsigned int status, const char *reason);
