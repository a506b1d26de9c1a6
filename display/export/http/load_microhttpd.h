/*
 * libmicrohttpd, loaded on request. It brings GnuTLS along, which would cost every run of ktop
 * nearly 3 MB. Display thread.
 */
#pragma once

#include <glib.h>
#include <microhttpd.h>
#include <stdbool.h>

#define MHD_FUNCTIONS(X)               \
	X(start_daemon)                \
	X(stop_daemon)                 \
	X(get_daemon_info)             \
	X(get_timeout)                 \
	X(run)                         \
	X(get_connection_info)         \
	X(lookup_connection_value)     \
	X(suspend_connection)          \
	X(resume_connection)           \
	X(create_response_from_buffer) \
	X(add_response_header)         \
	X(queue_response)              \
	X(destroy_response)

#define MHD_MEMBER(name) typeof(MHD_##name) *(name);

struct mhd {
	MHD_FUNCTIONS(MHD_MEMBER)
};

bool mhd_load(struct mhd *mhd, GError **error);
