#!/usr/bin/env bats
# The names of the stubs that each linker makes. stub_stacks.bats has their unwind rules.

load ../helpers
load ../names

PLT=(-j .plt -j .plt.sec -j .plt.got -j .iplt)

# link MACHINE LINKER FLAG...: makes ./app.
link() {
	echo "$*"
	clang-19 --target="$1-linux-gnu" -O2 -fPIC -nostdlib -fuse-ld="$2" "${@:3}" -o app "$TESTS/parts/stubs.c"
}

# leads_to FUNCTION PATTERN [COPY]: what calls_FUNCTION calls has such a name, up to its first jump.
leads_to() {
	local stub
	stub=$(instructions app --disassemble-symbols="calls_$1" | awk '$2 ~ /^(callq|bl)$/ { print $3 }')
	instructions app --start-address="$stub" --stop-address=$((stub + 24)) |
		awk '!done { print } $2 ~ /^(jmp|br?$|bnd)/ { done = 1 }' | names_at "${3:-app}" | cut -d' ' -f2 | sort -u >got
	# shellcheck disable=SC2053
	[[ $(<got) == $2 ]] || { echo "the stub of $1 is named: $(<got)" && false; }
}

# plt_has NAME...: those are the names of the PLT's instructions, and none is unnamed.
plt_has() {
	instructions app "${PLT[@]}" 2>/dev/null | names_at app | cut -d' ' -f2 | LC_ALL=C sort -u | grep -vxF .plt | diff - <(printf '%s\n' "$@")
}

names_imports() {
	link "$@" -shared -DIMPORTS
	for function in first second addressed indirect; do leads_to $function $function@plt; done
	plt_has {addressed,first,indirect,second}@plt
}

names_ifuncs() {
	link "$@" -static
	leads_to indirect indirect@plt
	plt_has indirect@plt
}

@test "the stubs of an IBT PLT are named in both halves" {
	names_imports x86_64 lld -fcf-protection -Wl,-z,force-ibt
	instructions app -j .plt | awk '$2 == "pushq" && $3 ~ /^\$/' | names_at app | cut -d' ' -f2 >halves
	llvm-readelf-19 -r app | awk '/JUMP_SLOT/ { print $5 "@plt" }' | diff - halves
}

# bats test_tags=slow
@test "x86-64: GNU ld, gold, lld and mold, binding lazily or now, and ifuncs in static programs" {
	for linker in bfd gold lld mold; do
		names_imports x86_64 $linker
		names_imports x86_64 $linker -Wl,-z,now
		names_ifuncs x86_64 $linker
	done
	names_imports x86_64 bfd -Wl,-z,ibtplt
	names_imports x86_64 bfd -Wl,-z,ibtplt,-z,now
	names_ifuncs x86_64 bfd -Wl,-z,ibtplt
	names_imports x86_64 lld -Wl,-z,retpolineplt
	names_imports x86_64 lld -Wl,-z,retpolineplt,-z,now
}

# bats test_tags=slow
@test "arm64: the same, also with landing pads and signed slots" {
	for linker in bfd gold lld mold; do
		names_imports aarch64 $linker
		names_imports aarch64 $linker -Wl,-z,now
		names_ifuncs aarch64 $linker
	done
	for linker in bfd lld; do
		names_imports aarch64 $linker -mbranch-protection=standard -Wl,-z,force-bti
		names_imports aarch64 $linker -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt
		names_ifuncs aarch64 $linker -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt
	done
}

# bats test_tags=slow
@test "arm64: a thunk is named by its symbol, or else by its target" {
	for linker in bfd gold lld; do
		for distance in 0x20000000 0x300000000; do
			echo "PHDRS { near PT_LOAD; far PT_LOAD; }
				SECTIONS { .text 0x400000 : { *(.text*) } :near .far $distance : { *(.far) } :far }" >script
			link aarch64 $linker -DFAR -static -fno-unwind-tables -fno-asynchronous-unwind-tables -Wl,--build-id=none,-T,script
			[[ $linker == gold ]] || leads_to distant '__*distant*'
			llvm-objcopy-19 --wildcard --strip-symbol='__*distant*' app bare
			leads_to distant distant@thunk bare
		done
	done
}

# name_of_first_stub SIZE: in an .iplt of that size, which begins with the code that stubs share.
name_of_first_stub() {
	printf '.section .iplt, "ax"\nfirst: push 0(%%rip)\njmp *0(%%rip)\n.org 16\n.fill %d, 8, 0xc3\n' $(($1 / 8 - 2)) >stubs.s
	clang-19 --target=x86_64-linux-gnu -shared -nostdlib -fuse-ld=lld -o full stubs.s
	llvm-strip-19 -o app full
	llvm-nm-19 full | awk '$3 == "first" { print $1 }' | names_at app | cut -d' ' -f2
}

@test "a section with more stubs than any linker makes is not read as a PLT" {
	[[ $(name_of_first_stub 4096) == .plt ]]
	[[ $(name_of_first_stub $((4 * 1024 * 1024 + 8))) == - ]]
}
