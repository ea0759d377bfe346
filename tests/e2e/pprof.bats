#!/usr/bin/env bats
# Go's tools judge the pprof format.
# shellcheck disable=SC2034,SC2154

load ../helpers
load ../agent

pprof() {
	go_tool pprof -symbolize=none "$@"
}

@test "sample types, labels and hostile names are read" {
	made_up profile.tally <<<$'2000 1 1 10 main start parse\n6000 8 8 20 w\xff|; start </script><b>\xff|;'
	"$TALLYPROF" export -f pprof -o out.pb.gz profile.tally
	run -0 pprof -top -unit=ms out.pb.gz
	[[ $output =~ Type:\ cpu.*6000ms.*'</script><b>\xff\x0a;'.*2000ms.*parse ]]
	pprof -top -sample_index=real -unit=ms out.pb.gz | grep -E '^ *750ms.*script'
	pprof -top -sample_index=samples out.pb.gz | grep -E '^ *2000 .*parse'
	for label in load=1 pid=10 thread=main host=h10; do
		pprof -top -tagfocus=$label out.pb.gz | grep 'accounting for 2s'
	done
	pprof -top -tagfocus=process=made out.pb.gz | grep 'accounting for 8s'
	"$TALLYPROF" export -f pprof --real-time --load-frames -o out.pb.gz profile.tally
	run -0 pprof -top out.pb.gz
	says "Type: real"
	says "LOAD 8"
}

@test "mappings, build IDs, inlined frames and start lines; the addresses lead pprof to the same function" {
	for kind in -pie -no-pie; do
		two_units gcc app $kind
		capture_everywhere app made.tally '<mix_there'
		"$TALLYPROF" export -f pprof -o out.pb.gz made.tally
		run -0 pprof -raw out.pb.gz
		[[ $output =~ mix_step\ [^\ ]*mixer.h:6[:0]*\ s=4.*mix_there\ [^\ ]*there.c:14[:0]*\ s=9 ]]
		says "app $(info '.binaries[0].build_id' made.tally) [FN][FL][LN][IN]"
		pprof -top -symbolize=local:force out.pb.gz | grep -E '100% .* mix_there'
	done
}

# bats test_tags=slow
@test "go build -pgo inlines a hot call because of our profile" {
	need_bpf
	! go_is_old || skip "this Go is older than 1.21, and has no -pgo"
	go_build busy
	record -f pprof -o busy.pprof -- ./busy 1500
	inlined='inlining call to scramble'
	run -0 go_build plain -gcflags=-m
	[[ $output != *$inlined* ]]
	run -0 go_build guided -gcflags=-m -pgo=busy.pprof
	says "$inlined"
}

# Prints "ADDRESS FUNCTION FILE:LINE START-LINE" for each frame of a pprof file's locations.
frames_by_pprof() {
	pprof -raw "$1" | sed -n '/^Locations/,/^Mappings/p' | sed -E 's/:0 s=/ s=/; s/\(\)$//' | awk '
		$2 ~ /^0x/ { address = substr($2, length($2) > 11 ? length($2) - 8 : 3); sub(/^0*/, "", address); $1 = $2 = $3 = "" }
		/ s=/ { $0 = $0; sub(/s=/, "", $NF); print address, $1, $(NF - 1), $NF }'
}

# The same for the addresses on standard input, by a binary's DWARF.
frames_by_dwarf() {
	sed 's/^/0x/' | llvm-symbolizer-19 --obj="$1" --output-style=JSON | "$JQ" -r '.Address[2:] as $address |
		.Symbol[] | "\($address) \(.FunctionName) \(.FileName):\(.Line) \(.StartLine)"'
}

# table_equals_dwarf GO-FLAG...
table_equals_dwarf() {
	! go_is_old || skip "this Go is older than 1.21"
	go_build full "$@"
	strip -o stripped full
	llvm-objdump-19 --no-show-raw-insn --disassemble-symbols=main.shuffle,runtime.mallocgc,runtime.findRunnable full |
		sed -n '/int3/d; s/^ *\([0-9a-f]\+\): .*/\1/p' >addresses
	sed 's/$/ 1/' addresses | "$BUILD/tests/tools/make_capture" stripped made.tally
	"$TALLYPROF" export -f pprof -o out.pb.gz made.tally
	frames_by_pprof out.pb.gz | sort -sk1,1 >ours
	frames_by_dwarf full <addresses | sort -sk1,1 >theirs
	diff ours theirs
	(($(wc -l <ours) > $(wc -l <addresses) + 100))
}

@test "a stripped Go program's own table gives the lines and inlined calls that its DWARF gave" {
	table_equals_dwarf
}

# bats test_tags=slow
@test "so does that of a position-independent one, by either linker" {
	table_equals_dwarf -buildmode=pie
	table_equals_dwarf -buildmode=pie -ldflags=-linkmode=external
}

@test "windows of a Go program get its lines from where it ran, or a message says that they lack them" {
	need_bpf
	! go_is_old || skip "this Go is older than 1.21"
	go_build busy -ldflags='-s -w'
	start ./busy 600000
	target=$pid
	start_agent
	await_whole_window
	stop_agent
	kill "$target"
	has_start_lines() {
		run -0 "$TALLYPROF" export -f pprof -o out.pb.gz "$@" spool
		pprof -raw out.pb.gz | grep -qE 'main\.(fib .*busy.go:1[3-7][:0]* s=13|shuffle .*busy.go:[34][0-9][:0]* s=34)'
	}
	has_start_lines
	[[ $output != *"no start lines"* ]]
	mv busy moved
	has_start_lines && false
	says "have no start lines, which \`go build -pgo\` needs; give that build with --binary"
	has_start_lines --binary moved
}
