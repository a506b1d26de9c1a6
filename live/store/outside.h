/* Inside a pid namespace, every task outside it has pid 0, like the idle task. Any thread. */
#pragma once

#define COMM_OUTSIDE "[outside]"
