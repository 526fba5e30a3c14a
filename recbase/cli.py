"""What the two command lines share. Nothing heavy is imported until a command runs."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer

from recbase.errors import InputError


def option(help: str, *names: str) -> Any:
    return typer.Option(*names, help=help, show_default=True)


def column(what: str) -> Any:
    return option(f"The column of {what}: a name, or a position from 0.")


Output = Annotated[str, option("The file to write.", "--output", "-o")]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A file that `fit` wrote.")]
Format = Annotated[Literal["table", "csv", "json"], option("How to print.", "--format")]
Seed = Annotated[int, option("The same seed gives the same result.")]
Length = Annotated[int, option("The length of each list.", "-k", "--k")]
IncludeSeen = Annotated[bool, option("Also list what the user has seen.", "--include-seen")]
Progress = Annotated[bool, option("Show progress bars in a terminal.")]


def new_app(help: str) -> typer.Typer:
    return typer.Typer(
        help=help,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


def with_options(**groups: Callable[..., Any]) -> Callable[[Callable], Callable]:
    """Give a command each group's parameters, and pass it that group's result under its name."""

    def decorate(command: Callable) -> Callable:
        own = [p for p in inspect.signature(command).parameters.values() if p.name not in groups]
        added = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @functools.wraps(command)
        def wrapper(**values: Any) -> Any:
            for name, group in groups.items():
                values[name] = group(**{key: values.pop(key) for key in added[name]})
            return command(**values)

        every = [*own, *(p for parameters in added.values() for p in parameters.values())]
        named = [p.replace(kind=p.KEYWORD_ONLY) for p in every]
        wrapper.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in every}
        return wrapper

    return decorate


def table_options(
    header: Annotated[bool | None, option("Whether the first row holds names.")] = None,
    encoding: Annotated[str | None, option("The text's encoding, if it is unusual.")] = None,
    sheet: Annotated[str | None, option("The sheet of a workbook.")] = None,
    date_order: Annotated[str | None, option("dmy, mdy or ymd, for ambiguous dates.")] = None,
) -> dict[str, Any]:
    return locals()


def tell(message: object) -> None:
    """Everything but results goes to standard error."""
    print(message, file=sys.stderr)


def show(frame: Any, format: str = "table") -> None:
    from recbase.tables.write import WRITERS

    sys.stdout.write(WRITERS[format](frame))


def run(app: typer.Typer) -> None:
    """Bad input ends in one message and no traceback."""
    try:
        app()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: out of memory. Filter the data, or choose a smaller model.")
