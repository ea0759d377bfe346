#!/usr/bin/env bats
# Code that is mapped from inside an archive, or from a file that has no symbols for it.
# shellcheck disable=SC2016,SC2154

load ../helpers
load ../exact

TO_CODE="$TO_ORDER;take;in_generated;run_code"

setup_file() {
	need_bpf
}

# library NAME FLAG...: makes NAME.so, in which NAME_outer calls NAME_inner. Its addresses are its offsets.
library() {
	gcc -O2 -g -shared -nostdlib -Wl,--build-id "-DOUTER=$1_outer" "-DINNER=$1_inner" "${@:2}" -o "$1.so" "$TESTS/parts/mapped.c"
}

# address_of NAME PART
address_of() {
	echo $((0x$(nm "$1.so" | awk -v name="$1_$2" '$3 == name { print $1 }')))
}

# store ARCHIVE FILE...: makes a zip in which each begins at a page, and prints where.
store() {
	python3 - "$@" <<-'EOF'
		import struct, sys, zipfile
		with zipfile.ZipFile(sys.argv[1], "w") as archive:
		    for name in sys.argv[2:]:
		        member = zipfile.ZipInfo("lib/" + name)
		        bare = archive.fp.tell() + 34 + len(member.filename)
		        member.extra = struct.pack("<HH", 0xD935, -bare % 4096) + bytes(-bare % 4096)
		        archive.writestr(member, open(name, "rb").read())
		        print(bare + -bare % 4096, end=" ")
		print()
	EOF
}

reaches_entry() {
	order app "as=$1" generated=1
	[[ -e profile.tally ]] && fold && grep -q "^$1;_start" folded
}

# run_mapped THREAD OFFSET PATH: once its table is there, takes 20 faults in that code. Sets $address.
run_mapped() {
	order app "map=$2:$3"
	address=$answer
	eventually reaches_entry "probe-$1"
	order app "as=$1" generated=20
}

@test "each library in a zip is named, and stacks pass through it" {
	library one
	library two -O0 -fomit-frame-pointer
	read -r one two < <(store base.apk one.so two.so)
	serve_recorded app -- "$FAULTS" -
	run_mapped one $((one + $(address_of one outer))) base.apk
	run_mapped two $((two + $(address_of two outer))) base.apk
	finish_recorded app
	counts_only 20 "$TO_CODE;one_outer;one_inner" one
	counts_only 20 "$TO_CODE;two_outer;two_inner" two
	# Offsets are the member's own, so a copy of it serves as the binary.
	holds 'any(.binaries[]; .path == "'"$PWD"'/base.apk!/lib/two.so")'
	"$TALLYPROF" export -f bolt --binary two.so -o - profile.tally | grep two_inner
}

# bats test_tags=slow
@test "so is one in another kind of archive that a running process has mapped, from the first sample on" {
	library one
	library two
	for part in "$FAULTS" one.so two.so; do gzip -c "$FAULTS" | head -c 4096 && dd if="$part" bs=64K conv=sync status=none; done >bundle
	size=$(stat -c %s bundle)
	serve app
	order app "map=$((size - 2 * 65536 - 4096 + $(address_of one outer))):bundle"
	start_counting profile.tally -p "$pid"
	freeze "$recorder"
	order app as=early-one generated=20 "map=$((size - 65536 + $(address_of two outer))):bundle" as=early-two generated=20
	kill -CONT "$recorder"
	eventually reaches_entry probe
	order app as=counted generated=20
	stop_counting
	counts_only 20 '\[cut:no_table\];one_inner' early-one
	counts 0 '.*;one_.*' early-two
	counts_only 20 "$TO_CODE;two_outer;two_inner"
}

