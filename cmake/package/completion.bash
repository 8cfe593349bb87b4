# Bash completion for whittle. The words come from --help, so they are those of the installed version.
_whittle() {
    local word=${COMP_WORDS[COMP_CWORD]} choices
    if ((COMP_CWORD == 1)) && [[ $word != -* ]]; then
        choices=$("$1" --help | sed -n '/Commands:/,/Options:/s/^  \([a-z]\+\) .*/\1/p')
    elif [[ $word == -* ]]; then
        choices=$("$1" "${COMP_WORDS[@]:1:COMP_CWORD > 1}" --help 2>/dev/null |
            sed -n 's/^  \(-., \|    \)\(--[a-z-]\+\).*/\2/p')
    elif ((COMP_CWORD == 2)) && [[ ${COMP_WORDS[1]} == generate ]]; then
        choices='body terrain'
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}
complete -o default -F _whittle whittle
