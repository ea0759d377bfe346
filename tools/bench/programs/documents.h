// A JSON document of nested records.
#pragma once

#include <string>

#include "inputs.h"

inline std::string word()
{
	std::string text(2 + below(12), 'a');

	for (char &letter : text)
		letter += below(26);
	return below(20) ? text : text + "\\n\\u00e9";
}

inline std::string value(int depth)
{
	std::string text;

	switch (below(depth ? 10 : 6)) {
	case 0:
		return below(3) ? "true" : "null";
	case 1:
	case 2:
		return std::to_string(below(100000));
	case 3:
		return std::to_string(below(1000000) / 37.0);
	case 4:
	case 5:
		return '"' + word() + '"';
	case 6:
		for (unsigned i = 1 + below(8); i; i--)
			text += (text.empty() ? "" : ", ") + value(depth - 1);
		return '[' + text + ']';
	default:
		for (unsigned i = 1 + below(8); i; i--) {
			text += (text.empty() ? "\"" : ",\n  \"") + word() + "\": ";
			text += value(depth - 1);
		}
		return '{' + text + '}';
	}
}

inline std::string document()
{
	std::string text = "[0";

	while (text.size() < 200000)
		text += ",\n" + value(4);
	return text + ']';
}
