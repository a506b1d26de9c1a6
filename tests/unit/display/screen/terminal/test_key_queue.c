#include "display/screen/terminal/key_queue.h"
#include "tests/unit/support/test.h"
