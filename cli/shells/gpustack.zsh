#compdef gpustack gpu-stack
# Completion of gpustack for zsh. It asks the program, so it stays right after an upgrade.
_gpustack() {
  local -a typed answer choices
  typed=("${(@Q)words[1,CURRENT-1]}")
  typed=("${(@)typed/#\~\//$HOME/}")
  compset -P 1 '--*=' && typed+=("${IPREFIX%=}")
  answer=("${(@f)$(command "$typed[1]" completions -- "${(@)typed[2,-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
  case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    programs) _command_names -e || _files ;;
    words)
      choices=("${(@)answer[2,-1]//:/\\:}")
      choices=("${(@)choices/$'\t'/:}")
      _describe gpustack choices
      ;;
  esac
}

# On $fpath this file is the function's body. Otherwise it is being sourced.
if [[ $funcstack[1] == _gpustack ]]; then
  _gpustack "$@"
else
  compdef _gpustack gpustack gpu-stack
fi
