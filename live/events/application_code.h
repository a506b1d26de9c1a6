/*
 * Tells the application's code from that of the kernel, the C library and a language's runtime. It
 * goes by names, so a library that it does not know counts as the application. Display thread.
 */
#pragma once

#include "live/store/location.h"

bool location_is_application(const struct location *location);
