# Completion of gpustack for bash. It asks the program, so it stays right after an upgrade.
_gpustack() {
  local word words=() answer=()
  # bash splits --flag=value into three words.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
    [[ $word == = ]] || words+=("${word/#\~\//$HOME/}")
  done
  [[ ${COMP_WORDS[COMP_CWORD]} != = ]] || words+=("")
  mapfile -t answer < <(command "${COMP_WORDS[0]/#\~\//$HOME/}" completions -- "${words[@]}" 2>/dev/null)
  COMPREPLY=()
  case ${answer[0]-} in
    files) compopt -o default 2>/dev/null ;;
    folders) compopt -o dirnames 2>/dev/null ;;
    programs)
      compopt -o default 2>/dev/null
      mapfile -t answer < <(echo && compgen -c -- "${words[-1]}")
      ;;
  esac
  # bash puts these on the command line as they are.
  for word in "${answer[@]:1}"; do
    printf -v word %q "${word%%$'\t'*}"
    COMPREPLY+=("$word")
  done
}
complete -F _gpustack gpustack gpu-stack
