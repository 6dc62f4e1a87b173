"""Follows a container's command as a shell would if every step succeeded, and hands each kubectl call on.

Nothing is run. A value that only the running pod would know is carried as a mark, which is harmless in an `echo`
and refused anywhere else.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ticker.config.cronjobs.kubectl import LISTED, Kubectl
from ticker.config.cronjobs.words import COMMAND, NAME, TEXT, Part, Token, Unsure, Word, tokens
from ticker.core.values.text import quote

UNKNOWN = "\x01"
"""A mark on both sides of the name of a value that is not known."""
MOST_STEPS, DEEPEST, LONGEST = 5000, 8, 100_000

_SHELLS = ("sh", "bash", "ash", "dash")
_NO_EFFECT = ("echo", "printf", "true", ":")
_OPTIONS = re.compile(r"(?:(?:[-+][euxvc]*o (?:pipefail|errexit|nounset|xtrace)|[-+][euxvc]+)(?: |$))*")
_NAMESPACE_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
_REDIRECTS = re.compile(r"KUBECONFIG|KUBERC|KUBERNETES_(?:MASTER|SERVICE_\w+)|BASH_ENV|ENV|IFS")


class _Exit(Exception):
    """The script has ended."""


def check_variable(name: str) -> None:
    if _REDIRECTS.fullmatch(name):
        raise Unsure(f"sets {name}, which can change what runs, or on which cluster")


def known(text: str) -> str:
    if UNKNOWN in text:
        raise Unsure(f"depends on {quote(text.split(UNKNOWN)[1])}, whose value is not in the CronJob")
    return text


class Shell:
    """One container's processes."""

    def __init__(self, kubectl: Kubectl, variables: Mapping[str, str], namespace: str) -> None:
        self._kubectl, self._namespace = kubectl, namespace
        self._variables, self._steps, self._depth = dict(variables), 0, 0
        kubectl.namespace = known(variables.get("POD_NAMESPACE", "")) or namespace

    def start(self, words: Sequence[str]) -> None:
        program, *arguments = words
        with suppress(_Exit):
            if program.rpartition("/")[2] not in _SHELLS:
                return self._run(words)
            options = _OPTIONS.match(" ".join(arguments))
            flags = options[0].split() if options else []
            if not any(re.fullmatch(r"-\w*c\w*", flag) for flag in flags) or len(arguments) == len(flags):
                raise Unsure("runs a script that is not in the CronJob")
            if len(arguments) > len(flags) + 1:
                raise Unsure("has words after the script of sh -c, which the shell does not run")
            self._script(list(tokens(arguments[-1])))

    def _script(self, script: Sequence[Token]) -> None:
        at, joint = 0, ";"
        while at < len(script):
            if script[at] == "\n":
                at += 1
                continue
            if _keyword(script[at]) == "for" and joint != "||":
                at = self._loop(script, at)
            else:
                end = next((n for n in range(at, len(script)) if script[n] in (";", "\n", "&&", "||")), len(script))
                if joint != "||":
                    self._pipeline(script[at:end])
                elif not self._is_aside(script[at:end]):
                    raise Unsure("does something else when a step fails")
                at = end
            if at < len(script) and script[at] not in (";", "\n", "&&", "||"):
                raise Unsure("does something with the output of a loop")
            joint, at = str(script[at]) if at < len(script) else ";", at + 1

    def _is_aside(self, command: Sequence[Token]) -> bool:
        words = [word for word in command if not isinstance(word, str)]
        return len(words) == len(command) and self._expand(words)[:1] in ([name] for name in (*_NO_EFFECT, "exit"))

    def _loop(self, script: Sequence[Token], start: int) -> int:
        """Follows a for loop, and returns the position of its end."""
        depth, body = 0, 0
        for at in range(start + 1, len(script)):
            word = _keyword(script[at]) if isinstance(script[at - 1], str) else ""
            depth, body = depth + (word == "do") - (word == "done"), body or (at + 1) * (word == "do")
            if word == "done" and not depth:
                break
        else:
            raise Unsure("has a loop that ticker does not read")
        head = [word for word in script[start + 1 : body - 1] if not isinstance(word, str)]
        if len(head) < 2 or _keyword(head[1]) != "in" or self._depth >= DEEPEST:
            raise Unsure("has a loop that ticker does not read")
        self._depth += 1
        for value in self._expand(head[2:]):
            if re.search(r"[*?\[{]", value):
                raise Unsure("loops over a pattern")
            self._assign(_keyword(head[0]), known(value))
            with self._kubectl.for_each(value):
                self._script(script[body:at])
            if LISTED in value:
                self._assign(_keyword(head[0]), f"{UNKNOWN}the last of a list{UNKNOWN}")
        self._depth -= 1
        return at + 1

    def _pipeline(self, command: Sequence[Token]) -> None:
        words = [word for word in command if not isinstance(word, str)]
        if len(words) == len(command):
            return self._simple(words)
        pipe = command.index("|")
        if len(words) < len(command) - 1 or [_keyword(word) for word in words[pipe : pipe + 1]] != ["xargs"]:
            raise Unsure("has a pipe other than from kubectl get straight to xargs")
        listed, rest = self._output(self._expand(words[:pipe])), " ".join(self._expand(words[pipe + 1 :]))
        found = re.fullmatch(r"(?:(?:-r|-t|--no-run-if-empty|-[nL] ?1|-I ?(\S+)) )*+([^-].*)", rest)
        if not found or found[2].split() != self._expand(words[pipe + 1 :])[-len(found[2].split()) :]:
            raise Unsure("calls xargs in a way that ticker does not read")
        self._run((found[2].replace(found[1], listed) if found[1] else f"{found[2]} {listed}").split())

    def _simple(self, words: Sequence[Word]) -> None:
        assigned = words[1:] if words and _keyword(words[0]) == "export" else words
        names = [re.match(rf"({NAME})=", word[0].text) if word[0][::2] == (TEXT, False) else None for word in assigned]
        if not any(names[:1]):
            return self._run(self._expand(words))
        for name, word in zip(names, assigned, strict=True):
            if name is None:
                raise Unsure("sets a variable for one command")
            self._assign(name[1], "".join(map(self._value, word))[name.end() :])

    def _assign(self, name: str, value: str) -> None:
        check_variable(name)
        if name == "POD_NAMESPACE" and value != self._kubectl.namespace:
            raise Unsure("changes POD_NAMESPACE, which kubectl may take for its namespace")
        self._variables[name] = value

    def _run(self, words: Sequence[str]) -> None:
        self._step(0)
        first, *arguments = words or [":"]
        program = known(first).rpartition("/")[2]
        if program == "kubectl":
            self._kubectl.call([known(word) for word in arguments])
        elif program == "sleep":
            self._kubectl.sleep(known(" ".join(arguments)))
        elif program == "exec" and arguments[:1] not in ([], ["exec"]):
            self._run(arguments)
            raise _Exit
        elif program == "exit":
            raise _Exit
        elif not (_only_prints(words) or (program == "set" and _OPTIONS.fullmatch(" ".join(arguments)))):
            raise Unsure(f"runs {quote(program)}, which ticker cannot do in its place")

    def _step(self, length: int) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS or length > LONGEST:
            raise Unsure("is too long to follow")

    def _expand(self, words: Sequence[Word]) -> list[str]:
        fields: list[str] = []
        for word in words:
            joins = False
            for part in word:
                value = self._value(part)
                splits = not (part.quoted or part.sort == TEXT or UNKNOWN in value)
                for number, piece in enumerate(re.split(r"[ \t\n]+", value) if splits else [value]):
                    joins = joins and not number
                    if joins:
                        fields[-1] += piece
                    elif piece or not splits:
                        fields, joins = [*fields, piece], True
                    self._step(len(fields[-1]) if fields else 0)
        return fields

    def _value(self, part: Part) -> str:
        if part.sort == TEXT:
            return part.text
        if part.sort == COMMAND:
            command = list(tokens(part.text.strip()))
            words = [word for word in command if not isinstance(word, str)]
            if len(words) < len(command):
                raise Unsure("has several commands in a $(...)")
            return self._output(self._expand(words))
        # A variable with a default is still unknown, since the image may set it.
        value = self._variables.get(part.text, f"{UNKNOWN}${part.text}{UNKNOWN}") or part.default or ""
        self._step(len(value))
        return value

    def _output(self, words: Sequence[str]) -> str:
        first, *arguments = words or [":"]
        if known(first).rpartition("/")[2] == "kubectl":
            return self._kubectl.listing([known(word) for word in arguments])
        if first == "cat" and arguments == [_NAMESPACE_FILE]:
            return self._namespace
        if _only_prints([first, *arguments]):
            return f"{UNKNOWN}$({first}){UNKNOWN}"
        raise Unsure(f"uses the output of {quote(first)}")


def _only_prints(words: Sequence[str]) -> bool:
    program, *arguments = words or [":"]
    if program == "date":
        return all(re.match(r"\+|-u$|-R$|-I", word) for word in arguments)
    return program.rpartition("/")[2] in _NO_EFFECT and arguments[:1] != ["-v"]


def _keyword(token: Token) -> str:
    return token[0].text if not isinstance(token, str) and len(token) == 1 and token[0][::2] == (TEXT, False) else ""
