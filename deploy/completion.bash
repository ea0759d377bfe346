# Bash completion for tallyprof. The commands, options and formats come from its own --help.
# shellcheck shell=bash

_tallyprof() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words=
	local help=("${COMP_WORDS[0]}" "${COMP_WORDS[1]}" --help)

	if ((COMP_CWORD == 1)); then
		words=$("${COMP_WORDS[0]}" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\).*/\1/p')
	elif [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]]; then
		words=
	elif [[ $previous == -f || $previous == --format ]]; then
		words=$("${help[@]}" 2>/dev/null | sed -n '/--format/,/--binary/p' | cut -c 29- | awk '/^[a-z]+  / { print $1 }')
	elif [[ $word == -* ]]; then
		words=$("${help[@]}" 2>/dev/null | sed -nE 's/^  (-., |    )(--[a-z0-9-]+).*/\2/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _tallyprof tallyprof
