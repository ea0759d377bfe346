#!/usr/bin/env bash
# manual.sh TALLYPROF DIR: writes a manual page for the program and for each command, from their --help.
set -euo pipefail

tallyprof=$1
folder=$2
help=$("$tallyprof" --help)
mapfile -t commands < <(sed -n '/^Commands/,/^$/s/^  \([a-z][a-z]*\).*/\1/p' <<<"$help")

# page NAME SUMMARY SEE-ALSO, with the help on standard input.
page() {
	printf '.TH "%s" 1 "" "%s"\n.SH NAME\n%s \\- %s\n' "${1^^}" "$("$tallyprof" --version)" "$1" "$2"
	sed -E 's/\\/\\e/g; s/-/\\-/g; s/^[.\x27]/\\\&&/
		/^tallyprof: /d
		s/^Usage: (.*)/.SH SYNOPSIS\n\1\n.SH DESCRIPTION/
		s/^([A-Z][a-z]*)( \((.*)\))?:$/.SH \U\1\E\n.nf\n\3/' | sed '/^$/d'
	printf '.SH "SEE ALSO"\n%s\n' "$3"
}

mkdir -p "$folder"
others=$(printf 'tallyprof\\-%s(1), ' "${commands[@]}")
page tallyprof "$(sed -n '1s/^tallyprof: //p' <<<"$help")" "${others%, }" <<<"$help" >"$folder/tallyprof.1"
for command in "${commands[@]}"; do
	"$tallyprof" "$command" --help |
		page "tallyprof-$command" "$(sed -n "/^Commands/,/^$/s/^  $command  *//p" <<<"$help")" 'tallyprof(1)' \
			>"$folder/tallyprof-$command.1"
done
