/*
 * One source file of a large C++ program: containers, strings, streams and lambdas over types of
 * its own. The benchmark compiles it in a few variants, and links copies with m0000 renamed.
 */
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

void enroll(long (*run)(long));

namespace m0000
{

long requests;

template <int N> struct key {
	long id;
	std::string name;

	bool operator<(const key &other) const
	{
		return std::tie(id, name) < std::tie(other.id, other.name);
	}
};

template <int N> struct order {
	key<N> owner;
	std::variant<long, double, std::string> price;
	std::vector<key<N>> items;
};

static inline long scramble(long seed)
{
	return (seed * 2654435761u >> 7) % 97;
}

template <int N> class book
{
	std::map<key<N>, std::shared_ptr<order<N>>> open;
	std::unordered_map<long, std::deque<order<N>>> by_customer;
	std::set<key<N>> seen;
	std::vector<std::function<long(const order<N> &)>> rules;

      public:
	void fill(long seed)
	{
		for (long i = 0; i < 20 + VARIANT; i++) {
			key<N> owner{ scramble(seed + i), std::to_string(i * N) };
			auto made = std::make_shared<order<N>>(order<N>{ owner, i, { owner } });

			open[owner] = made;
			by_customer[owner.id % 7].push_back(*made);
			seen.insert(owner);
		}
		rules.push_back([seed](const order<N> &one) { return one.owner.id ^ seed; });
	}

	long settle()
	{
		std::vector<order<N>> all;
		std::ostringstream log;

		for (auto &[customer, orders] : by_customer)
			all.insert(all.end(), orders.begin(), orders.end());
		std::stable_sort(all.begin(), all.end(),
				 [](auto &a, auto &b) { return a.owner < b.owner; });
		std::visit([&](auto &price) { log << price; }, all[0].price);
		return rules[0](all.back()) + log.str().size() + seen.count(all[0].owner);
	}
};

template <int N> long trade(long seed)
{
	book<N> day;

	day.fill(seed);
	if constexpr (N > 0)
		return day.settle() + trade<N - 1>(seed + 1);
	return day.settle();
}

long serve(long seed)
{
	requests++;
	return trade<VARIANT>(seed); // the probed line
}

static const bool enrolled = (enroll(serve), true);

} // namespace m0000
