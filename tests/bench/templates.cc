/* Some seconds of work for a C++ compiler. */
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

template <typename Text> size_t count_words(const Text &text, const Text &pattern)
{
	using matches = std::regex_iterator<typename Text::const_iterator>;
	std::basic_regex<typename Text::value_type> word(pattern);
	std::map<Text, std::vector<long>> places;

	for (matches match(text.begin(), text.end(), word); match != matches(); ++match)
		places[match->str()].push_back(match->position());
	for (auto &entry : places)
		std::stable_sort(entry.second.rbegin(), entry.second.rend());
	return places.size();
}

template size_t count_words(const std::string &, const std::string &);
