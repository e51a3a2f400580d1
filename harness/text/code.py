"""The names that some code takes from a library or a tool, as against those that its writer chose."""

import builtins
import io
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, String
from pygments.util import ClassNotFound

from harness.text.paths import altered_paths
from harness.text.statements import Statement

_SHELLS = ("sh", "bash", "shell", "zsh", "console", "shell-session", "powershell", "cmd", "terminal")
_CONFIGS = ("yaml", "yml", "json", "toml", "ini", "cfg", "env", "properties")
_PROSE = ("text", "txt", "plain", "plaintext", "markdown", "md")
# What comes with the language or the system, and so needs no support from a document.
_OWN_MODULES = frozenset({*sys.stdlib_module_names, *dir(builtins), "console", "process", "self", "this"})
_OWN_METHODS = frozenset(
    {name for kind in (str, list, dict, io.StringIO) for name in dir(kind)} | {"then", "catch", "length"}
) - {"get"}
_IN_PROSE = re.compile(r"`([^`\n]{1,300})`|(?<![\w#?&-])(--[a-z][\w-]{0,60}|[A-Za-z_][\w.]{0,60}(?:\(\)|=(?=[^\s=])))")
_DEFINITION = re.compile(r"(?m)\b(?:def|class|function|const|let|var) (\w+)|^([a-z]\w{0,60}) = ")
_FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")


@dataclass(frozen=True)
class Term:
    name: str
    kind: Literal["name", "keyword", "flag"] = "name"
    command: str = ""  # the program that a flag or a subcommand is given to

    def is_in(self, text: str) -> bool:
        """A keyword must stand there as one: `body=` is not borne out by the word body.

        A text says nothing for or against the flags of a command that it does not show in use.
        """
        name = re.escape(self.name)
        if self.command and not _shows_command(text, self.command):
            return True
        if self.kind == "keyword":
            called = r"(?:parameter|param|argument|arg|option|keyword|kwarg|setting|field|flag)"
            usual = rf"(?<!\w){name}(?: {{0,20}}[=:|]|[`*\"']| {called})|{called}s? {name}\b"
            return bool(re.search(rf"\b{name}\b" if "_" in self.name or not self.name.islower() else usual, text))
        return bool(
            re.search(rf"(?<![\w-]){name}(?![\w-])" if self.kind == "flag" else rf"(?i)(?<!\w){name}(?!\w)", text)
        )


def _shows_command(text: str, command: str) -> bool:
    """Whether a command stands in code, at the start of a line, or before a flag."""
    name = re.escape(command)
    return bool(re.search(rf"(?m)(?:`|^|\$ )(?:\./)?{name}(?![\w-])|(?<![\w-]){name}(?: [\w-]+){{0,2}} --?\w", text))


def _filled_lines(code: str) -> str:
    """Lexers take quadratic time over a run of empty lines."""
    return "\n".join(filter(str.strip, code.splitlines()))


def terms_of(code: str, language: str = "") -> list[Term]:
    language = language.lower()
    if language in _PROSE:
        return []
    if language in _CONFIGS or (not language and code.lstrip().startswith("{")):
        keys = re.findall(r"(?m)(?:^[ \t-]{0,40}|[{,] ?)\"?([A-Za-z_][\w.-]{0,80})\"? ?[:=]", code)
        return [Term(key) for key in dict.fromkeys(keys)]
    is_program = re.search(
        r"\w\(|^\s*(?:import|from) |^\w+ ?= ?|^[\w.]+$", _filled_lines(code.partition("\n\n")[0]), re.M
    )
    is_shell = language in _SHELLS or (not language and not is_program)
    return list(dict.fromkeys(_of_shell(code) if is_shell else _of_program(_filled_lines(code), language)))


