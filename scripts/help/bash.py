"""Completion for bash. Where it offers nothing, bash offers file names."""

import re
import shlex

from .description import Command, Row

SCRIPT = """\
# Generated from `{program} --help`.
{function}() {{
  local word=$2 previous=$3 verb= offer=()
  ((COMP_CWORD > 1)) && verb=${{COMP_WORDS[1]}}
  case $verb:$previous in
{cases}
  esac
  ((${{#offer[@]}} == 0)) || mapfile -t COMPREPLY < <(compgen "${{offer[@]}}" -- "$word")
}}
complete -o default -F {function} {program}
"""


def one_of(words: list[str]) -> str:
    return f"offer=(-W {shlex.quote(' '.join(words))})"


def value_offer(option: Row, ikernels: list[str]) -> str:
    if re.fullmatch(r"[a-z0-9-]+(\|[a-z0-9-]+)+", option.value):
        return one_of(option.value.split("|"))
    if "--ikernel" in option.flags:
        return one_of(ikernels)
    if option.value == "IFACE":
        return 'offer=(-W "$(ls /sys/class/net)")'
    if re.search("FILE|PATH|DIR|TEXT", option.value):
        return ""
    return "compopt +o default 2>/dev/null"


def cases_of(command: Command, verb: str, ikernels: list[str]) -> list[tuple[str, str]]:
    cases = [("|".join(f"{verb}:{flag}" for flag in option.flags), value_offer(option, ikernels))
             for option in command.options() if option.value]
    flags = {flag for option in command.options() for flag in option.flags}
    flags |= {"--help", *re.findall(r"--[\w-]+", command.usage)}
    action = f"[[ $word == -* ]] && {one_of(sorted(flags))}"
    if verbs := [row.term.split()[0] for row in command.verbs()]:
        action += f" || {{ [[ $previous == -* || -z $verb ]] && {one_of(verbs)}; }}"
    return [*cases, (f"{verb}:*", action)]


def script(program: Command, ikernels: list[str]) -> str:
    cases = [case for command in program.subcommands
             for case in cases_of(command, command.words[-1], ikernels)]
    cases += cases_of(program, "*", ikernels)
    return SCRIPT.format(program=program.name, function="_" + program.name.replace("-", "_"),
                         cases="\n".join(f"    {match}) {action} ;;" for match, action in cases))
