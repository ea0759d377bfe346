// Parses and prints TOML with toml11.
#include <sstream>
#include <toml.hpp>

#include "documents.h"

static std::string tables()
{
	std::string text;

	while (text.size() < 10000) {
		text += "\n# " + word() + "\n[[items]]\n";
		for (unsigned i = 1 + below(9); i; i--) {
			std::string scalar = value(0);

			text += "key" + std::to_string(i) + " = ";
			text += scalar == "null" ? "2020-01-02T03:04:05Z" : below(5) ? scalar : '[' + scalar + ", " + scalar + ']';
			text += '\n';
		}
	}
	return text;
}

int main(int argc, char **argv)
{
	long rounds = read_arguments(argc, argv);
	std::string text = tables();
	size_t sum = 0;

	while (rounds--) {
		std::istringstream stream(text);

		sum += toml::format(toml::parse(stream)).size();
	}
	printf("%zu\n", sum);
}
