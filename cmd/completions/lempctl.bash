# bash completion for lempctl

_lempctl() {
  local line=${COMP_LINE:0:COMP_POINT} words=() answer=() i piece
  # bash splits words at = and : too, so join the pieces that touch.
  for ((i = 0; i <= COMP_CWORD; i++)); do
    if ((i == 0)) || [[ $line == [[:space:]]* ]]; then words+=(''); fi
    line=${line#"${line%%[![:space:]]*}"}
    piece=${line:0:${#COMP_WORDS[i]}}
    words[-1]+=$piece
    line=${line:${#piece}}
  done
  words[-1]=${words[-1]#[\"\']}

  local program
  program=$(type -P -- "${words[0]}") || program=lempctl
  mapfile -t answer < <("$program" __complete "${words[@]:1}" 2>/dev/null)
  COMPREPLY=()
  case ${answer[0]-} in
  files) compopt -o default 2>/dev/null ;;
  folders) compopt -o dirnames 2>/dev/null ;;
  words)
    local flag=''
    if [[ ${words[-1]} == -*=* && $COMP_WORDBREAKS != *=* ]]; then flag=${words[-1]%%=*}=; fi
    for piece in "${answer[@]:1}"; do COMPREPLY+=("$flag${piece%%$'\t'*}"); done
    ;;
  esac
  return 0
}

complete -F _lempctl lempctl
