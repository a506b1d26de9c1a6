/* The outlet of --listen: profiles, metrics and a flame graph over HTTP. Display thread. */
#pragma once

#include "display/export/exporter.h"

extern const struct exporter_ops server_exporter;
