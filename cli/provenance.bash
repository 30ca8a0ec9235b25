# shellcheck shell=bash
# Completion for provenance, which itself knows its commands, queries and options.
_provenance() {
	local lines words=() word
	# bash splits gc:12 and --at=peak into three words each.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
		if [[ ${#words[@]} -gt 0 && ($word == : || ${words[-1]} == *: && -n $word) ]]; then
			words[-1]+=$word
		elif [[ $word != = ]]; then
			words+=("$word")
		fi
	done
	[[ ${COMP_WORDS[COMP_CWORD]} != = ]] || words+=("")
	COMPREPLY=()
	[[ ${words[-1]} != *:* ]] || return 0
	mapfile -t lines < <("$1" complete-words "${words[@]}" 2>/dev/null)
	COMPREPLY=("${lines[@]:1}")
	[[ ${lines[0]} != files ]] || compopt -o default
	[[ ${COMPREPLY[*]} != *: ]] || compopt -o nospace
}
complete -F _provenance provenance
