/* Functions that share bare names take turns. Each claims a source file of its own. */
#include "workload.h"

#define INLINED __attribute__((always_inline))
#define SPIN(turns)                     \
	for (int i = turns; i > 0; i--) \
	__asm__ volatile("")

/* clang-format off */
namespace {
#line 1 "a"
struct A { INLINED void run() { SPIN(1000001); } };
#line 1 "b"
struct B { INLINED void run() { SPIN(1000002); } };
}
#line 1 "int"
static inline INLINED void overload(int) { SPIN(1000003); }
#line 1 "double"
static inline INLINED void overload(double) { SPIN(1000004); }
#line 1 "inlined"
inline INLINED void mix(int) { SPIN(1000005); }
#line 1 "called"
NAMED void mix(double) { SPIN(1000006); }
#line 1 "both"
inline INLINED void twice(int) { SPIN(1000007); }
#line 1 "local"
static inline INLINED void local(int) { SPIN(1000008); }
#line 1 "rest"
NAMED void twice(double) { SPIN(1); }
static NAMED void local(double) { SPIN(2); }

int main()
{
#line 1 "first"
	auto first = []() INLINED { SPIN(1000009); };
#line 1 "second"
	auto second = []() INLINED { SPIN(1000010); };
#line 1 "lambda"
	auto third = [](int) INLINED { SPIN(1000011); };
#line 1 "rest"
	void (*volatile copies[])(int) = { twice, local };
	auto volatile third_copy = &decltype(third)::operator();

	while (cpu_microseconds() < 600000) {
		A().run(), B().run();
		overload(1), overload(1.0);
		mix(1), mix(1.0);
		first(), second();
		third(1), (third.*third_copy)(1);
		twice(1), copies[0](1), twice(1.0);
		local(1), copies[1](1), local(1.0);
	}
	return 0;
}
