// Enough inlined library code for 10,000 instructions.
#include <map>
#include <regex>
#include <string>

int main(int argc, char **argv)
{
	std::map<std::string, int> seen;
	std::smatch match;

	for (std::string text = argv[0]; std::regex_search(text, match, std::regex("[a-z]+"));
	     text = match.suffix())
		seen[match.str()]++;
	return seen.empty();
}
