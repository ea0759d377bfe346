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

@test "a function of very many parts cannot multiply its long name" {
	name=$(printf 'f%01000d' 0)
	# Each part is "je over; ret", and a trap lies between them.
	printf '.globl %s\n%s:\n.rept 8000\n.byte 0x74, 2, 0xc3, 0xcc\n.endr\nret\n' "$name" "$name" >parts.s
	clang-19 --target=x86_64-linux-gnu -shared -nostdlib -fuse-ld=lld -o parts parts.s
	start=0x$(llvm-nm-19 parts | awk '$2 == "T" { print $1 }')
	printf '%x %s\n' $((start)) "$name" $((start + 4 * 500)) "$name" $((start + 4 * 7000)) - >wanted
	names_at parts <wanted >got
	diff wanted got
}
