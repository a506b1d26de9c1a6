/* cmocka, after the headers that it needs but does not include. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
