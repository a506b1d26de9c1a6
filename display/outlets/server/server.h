/* The outlet of --listen: profiles, metrics and a flame graph over HTTP. Display thread. */
#pragma once

#include "display/outlets/outlet.h"

extern const struct outlet_class server_outlet;
