#!/usr/bin/env bats
# Go's tools judge the pprof format.

load ../helpers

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
