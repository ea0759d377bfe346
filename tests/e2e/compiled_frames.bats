#!/usr/bin/env bats
# The unwinder at every instruction of what each compiler makes.

load ../helpers
load ../exact

setup_file() {
	need_bpf
}

@test "gcc's and clang's frames are walked rightly, and cut only where their rules are missing or stale" {
	for compiler in "gcc -O2" "gcc -O0" "clang-14 -Os" "clang-19 -O3 -fno-omit-frame-pointer -fcf-protection"; do
		echo "$compiler"
		# shellcheck disable=SC2086
		compile ${compiler%% *} app steps.c ${compiler#* } -fPIE -pie
		walks_rightly ./app generated
		# In this layout a file offset is an address. gcc's rules for the epilogue of `realigned` are stale.
		sed -n 's/^no_rule: app+\([^ ]*\).*/\1/p' walks | addr2line -f -e app | sed -n '1~2p' | sort -u >functions
		run -1 grep -vxE '_init|_fini|frame_dummy|(de)?register_tm_clones|__do_global_dtors_aux|realigned' functions
		run -1 grep -vE '^(no_rule: app\+|whole=)' walks
	done
}
