#!/usr/bin/env bats
# Stacks and names of the binaries that people really run.
# bats file_tags=statistical

load ../helpers

setup_file() {
	need_bpf
}

# Sets $server. It listens on a socket in the test's directory.
start_redis_under_load() {
	start redis-server --port 0 --unixsocket redis.sock --save '' >/dev/null
	server=$pid
	eventually test -S redis.sock
	start redis-benchmark -s redis.sock -l -P 32 -r 100000 -n 20000 -t set,get,sadd,zadd -q >/dev/null
}

# The share in tenths of a percent of stacks that hold each function, from folded lines.
inclusive_shares() {
	awk '{
		all += n = $NF
		sub(/ [0-9]+$/, "")
		delete seen
		for (i = split($0, frames, ";"); i > 1; i--)
			if (!seen[frames[i]]++) sum[frames[i]] += n
	} END { for (name in sum) print name, int(1000 * sum[name] / all) }' "$1"
}

@test "Redis: 99% of stacks reach an entry, and its top 20 agree with perf's DWARF mode" {
	start_redis_under_load
	perf record -q -N -e cpu-clock -F 991 --call-graph dwarf -m 16M -p "$server" -- \
		"$TALLYPROF" record -p "$server" -d 4
	between 99 "$(whole_share)" 100
	fold
	between 95 "$(share ';_start;.*;main;aeMain')" 100
	# Only Redis's own functions: the two tools choose differently among libc's aliases.
	perf script --no-inline -F ip,sym,dso | awk '
		/redis/ && !/unknown|@plt/ { stack = ";" $2 stack }
		!NF && stack { print "redis" stack, 1; stack = "" }' >perf.folded
	inclusive_shares folded >ours
	inclusive_shares perf.folded | sort -k2,2rn | head -n 20 >theirs
	between 20 "$(wc -l <theirs)" 20
	# Four standard errors of the difference of two shares near one half.
	margin=$(info '4000 * (0.5 / .samples | sqrt) | ceil')
	while read -r name share; do
		echo "$name"
		between $((share - margin)) "$(awk -v name="$name" '$1 == name { print $2 }' ours)" $((share + margin))
	done <theirs
}

@test "Debian's python3" {
	record -- /usr/bin/python3 -c '
import json, re, time
while time.process_time() < 3:
    re.findall("[0-9]+", json.dumps(sorted(str(i * i) for i in range(20000))))'
	between 99 "$(whole_share)" 100
	fold
	between 98 "$(share ';_start;.*;Py_BytesMain')" 100
}

@test "C++: names are demangled in the views" {
	compile g++ shapes shapes.cc -O2 -g
	record -- ./shapes 1000
	between 99 "$(whole_share)" 100
	fold
	between 20 "$(share ';main;geometry::rank;.*;geometry::Polygon::perimeter')" 100
}

@test "Rust, in both manglings: demangled in the views, linkage names for the compiler" {
	for flags in "" -Csymbol-mangling-version=v0; do
		rustc -O -g $flags -o busy "$TESTS/parts/busy.rs"
		record -- ./busy 1000
		between 99 "$(whole_share)" 100
		fold
		between 10 "$(share ';_start;.*;busy::main;busy::tally_words')" 100
		"$TALLYPROF" export -f llvm profile.tally | grep -E '^_(ZN|R).*4busy.*11tally_words'
	done
}

@test "Go: as built, stripped, and stripped by an external linker" {
	for flags in "" "-s -w" "-s -w -linkmode=external"; do
		go_build busy -ldflags="$flags"
		record -- ./busy 2000
		fold
		between 99 "$(whole_share)" 100
		between 20 "$(share '^busy;runtime.goexit;main.main.func1;main.shuffle')" 90
		between 100 "$(share '^busy;runtime.goexit;main.main.func1(;main.fib)+$' ';main.fib$')" 100
	done
}

@test "node --perf-basic-prof: JavaScript functions are named, under their callers" {
	echo 'function inner(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) % 1000003; return s; }
		function outer() { for (const end = Date.now() + 1500; Date.now() < end;) inner(100000); }
		outer();' >busy.js
	# shellcheck disable=SC2016
	record -- sh -c 'echo $$ >pid; exec node --perf-basic-prof --no-turbo-inlining \
		--interpreted-frames-native-stack busy.js'
	rm -f "/tmp/perf-$(<pid).map"
	fold
	between 60 "$(share '[:*~^]outer [^;]*;[^;]*[:*~^]inner ')" 100
	between 60 "$(share ';_start;.*node::Start.*inner ')" 100
}

@test "OpenSSL's assembly for AES-GCM and RSA" {
	record -- openssl speed -seconds 1 -bytes 16384 -evp aes-256-gcm rsa2048
	between 99 "$(whole_share)" 100
}

@test "clang, with its 120 MB libLLVM" {
	record -- clang-19 -O1 -c /usr/share/duktape/duktape.c -o /dev/null
	between 99 "$(whole_share)" 100
	fold
	between 50 "$(share ';_start;.*;cc1_main;.*llvm::')" 100
}
