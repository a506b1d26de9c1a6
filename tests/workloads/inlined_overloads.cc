/* Two overloads that exist only as inlined copies take turns. */
#include "workload.h"

namespace shapes
{
inline __attribute__((always_inline)) void area(int turns)
{
	for (int i = turns; i > 0; i--)
		__asm__ volatile("");
}

inline __attribute__((always_inline)) void area(long turns)
{
	for (long i = turns; i > 0; i--)
		__asm__ volatile("");
}
} // namespace shapes

int main()
{
	while (cpu_microseconds() < 300000) {
		shapes::area(1000000);
		shapes::area(1000000L);
	}
	return 0;
}
