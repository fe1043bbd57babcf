# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completion for dsutrace. All comes from the program itself, so nothing here can fall behind.

# $1 is the program. Those of the image that the line names, or else of the card.
_dsutrace_tracepoints() {
	local i target=()

	for ((i = 2; i < cword; i++)); do
		case ${words[i]} in
		-d | --device) target=(-d "${words[i + 1]}") ;;
		-i | --image | --elf) target=(-i "${words[i + 1]}") ;;
		esac
	done
	"$1" list --json "${target[@]}" 2>/dev/null | grep -oE '"name": ?"\w+:\w+"' | cut -d '"' -f 4
}

_dsutrace() {
	local cur prev words cword choices

	_init_completion -n =: || return
	if ((cword == 1)); then
		choices=$("$1" --help | sed -n '/Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	elif [[ $cur == -* ]]; then
		choices=$("$1" "${words[1]}" --usage 2>/dev/null | grep -oE -- '--[a-z][a-z-]*')
	elif [[ ${words[1]} == @(enable|disable) && $prev != -* || ${words[1]} == record && $prev == @(-e|--event) ]]; then
		choices=$(_dsutrace_tracepoints "$1")
	else
		_filedir
		return
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
	__ltrim_colon_completions "$cur"
}

complete -F _dsutrace dsutrace