# in_own_tmp COMMAND...: serves the workload under that command, with ./tmp as its /tmp.
in_own_tmp() {
	mkdir tmp
	cp "$FAULTS" ./*.so tmp
	serve_recorded app -- "$@" unshare --mount sh -c 'mount --bind tmp /tmp && echo $$ >/tmp/pid && exec /tmp/faults -'
	map=tmp/perf-$(<tmp/pid).map
}

# describe NAME: prints the lines of a perf map for that library's code, which is at $address.
describe() {
	local distance=$(($(address_of "$1" outer) - $(address_of "$1" inner)))
	printf '%x 40 Outer()\n%x %x Inner()\n' "0x$address" $((0x$address - distance)) "$distance"
}

# has ARGUMENT...: as `counts`, of the last checkpoint.
has() {
	fold && counts "$@" >/dev/null
}

# bats test_tags=slow
@test "a perf map names a child's code in a file that is not ELF, even by a late line" {
	library image -O0 -fno-omit-frame-pointer
	{ printf MZ && tail -c +3 image.so; } >dll.so
	in_own_tmp timeout 300
	run_mapped early "$(address_of image outer)" /tmp/dll.so
	eventually has 20 '.*;dll\.so\+0x.*' early
	describe image >"$map"
	order app as=late generated=20
	eventually has 20 '.*' late
	finish_recorded app
	counts_only 20 "$TO_CODE;Outer\(\);Inner\(\)" early
	counts_only 20 "$TO_CODE;Outer\(\);Inner\(\)" late
}

# bats test_tags=slow
@test "in an ELF file it names only what has no symbol, and only for its own process" {
	library lib
	strip -o stripped.so lib.so
	mkdir tmp
	cp "$FAULTS" stripped.so tmp
	for name in app other; do
		serve $name unshare --mount sh -c 'mount --bind tmp /tmp && exec /tmp/faults -'
		order $name "map=$(address_of lib outer):/tmp/stripped.so"
		pids+=("$pid") addresses+=("$answer")
	done
	address=${addresses[0]} describe lib >"tmp/perf-${pids[0]}.map"
	start_counting profile.tally -p "${pids[0]},${pids[1]}"
	order other as=other generated=20
	order app generated=20
	stop_counting
	counts_only 20 "$TO_CODE;lib_outer;Inner\(\)"
	counts_only 20 "$TO_CODE;lib_outer;stripped\.so\+0x[0-9a-f]+" other
}

# bats test_tags=slow
@test "a line that was left by freed code does not name a library that took its place" {
	library lib
	strip -o stripped.so lib.so
	in_own_tmp
	run_mapped loaded "$(address_of lib outer)" /tmp/stripped.so
	inner=$((0x$address - $(address_of lib outer) + $(address_of lib inner)))
	# Around the mapping; the whole of it; and within the function.
	lines=("$((inner - 8192)) 16384" "$((inner / 4096 * 4096)) 4096" "$((inner + 1)) 12")
	for i in "${!lines[@]}"; do
		read -r start size <<<"${lines[i]}"
		printf '%x %x Freed()\n' "$start" "$size" >>"$map"
		order app "as=stale-$i" generated=20
		eventually has 20 '.*' "stale-$i"
	done
	describe lib >>"$map"
	order app as=true generated=20
	eventually has 20 '.*' true
	finish_recorded app
	for i in "${!lines[@]}"; do counts_only 20 "$TO_CODE;lib_outer;stripped\.so\+0x[0-9a-f]+" "stale-$i"; done
	counts_only 20 "$TO_CODE;lib_outer;Inner\(\)" true
}

@test "processes that take turns on a CPU, and swap the files at one address, each keep their own" {
	for name in one two; do
		echo "void ${name}_touch(volatile char *page) { *page = 1; }" | gcc -O2 -shared -fPIC -xc -o $name.so -
	done
	gcc -O2 -Wl,-z,now -o take_turns "$TESTS/parts/take_turns.c"
	[[ $(address_of one touch) == "$(address_of two touch)" ]]
	record_faults -- taskset -c "$(sed -n 's/^Cpus_allowed_list:.*[^0-9]//p' /proc/self/status)" \
		./take_turns "$(address_of one touch)" one.so two.so
	fold
	for name in one two; do
		counts 60 ".*;${name}_touch" $name.so
		counts 60 '.*_touch' $name.so
	done
}
