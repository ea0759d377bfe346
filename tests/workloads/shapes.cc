// shapes MS: C++ with templates, members defined apart from their declarations, and a lambda.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "workload.h"

namespace geometry
{
struct Polygon {
	std::vector<int> sides;
	long perimeter() const;
};

inline long Polygon::perimeter() const
{
	long sum = 0;

	for (int side : sides)
		sum += side;
	return sum;
}

KEEP long rank(std::vector<Polygon> &polygons)
{
	std::map<std::string, long> by_name;

	std::sort(polygons.begin(), polygons.end(),
	          [](const Polygon &a, const Polygon &b) { return a.perimeter() < b.perimeter(); });
	for (const Polygon &polygon : polygons)
		by_name[std::to_string(polygon.sides.size())] += polygon.perimeter();
	return by_name.begin()->second;
}
} // namespace geometry

int main(int argc, char **argv)
{
	long ms = number_argument(argc, argv, 1, 1000), total = 0;

	for (unsigned seed = 1; cpu_ms() < ms;) {
		std::vector<geometry::Polygon> polygons(2000);

		for (auto &polygon : polygons) {
			seed = seed * 1103515245 + 12345;
			polygon.sides.assign(3 + seed % 40, seed % 97);
		}
		total += geometry::rank(polygons);
	}
	return total == 42;
}
