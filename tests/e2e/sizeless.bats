#!/usr/bin/env bats
# Assembly functions whose symbols have no size. parts/sizeless.S says which name each instruction has.

load ../helpers
load ../names

# expected FIELD: "ADDRESS NAME" for each instruction of ./full, by that field of the markers.
expected() {
	{ llvm-nm-19 full | awk '$3 ~ /^\.is\./ { sub(/^0+/, ""); print $1, "!", $3 }' && instructions full -j .text; } |
		awk '{ printf "%16s %s %s\n", $1, $2, $3 }' | LC_ALL=C sort |
		awk -v field="$1" '$2 == "!" { split($3, parts, "."); name = parts[field]; next }
			{ print $1, name == "none" ? "-" : name }'
}

@test "each is named up to its end, and lends its name to nothing after it" {
	for machine in x86_64 aarch64; do
		clang-19 --target=$machine-linux-gnu -shared -nostdlib -fuse-ld=lld -Wl,-Bsymbolic -o full "$TESTS/parts/sizeless.S"
		llvm-strip-19 -o stripped full
		expected 3 >wanted
		between 40 "$(wc -l <wanted)" 60
		names_at full <wanted >got
		diff wanted got
		expected 4 >wanted
		names_at stripped <wanted >got
		diff wanted got
	done
}
