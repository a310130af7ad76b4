#compdef lempctl

_lempctl() {
  local program=${(Q)words[1]}
  local -a answer found
  whence -p -- "$program" >/dev/null || program=lempctl
  answer=("${(@f)$(command "$program" __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
  compset -P 1 '-*='
  case $answer[1] in
  files) _files ;;
  folders) _files -/ ;;
  words)
    found=("${(@)answer[2,-1]/$'\t'/:}")
    _describe lempctl found
    ;;
  *) return 1 ;;
  esac
}

# This file is either loaded from fpath, as the function's body, or sourced.
if [[ $funcstack[1] == _lempctl ]]; then _lempctl "$@"; else compdef _lempctl lempctl; fi
