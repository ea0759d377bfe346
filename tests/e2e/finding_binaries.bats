#!/usr/bin/env bats
# The sampled file is found and told apart, however it was linked, loaded, hidden or replaced.
# shellcheck disable=SC2016

load ../helpers

setup_file() {
	need_bpf
}

# build_spin OUTPUT FLAG...
build_spin() {
	compile clang-19 "$1" spin.c "${PROFILING_FLAGS[@]}" "${@:2}"
}

# Another build, whose functions have other names but the same places.
build_twin() {
	build_spin "$1" -Dhot_a=new_a -Dhot_b=new_b "${@:2}"
}

is_three_to_one() {
	fold
	between 65 "$(share ';spin_main;hot_a$' ';hot_[ab]$')" 85
	between 70 "$(share ';_start;.*;spin_main;hot_[ab]$')" 100
}

hot_lines() {
	"$TALLYPROF" export -f llvm --counts raw "$@" profile.tally 2>/dev/null >app.prof
	line_counts app.prof | awk '/^hot_/ && $NF > 20 { sub(/[.:].*/, "", $2); print $1, $2 }' | sort -u | xargs
}

@test "bfd and lld, as PIE or not, static or a library, give 3:1 on the same lines" {
	echo 'int spin_main(int, char **); int main(int c, char **v) { return !!spin_main(c, v); }' >main.c
	for linker in bfd lld-19; do
		for kind in "-fPIE -pie" -no-pie -static "-fPIE -static-pie" "-fPIC -shared -DAS_LIBRARY"; do
			# shellcheck disable=SC2086
			build_spin app -fuse-ld=$linker $kind
			command=./app
			[[ $kind != *shared* ]] || { clang-19 -o main main.c ./app && command=./main; }
			record -- $command 500
			is_three_to_one
			[[ $(hot_lines --binary app) == "hot_a 2 hot_b 2" ]]
		done
	done
}

@test "text that was moved to anonymous memory gives the same profile" {
	gcc -D_GNU_SOURCE -shared -fPIC -o remap.so "$TESTS/parts/remap.c"
	for linker in bfd lld-19; do
		build_spin app -fuse-ld=$linker
		record -- env LD_PRELOAD=./remap.so ./app 600
		is_three_to_one
		[[ $(hot_lines) == "hot_a 2 hot_b 2" ]]
	done
}

@test "one binary at many addresses gives one profile" {
	record -- bash -c '"$0" 300 a; "$0" 300 b' "$WORKLOADS/spin"
	holds '[.binaries[] | select(.path | endswith("/spin"))] | length == 1'
	[[ $(hot_lines) == "hot_a 2 hot_b 2" ]]
}

@test "a binary that was replaced while it ran keeps its own names" {
	build_spin app
	build_twin next
	start ./app 600000
	old=$pid
	eventually grep -q /app "/proc/$old/maps"
	mv next app
	start ./app 600000
	record -p "$old,$pid" -d 500ms
	fold
	between 20 "$(share ';main;spin_main;hot_[ab]$')" 80
	between 20 "$(share ';main;spin_main;new_[ab]$')" 80
}

@test "so does one that is overwritten in place between two runs" {
	build_spin app
	build_twin next
	record -- bash -c './app 300; cp next app; ./app 300'
	fold
	between 30 "$(share ';hot_[ab]$')" 60
	between 30 "$(share ';new_[ab]$')" 60
}

@test "in a container, the path of another file on the host does not mislead" {
	build_spin inside
	build_twin app
	record -- unshare --mount sh -c 'mount --bind inside app; exec ./app 500'
	is_three_to_one
}

@test "overlayfs" {
	grep -qw overlay /proc/filesystems || skip "this kernel has no overlayfs"
	mkdir lower other merged
	build_spin lower/app
	record -- unshare --mount sh -c 'mount -t overlay -o lowerdir=lower:other none merged; merged/app 500'
	is_three_to_one
}

@test "a debuglink is followed inside the container, and another build's file is rejected" {
	mkdir private
	compile gcc app inlined.c -O2 -g
	compile gcc other inlined.c -O1 -g
	objcopy --only-keep-debug app app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug app
	inside='mount -t tmpfs tmpfs private; cp app private; cp "$0" private/app.debug; private/app 400'
	record -- unshare --mount sh -c "$inside" app.debug
	fold
	between 10 "$(share ';main;bubble_sort;order_pair')" 100
	run -0 record -- unshare --mount sh -c "$inside" other
	says "another build"
	fold
	between 80 "$(share ';app\+0x[0-9a-f]+$')" 100
}

@test "a debuglink to a FIFO, or out of the process's root, is not followed" {
	mkdir root
	compile gcc root/app inlined.c -O2 -g -static -Wl,--build-id=none
	objcopy --only-keep-debug root/app app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug root/app
	for plant in "mkfifo root/app.debug" "ln -s $PWD/app.debug root" "ln -s ../app.debug root"; do
		rm -f root/app.debug
		$plant
		record -- chroot root /app 300
		fold
		between 80 "$(share ';app\+0x[0-9a-f]+$')" 100
	done
}

@test "builds with no build ID, a short one or the same one stay apart" {
	for id in none fast 0x1234abcd; do
		build_spin one -fuse-ld=lld-19 -Wl,--build-id=$id
		build_twin two -fuse-ld=lld-19 -Wl,--build-id=$id -O0
		record -- bash -c './one 200; ./two 200'
		fold
		between 90 "$(share '^one;.*hot_[ab]$' '^one;.*_[ab]$')" 100
		between 90 "$(share '^two;.*new_[ab]$' '^two;.*_[ab]$')" 100
	done
}

@test "of a stripped copy and its original, the richer names both" {
	build_spin full
	strip -o stripped full
	record -- bash -c './stripped 300; ./full 300'
	fold
	between 80 "$(share '^stripped;.*;hot_[ab]$' '^stripped;')" 100
}

@test "500 runs of 20 ms are named, though each process is gone by the drain" {
	record -- "$WORKLOADS/repeat" 500 "$WORKLOADS/spin" 20
	holds '.named_leaves > 0.95 * .samples'
	accounts_balance
}

@test "code described by .debug_frame alone, and code with a frame pointer alone, is unwound" {
	for flags in -g "-g0 -fno-omit-frame-pointer"; do
		# shellcheck disable=SC2086
		compile clang-19 app spin.c -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables $flags
		record -- ./app 600
		is_three_to_one
	done
}
