# fish completion for lempctl

function __lempctl_complete
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l program $words[1]
    command --query -- $program; or set program lempctl
    command --query -- $program; or return
    set -l answer (command $program __complete $words[2..] (string trim --left --chars '"\'' -- "$typed") 2>/dev/null)

    set -l flag (string match --regex -- '^-[^=]*=' "$typed")
    set -l value (string replace --regex -- '^-[^=]*=' '' "$typed")
    set -l found
    switch "$answer[1]"
        case files
            set found (__fish_complete_path "$value")
        case folders
            set found (__fish_complete_directories "$value")
        case words
            set found $answer[2..]
    end
    string join -- \n "$flag"$found
end

complete --command lempctl --no-files --arguments '(__lempctl_complete)'
