/* overloads: spins by turns in two overloads and in a function that has none. */
#include "workload.h"

namespace shapes
{
NAMED void draw(int)
{
	burn(5);
}

NAMED void draw(const char *)
{
	burn(5);
}

NAMED void erase(int)
{
	burn(5);
}
} // namespace shapes

int main()
{
	say_ready();
	for (;;) {
		shapes::draw(1);
		shapes::draw("");
		shapes::erase(1);
	}
}
