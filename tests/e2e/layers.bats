#!/usr/bin/env bats
# The lint that keeps includes pointing down the layers of user/.

load ../helpers

# check FILE INCLUDE: runs it on a tree of that one file.
check() {
	rm -rf tree
	mkdir -p "tree/${1%/*}"
	echo "#include $2" >"tree/$1"
	"$TESTS/../tools/check_layers.sh" tree
}

@test "a file may include its own layer and those below" {
	check profile/query/a.c '"profile/query/b.h"'
	check profile/query/a.c '"base/b.h"'
	check collect/a.c '<bpf/libbpf.h>'
}

@test "one above, BPF outside collect, a relative path and an unknown folder are each named" {
	while IFS='|' read -r file include complaint; do
		run -1 check "$file" "$include"
		says "$file:1: $complaint"
	done <<-EOF
		profile/a.c|"profile/query/b.h"|profile/ lies below profile/query/
		fleet/sinks/a.h|"fleet/spool.h"|fleet/sinks/ lies below fleet/
		fleet/a.c|<bpf/libbpf.h>|only collect/ may include
		symbolize/a.c|"abi.h"|only collect/ may include
		base/a.c|"../cli/b.h"|name ../cli/b.h by its path
		extra/a.c|<stdio.h>|extra/ is no layer
	EOF
}
