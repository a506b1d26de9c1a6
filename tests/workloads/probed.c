/* Calls whose number and arguments are known, for probes. It is silent, and checks its sums. */
#include <stdbool.h>

#define CALLS 60

#ifdef __clang__
#define CALLED __attribute__((noinline))
#else
#define CALLED __attribute__((noipa))
#endif

enum colour {
	RED = -1,
	GREEN = 7
};

struct inner {
	short cells[2][3];
	union {
		long whole;
		unsigned char low;
	};
};

struct request {
	int kind;
	unsigned int small : 3, wide : 11;
	int negative : 4;
	enum colour colour;
	char tag[8];
	struct inner inner;
	struct request *next;
};

struct pair {
	long first;
	long second;
};

int level = -5;
const char *motto = "onward";
long zeroed[4];
__thread int own;
volatile long sink;

CALLED int handle(struct request *req, const char *name, signed char delta, bool flag)
{
	int doubled = 2 * req->kind;

	sink = doubled + name[0] + delta + flag;
	sink = doubled; /* line: stored */

	return -req->kind;
}

CALLED void many(int a, double real, int b, int c, int d, int e, int f, long g, short h)
{
	sink = a + (long)real + b + c + d + e + f + g + h;
}

CALLED void split(struct pair pair)
{
	sink = pair.first;
	sink = pair.second;
}

/* What follows its prologue is the head of a loop. */
CALLED void count_down(int rounds)
{
	do
		sink = rounds;
	while (--rounds);
}

CALLED void look_at(int *number)
{
	sink = *number;
}

CALLED void escape(int taken)
{
	look_at(&taken);
	sink = 0; /* line: escaped */
}

CALLED void forget(int lost, int kept)
{
	look_at(&level);
	sink = kept; /* line: forgotten */
	(void)lost;
}

static inline __attribute__((always_inline)) void note(long mark)
{
	sink = mark;
}

CALLED void left(long number)
{
	sink = 0;
	note(number);
}

CALLED void right(void)
{
	sink = 0;
	note(-9);
}

int main(void)
{
	struct request last = { .kind = 99, .inner = { .cells[1][2] = -12, .whole = 0x1ff } };
	struct request first = { 0, 5, 1234, -2, RED, "tag", .next = &last };
	int sum = 0;

	zeroed[2] = 42;
	for (int i = 0; i < CALLS; i++) {
		first.kind = i % 3;
		sum += handle(&first, i % 2 ? "odd" : "even", -3, true);
		many(1, 0.5, 2, 3, 4, 5, 6, 7, -8);
		split((struct pair){ 10, 20 });
		count_down(4);
		escape(77);
		forget(1, 2);
		left(8);
		right();
	}
	return sum != -CALLS;
}