def terms_in_prose(source: str) -> list[Term]:
    """The terms of a sentence's inline code. A lone plain word may be the reader's own name for something."""
    named = []
    for match in _IN_PROSE.finditer(source):
        piece = (match[1] or match[2]).strip()
        if keyword := re.fullmatch(r"([A-Za-z_]\w*) ?=[^=(]*", piece):
            named.append(Term(keyword[1], "keyword"))
        elif re.fullmatch(r"[A-Za-z_]\w*", piece):
            is_name = (
                re.search(r"_|[a-z][A-Z]", piece)
                and piece not in _OWN_MODULES
                and not re.match("(?i)(?:my|your)", piece)
            )
            named += [Term(piece)] if is_name else []
        elif not re.fullmatch(r"\S*[/\\]\S*|[\w-]+\.(?:py|txt|json|ya?ml|csv|pem|log|js|toml)", piece) and re.search(
            r"\w[.(]\D| -|^-", piece
        ):
            named += terms_of(piece)
    return named


def unknown_names(statement: Statement, whole: str, known: str) -> tuple[str, ...]:
    """The names and paths in a statement's code that a text lacks. `whole` is the answer that it is part of."""
    source = whole[statement.start : statement.end]
    is_code = statement.kind == "code"
    terms = terms_of(statement.text, statement.language) if is_code else terms_in_prose(source)
    own = {name for names in _DEFINITION.findall(whole) for name in names} if terms else set()
    unknown = [term.name for term in terms if term.name not in own and not term.is_in(known)]
    paths = altered_paths(statement.text if is_code else " ".join(re.findall(r"`[^`\n]+`", source)), known)
    return tuple(dict.fromkeys(unknown + paths))


def _of_shell(code: str) -> Iterator[Term]:
    for line in re.split(
        r"\n|&&|[|;]", re.sub(r"\"[^\"\n]*\"|'[^'\n]*'|(?:^|\s)#.*", " ''", code.replace("\\\n", " "))
    ):
        yield from (Term(name) for name in re.findall(r"(?<![\w$-])([A-Z][A-Z0-9]*_\w+)=", line))
        words = [word for word in line.split() if word not in ("$", ">", "sudo") and not re.match(r"\w+=", word)]
        if not words:
            continue
        command = "" if words[0].startswith("-") else words[0].rpartition("/")[2]
        yield from (Term(word, "name", command) for word in words[1:2] if command and word.isalpha() and word.islower())
        yield from (Term(flag, "flag", command) for flag in _FLAG.findall(line))


@cache
def _lexer(language: str) -> Any:
    try:
        return get_lexer_by_name(language or "python")
    except ClassNotFound:
        return get_lexer_by_name("python")


def _of_program(code: str, language: str) -> Iterator[Term]:
    lexed = [
        (kind, text.strip()) for kind, text in _lexer(language).get_tokens(code) if text.strip() and kind not in Comment
    ]
    texts = ["", *("''" if kind in String else text for kind, text in lexed), ""]
    made = {text for at, (_, text) in enumerate(lexed) if texts[at] in ("def", "class", "function", "func", "fn", "as")}
    imports = re.findall(r"(?m)^\s*from (\w+)[\w.]* import (.+)", code)
    own = _OWN_MODULES.union(*(re.findall(r"\w+", names) for module, names in imports if module in _OWN_MODULES))
    root, defining = "", False
    callers: list[str] = []  # the first name of each call that is open
    for at, (kind, text) in enumerate(lexed):
        before, after = texts[at], texts[at + 2]
        for bracket in () if kind in String else re.findall(r"[()]", text):
            if bracket == "(":
                callers.append(root)
            root = callers.pop() if bracket == ")" and callers else ""
        defining = before in ("def", "function") or (defining and bool(callers))
        if kind not in Name or kind in Keyword or defining:
            continue
        if not before.endswith("."):
            root = text.partition(".")[0]
        if kind in Name.Namespace:
            yield from (Term(part) for part in text.split(".") if root not in _OWN_MODULES and part)
        elif before.endswith("."):
            yield from [] if root in own or text in _OWN_METHODS else [Term(text)]
        elif callers and after == "=":
            yield from [] if callers[-1] in own else [Term(text, "keyword")]
        elif (
            (after.startswith("(") or before in ("import", "except"))
            and text not in made | own
            and kind not in Name.Builtin
        ):
            yield Term(text)
