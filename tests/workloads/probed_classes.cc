// The same for C++: methods, overloads, references and base classes.
#define CALLED __attribute__((noinline))

volatile long sink;
int stock = 1000; // the member hides it

namespace shop
{
int opened = 9;

struct Label {
	long serial = 31;
};

struct Shelf {
	int stock = 6;
};

struct Cart : Label, Shelf {
	void add(const int &count);
	void add(long count, char unit);
};

CALLED void Cart::add(const int &count)
{
	sink = stock + count;
}

CALLED void Cart::add(long count, char unit)
{
	sink = serial + count + unit;
}
} // namespace shop

int main()
{
	shop::Cart cart;

	for (int i = 0; i < 60; i++) {
		cart.add(4);
		cart.add(5L, 'k');
	}
}
