"""The decorator that gives a task its keywords and their help, from the declared options."""

import inspect
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from ..runtime.guest import as_guest
from ..stage.errors import MDFError
from ..stage.support.arguments import Groups, options_in, suggestion

KEYWORD = inspect.Parameter.KEYWORD_ONLY


def task[Function: Callable[..., Any]](groups: Groups) -> Callable[[Function], Function]:
    """Document and check these options, and make each a keyword of the function.

    Its `**options` gets all those that it does not name, with their defaults filled in.
    """
    options = {option.name: option for option in options_in(groups)}

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        named = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        others = [name for name in options if name not in signature.parameters]
        defaults = {name: options[name].default for name in others}
        added = [inspect.Parameter(name, KEYWORD, default=defaults[name]) for name in others]
        signature = signature.replace(parameters=named + added)

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            positional = dict(zip(signature.parameters, arguments, strict=False))
            for name, value in (positional | keywords).items():
                if name not in signature.parameters:
                    hint = suggestion(name, list(signature.parameters))
                    raise MDFError(f"{function.__name__} has no option {name}{hint}")
                if name in options:
                    options[name].check(value)
            with as_guest():
                return function(*arguments, **defaults | keywords)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        checked.__doc__ = f"{inspect.getdoc(function)}\n{_describe(groups)}"
        return cast(Function, checked)

    return decorate


def _describe(groups: Groups) -> str:
    lines = []
    for title, group in groups.items():
        lines += ["", f"{title[0].upper()}{title[1:]}:"]
        for option in group:
            choices = f" ({', '.join(option.kind)})" if isinstance(option.kind, tuple) else ""
            text = f"{option.name}{choices}: {option.description}"
            lines += textwrap.wrap(text, 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
    return "\n".join(lines)
