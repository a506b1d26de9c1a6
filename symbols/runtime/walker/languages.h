/* The walkers. Each is a header, and a row with its enum walker_language and its prefix. */
#pragma once

#include "symbols/runtime/walker/go.h"
#include "symbols/runtime/walker/perl.h"
#include "symbols/runtime/walker/php.h"
#include "symbols/runtime/walker/python.h"
#include "symbols/runtime/walker/ruby.h"
#include "symbols/runtime/walker/walk.h"

/* clang-format off */
#define FOR_EACH_WALKER(X) \
	X(WALKER_PYTHON, python) \
	X(WALKER_PHP, php) \
	X(WALKER_PERL, perl) \
	X(WALKER_RUBY, ruby) \
	X(WALKER_GO, go) \
	/* end */
/* clang-format on */
