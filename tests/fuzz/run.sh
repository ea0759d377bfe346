#!/usr/bin/env bash
# run.sh BUILD short|SECONDS [TARGET...]: runs the fuzz targets, and prints TAP. "short" replays the
# kept findings, and tries the same thousand inputs each time. A long run carries on from the
# last one's corpus. What fails is left in BUILD/fuzz/found.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
programs=$(realpath "$1")/sanitized/tests/fuzz
work=$(realpath "$1")/fuzz
length=$2
targets=("${@:3}")
((${#targets[@]})) || mapfile -t targets < <(basename -s _fuzz.c "$here"/*_fuzz.c)

rm -rf "$work"/{seeds,short,tmp}
mkdir -p "$work"/{found,tmp}
export LC_ALL=C FUZZ_SEEDS=$work/seeds TMPDIR=$work/tmp
unset DEBUGINFOD_URLS
"$here/seeds.sh" "$FUZZ_SEEDS"

# fuzz TARGET
fuzz() {
	local corpus=$work/corpus/$1 inputs flags=(-max_total_time="$length" -timeout=10)
	if [[ $length == short ]]; then
		# Compared values include addresses, which differ from run to run.
		corpus=$work/short/$1 flags=(-seed=1 -runs=1000 -use_cmp=0 -use_memmem=0 -reload=0 -timeout=120)
	fi
	mkdir -p "$corpus"
	# As a list, since the order of a folder's entries depends on the file system.
	inputs=$(shopt -s nullglob && printf '%s\n' "$FUZZ_SEEDS/$1"/* "$here/findings/$1"/* | paste -sd,)
	"$programs/$1_fuzz" "${flags[@]}" -max_len=8192 -malloc_limit_mb=256 -print_funcs=0 \
		-artifact_prefix="$work/found/$1-" -seed_inputs="$inputs" "$corpus"
}

status=0 number=0
echo "1..${#targets[@]}"
declare -A job_of
for target in "${targets[@]}"; do
	fuzz "$target" >"$work/$target.log" 2>&1 &
	job_of[$target]=$!
	[[ $length == short ]] || wait $! || true
done
for target in "${targets[@]}"; do
	log=$work/$target.log
	if wait "${job_of[$target]}"; then
		echo "ok $((++number)) - fuzzing $target: $(grep -o '[0-9]* runs' "$log")"
	else
		echo "not ok $((++number)) - fuzzing $target"
		grep -v '^#' "$log" | head -n 60 | sed 's/^/# /' || true
		status=1
	fi
done
exit $status
