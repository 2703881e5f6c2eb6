# Completion of gpustack for fish. It asks the program, so it stays right after an upgrade.
function __gpustack_complete
    set -l typed (commandline -opc | string replace -r '^~/' -- $HOME/)
    set -l current (commandline -ct)
    set -l flag ''
    if string match -qr -- '^--[^=]+=' $current
        set -l parts (string split -m 1 = -- $current)
        set -a typed $parts[1]
        set flag $parts[1]=
        set current $parts[2]
    end
    command -q $typed[1]; or return
    set -l answer (command $typed[1] completions -- $typed[2..] "$current" 2>/dev/null)
    set -l choices $answer[2..]
    switch "$answer[1]"
        case files
            set choices (__fish_complete_path "$current")
        case folders
            set choices (__fish_complete_directories "$current")
        case programs
            set choices (complete -C "$current") (__fish_complete_path "$current")
    end
    string join \n -- $flag$choices
end

complete -c gpustack -c gpu-stack -f -a '(__gpustack_complete)'
