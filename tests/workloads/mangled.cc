/* mangled: spins for 200 ms in a member of a class template. */
#include "workload.h"

namespace shapes
{
template <typename Side> struct Box {
	NAMED void spin(Side milliseconds)
	{
		burn(milliseconds);
	}
};
} // namespace shapes

int main()
{
	say_ready();
	shapes::Box<int>().spin(200);
	return 0;
}
