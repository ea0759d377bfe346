// Parses, prints and converts JSON with nlohmann/json.
#include <nlohmann/json.hpp>

#include "documents.h"

int main(int argc, char **argv)
{
	long rounds = read_arguments(argc, argv);
	std::string text = document();
	size_t sum = 0;

	while (rounds--) {
		auto parsed = nlohmann::json::parse(text);

		sum += parsed.dump(1).size() + (nlohmann::json::from_cbor(nlohmann::json::to_cbor(parsed)) == parsed);
	}
	printf("%zu\n", sum);
}
