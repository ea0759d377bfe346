# The names that a binary's instructions get, without running it.
# shellcheck shell=bash disable=SC2154

# instructions BINARY OBJDUMP-OPTION...: "ADDRESS MNEMONIC OPERANDS" for each that is not padding.
instructions() {
	llvm-objdump-19 -d --no-show-raw-insn "${@:2}" "$1" |
		awk '/^ *[0-9a-f]+:/ && $2 !~ /^(int3|nop|data16|udf|\.word|[0-9a-f][0-9a-f]$)/ { sub(/:/, ""); $1 = $1; print }'
}

# names_at BINARY: for each line that begins with an address, "ADDRESS NAME". "-" stands for no name.
names_at() {
	cut -d' ' -f1 >addresses
	sed 's/$/ 1/' addresses | "$BUILD/tests/tools/make_capture" "$1" named.tally
	"$BUILD/tests/tools/list_locations" named.tally | awk '{ print $NF }' | paste -d' ' addresses -
}
