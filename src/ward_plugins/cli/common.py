"""What every command shares: options, and errors without tracebacks."""

import io
import os
import sqlite3
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from ward_plugins.errors import WardError

EXIT_FOUND = 1
EXIT_ERROR = 2

KeyOption = Annotated[
    str | None,
    typer.Option("--key", help="Name of the key. Optional if WARD_KEY is set or there is one key."),
]
LedgerOption = Annotated[
    Path | None,
    typer.Option("--ledger", help="Ledger file. Default: WARD_LEDGER, else the key's own."),
]


def new_app() -> typer.Typer:
    # Typer's own tracebacks print local variables, which may be secrets.
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def run(app: typer.Typer) -> None:
    """Run a command. Every failure exits 2, since Python's own 1 would read as a finding."""
    # Output names documents, and a log may be in an encoding that lacks their letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except SystemExit as stop:
        # Typer exits 1 when the reader of its output has gone.
        if isinstance(stop.__context__, BrokenPipeError):
            sys.exit(EXIT_ERROR)
        raise
    except Exception as error:
        with suppress(BrokenPipeError):
            if os.environ.get("WARD_DEBUG"):
                traceback.print_exc()
            print(f"Error: {_describe(error)}", file=sys.stderr)
        sys.exit(EXIT_ERROR)


def _describe(error: Exception) -> str:
    if isinstance(error, WardError | OSError | sqlite3.Error):
        return str(error)
    if isinstance(error, ValidationError):
        return "; ".join(
            f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()
        )
    return f"{type(error).__name__}: {error}. Set WARD_DEBUG=1 for a traceback to report."
