"""Options declared as data, and the argparse parser that both commands build from them."""

import inspect
import sys
from argparse import ArgumentParser, BooleanOptionalAction, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NoReturn

from ..errors import MDFError, printable

type Groups = Mapping[str, Sequence[Option]]
"""Options under the headings that they have in the help."""
type Job = partial[int | None]
"""A command with its arguments. Calling it returns the exit status, or None for success."""


@dataclass(frozen=True)
class Option:
    """A flag such as `--out`, or without the dashes, a positional argument."""

    flag: str
    kind: Any
    """The value's type, or a tuple of choices. A `bool` flag takes no value."""
    help: str
    metavar: str | None = None
    default: Any = None
    """A `bool` flag whose default is None also has a `--no-` form."""
    required: bool = False
    many: bool = False
    """Whether it may be given several times. Its value is then a list."""
    minimum: float | None = None
    maximum: float | None = None

    @property
    def name(self) -> str:
        """Its keyword in Python."""
        return self.flag.removeprefix("--").replace("-", "_")

    @property
    def bounds(self) -> str:
        if self.maximum is not None:
            return f"{self.minimum} to {self.maximum}"
        return "" if self.minimum is None else f"at least {self.minimum}"

    @property
    def description(self) -> str:
        notes = [f"default: {self.default}"] if self.default and not self.required else []
        notes += [self.bounds] if self.bounds else []
        return f"{self.help} [{'; '.join(notes)}]" if notes else self.help

    def check(self, value: Any) -> None:
        """Refuse a value that is out of bounds, or none of the choices."""
        if isinstance(self.kind, tuple) and value not in (*self.kind, self.default):
            raise MDFError(f"{self.name} must be one of {', '.join(self.kind)}, not {value!r}")
        if value is None or self.minimum is None:
            return
        if not self.minimum <= value <= (value if self.maximum is None else self.maximum):
            raise MDFError(f"{self.name} must be {self.bounds}, not {value}")


OVERWRITE = Option("--overwrite", bool, "Replace files that are in the way.", default=False)


class Parser(ArgumentParser):
    """Takes its description and its closing example from a docstring."""

    def __init__(self, prog: str, usage: str, doc: str) -> None:
        description, label, example = doc.partition("Example:")
        super().__init__(
            prog,
            f"%(prog)s {usage}",
            description,
            label + example,
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
            suggest_on_error=True,
        )

    def error(self, message: str) -> NoReturn:
        # What stands before an @ may be a password.
        message = " ".join(word.rpartition("@")[2] for word in message.split(" "))
        self.print_usage(sys.stderr)
        self.exit(2, f"Try '{self.prog} --help' for help.\n\nError: {printable(message)}\n")


@dataclass(frozen=True)
class Command:
    """A function, and the options that it takes as keywords. Its docstring is the help."""

    run: Callable[..., int | None]
    groups: Groups

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.run) or ""

    def parse(self, prog: str, words: Sequence[str]) -> Job:
        options = options_in(self.groups)
        parser = Parser(prog, " ".join([*_usage(options), "[options]"]), self.doc)
        flags: dict[str, Option] = {}
        for title, group in self.groups.items():
            section = parser if title == "options" else parser.add_argument_group(title)
            for option in group:
                action = section.add_argument(option.flag, **_argparse_keywords(option))
                flags |= dict.fromkeys(action.option_strings, option)
        given = vars(parser.parse_intermixed_args(_checked_words(words, flags, parser)))
        for option in options:
            option.check(given[option.name])
        return partial(self.run, **given)


def command(groups: Groups) -> Callable[[Callable[..., int | None]], Command]:
    """Return a decorator that makes a function a `Command`."""
    return partial(Command, groups=groups)


def options_in(groups: Groups) -> list[Option]:
    return list(chain.from_iterable(groups.values()))


def suggestion(mistyped: str, names: Sequence[str]) -> str:
    """Return the end of a message about an unknown name."""
    from difflib import get_close_matches

    return "".join(f"; did you mean {name}?" for name in get_close_matches(mistyped, names, 1))


def _usage(options: Sequence[Option]) -> Iterator[str]:
    for option in options:
        value = option.metavar or option.name.upper()
        if not option.flag.startswith("--"):
            yield value + "..." * option.many if option.required else f"[{value}]"
        elif option.required:
            yield f"{option.flag} {value}"


def _argparse_keywords(option: Option) -> dict[str, Any]:
    keywords = {"help": option.description.replace("%", "%%"), "default": option.default}
    if option.kind is bool:
        action = BooleanOptionalAction if option.default is None else "store_true"
        return keywords | {"action": action}
    keywords["choices" if isinstance(option.kind, tuple) else "type"] = option.kind
    keywords["metavar"] = option.metavar
    if option.flag.startswith("--"):
        action = "append" if option.many else "store"
        return keywords | {"action": action, "required": option.required}
    return keywords | {"nargs": "+" if option.many else None if option.required else "?"}


def _checked_words(words: Sequence[str], flags: Mapping[str, Option], parser: Parser) -> list[str]:
    """Refuse unknown and repeated flags, and join each flag to its value with `=`.

    argparse would keep the last of two values, take a value that starts with dashes for a flag,
    and print an unknown flag's value, which may be a password.
    """
    known = [*flags, "--help"]
    checked: list[str] = []
    given: list[Option] = []
    rest = list(words)
    while rest and rest[0] != "--":
        word = rest.pop(0)
        flag = word.partition("=")[0]
        if option := flags.get(flag):
            given.append(option)
            needs_value = word == flag and option.kind is not bool
            if needs_value and rest and rest[0].partition("=")[0] not in known:
                word += f"={rest.pop(0)}"
        elif flag.startswith("--") and flag not in known:
            parser.error(f"no such option: {flag}{suggestion(flag, known)}")
        checked.append(word)
    for option in given:
        if (count := given.count(option)) > 1 and not option.many:
            names = " or ".join(flag for flag in flags if flags[flag] is option)
            raise MDFError(f"{names} is given {count} times, but can be given only once")
    return checked + rest
