/* Debug files from debuginfod servers. The client library is large, and loaded only on request. */
#pragma once

#include "symbols/elf/elf_file.h"

struct debug_server;

/*
 * NULL if `urls` is, or if the library is missing; "" stands for $DEBUGINFOD_URLS. The library is
 * configured by the environment alone, so call this while the process has only one thread.
 */
struct debug_server *debug_server_new(const char *urls);
void debug_server_free(struct debug_server *server);

/* Any thread that may wait for the network. Only a file with that build id is returned. */
struct elf_file *debug_server_fetch(const struct debug_server *server, const uint8_t *build_id,
				    size_t size);
