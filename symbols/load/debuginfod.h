/* Debug files from debuginfod servers. The client library is large, and loaded only on request. */
#pragma once

#include "symbols/elf/elf_file.h"

struct debuginfod_server;

/*
 * NULL if `urls` is, or if the library is missing; "" stands for $DEBUGINFOD_URLS. The library is
 * configured by the environment alone, so call this while the process has only one thread.
 */
struct debuginfod_server *debuginfod_server_new(const char *urls);
void debuginfod_server_free(struct debuginfod_server *server);

/* Any thread that may wait for the network. Only a file with that build id is returned. */
struct elf_file *debuginfod_server_fetch(const struct debuginfod_server *server,
					 const uint8_t *build_id, size_t size);
