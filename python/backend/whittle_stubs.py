"""Type stubs in which each `**options` is spelled out, so that editors and type checkers know the keywords."""

import ast
import runpy
from pathlib import Path
from typing import Any


def annotation(arguments: list[str | None]) -> str:
    """From how --help spells an option's value."""
    (first, *others) = arguments
    if first is None:
        return "bool"
    if "|" in first and not others:
        return f"Literal{first.split('|')} | None"
    if "=" in first:
        return "Mapping[str, float | str] | None"
    return "FilePath | None" if first == "DIR" or "." in first else "Value | None"


def spell_out(function: ast.FunctionDef, options: dict[str, Any]) -> None:
    function.args.kwarg = None
    taken = {argument.arg for argument in function.args.kwonlyargs}
    for keyword, option in options.items():
        if keyword not in taken:
            function.args.kwonlyargs.append(ast.arg(keyword, ast.Name(annotation(option.arguments))))
            function.args.kw_defaults.append(ast.Constant(...))


def stub_of(source: str, commands: dict[str, dict[str, Any]]) -> str:
    """Overloads take the options of their implementation, which is then left out."""
    module = ast.parse(source)
    for body in [module.body, *(node.body for node in module.body if isinstance(node, ast.ClassDef))]:
        functions = [node for node in body if isinstance(node, ast.FunctionDef)]
        for function in functions:
            function.body[bool(ast.get_docstring(function)):] = [ast.Expr(ast.Constant(...))]
            mark = next((mark for mark in function.decorator_list if isinstance(mark, ast.Call)), None)
            if mark is None:
                continue
            function.decorator_list.remove(mark)
            namesakes = [other for other in functions if other.name == function.name]
            for namesake in namesakes:
                spell_out(namesake, commands[ast.literal_eval(mark.args[0])])
            if len(namesakes) > 1:
                namesakes[0].body = function.body
                body.remove(function)
    imports = "from typing import Literal\nfrom collections.abc import Mapping\nfrom ._options import FilePath, Value\n"
    return imports + ast.unparse(module) + "\n"


def write_stubs(package: Path) -> None:
    # Importing the package would need numpy, which pip installs later.
    commands = runpy.run_path(str(package / "_library.py"))["COMMANDS"]
    for path in package.glob("*.py"):
        source = path.read_text("utf-8")
        if "@options_of(" in source:
            path.with_suffix(".pyi").write_text(stub_of(source, commands), "utf-8")
