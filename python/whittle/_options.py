"""Keywords to a command line. The commands' own tables give their names and help, and their own code parses them."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from ._library import COMMANDS

FilePath = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Value = float | str | Iterable[float | str]
Function = TypeVar("Function", bound=Callable[..., Any])


def word_of(value: object) -> bytes:
    if isinstance(value, (str, bytes, os.PathLike)):
        word = os.fsencode(value)
    elif isinstance(value, Iterable) and getattr(value, "shape", None) != ():
        word = b",".join(map(word_of, value))
    else:
        word = str(value).encode()
    if b"\0" in word:
        raise ValueError(f"{value!r} has a null byte")
    return word


def option_words(command: str, options: Mapping[str, object]) -> list[bytes]:
    words = []
    for keyword, value in options.items():
        if keyword not in COMMANDS[command]:
            raise TypeError(f"{command} has no option '{keyword}'; it has {', '.join(COMMANDS[command])}")
        if value is None:
            continue
        name, argument = b"--" + keyword.replace("_", "-").encode(), COMMANDS[command][keyword].arguments[0]
        if argument is None and value in (True, False):
            words += [name] if value else []
        elif argument is None or isinstance(value, bool):
            raise TypeError(f"{keyword} takes {argument or 'True or False'}, not {value!r}")
        elif isinstance(value, Mapping):
            words += [b"=".join([name, word_of(key), word_of(item)]) for key, item in value.items()]
        else:
            words.append(name + b"=" + word_of(value))
    return words


def options_of(command: str) -> Callable[[Function], Function]:
    """Shows the command's options in place of a function's `**options`, for help() and completion."""

    def document(function: Function) -> Function:
        signature = inspect.signature(function)
        *parameters, _ = signature.parameters.values()
        lines = [inspect.cleandoc(function.__doc__ or ""), "", f"Options, as for `whittle {command}`:"]
        for keyword, (arguments, helps) in COMMANDS[command].items():
            default = None if arguments[0] else False
            parameters.append(inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=default))
            lines += [f"    {keyword}={argument or True}: {help}" for argument, help in zip(arguments, helps)]
        setattr(function, "__signature__", signature.replace(parameters=parameters))
        function.__doc__ = "\n".join(lines)
        return function

    return document
