"""The runner of every command: its parser, its signals, its errors and its exit status."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from cdxtally import __version__, messages, native
from cdxtally.errors import CdxtallyError, UsageError, explain, missing_extra
from cdxtally.io import guard

FAILED, WRONG_USAGE, INPUTS_LEFT_OUT = 1, 2, 3

Action = Callable[[argparse.Namespace], int | None]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, SIGTERM or SIGHUP, raised so that every `with` block cleans up."""


class Parser(argparse.ArgumentParser):
    """A command or subcommand, with an example in its help, --quiet and --version."""

    def __init__(self, prog: str, description: str, example: str, **options: Any) -> None:
        super().__init__(
            prog=prog,
            description=description,
            epilog="example:\n" + "\n".join(f"  {line}" for line in example.splitlines()),
            formatter_class=_formatter,
            allow_abbrev=False,
            **options,
        )
        self._verbs: Any = None
        self._intermixing = self._takes_the_rest = False
        engine = "native" if native.load() else "python"
        version = f"{prog.split()[0]} {__version__} ({engine})"
        self.add_argument("--version", action="version", version=version)
        self.add_argument(
            "-q",
            "--quiet",
            action="store_true",
            default=argparse.SUPPRESS,  # or a subcommand would undo `command --quiet verb`
            help="show warnings and errors only",
        )

    def add_verb(
        self, name: str, description: str, example: str, action: Action | None = None
    ) -> "Parser":
        """Add a subcommand that runs `action`."""
        if self._verbs is None:
            self._verbs = self.add_subparsers(title="commands", metavar="COMMAND", required=True)
        verb: Parser = self._verbs.add_parser(
            name, help=description.splitlines()[0], description=description, example=example
        )
        verb.set_defaults(action=action)
        return verb

    def add_rest(self, name: str, help: str) -> None:
        """Add an argument that takes all the remaining words, flags too."""
        self._takes_the_rest = True
        self.add_argument(name, nargs=argparse.REMAINDER, metavar="...", help=help)

    def error(self, message: str) -> NoReturn:
        text = messages.printable(message)
        self.exit(WRONG_USAGE, f"{self.prog}: error: {text}; see {self.prog} --help\n")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Also takes files on both sides of an option, which argparse does only on request."""
        parsed, rest = super().parse_known_args(
            args, namespace and argparse.Namespace(**vars(namespace))
        )
        if not rest or self._verbs or self._takes_the_rest or self._intermixing:
            return parsed, rest
        self._intermixing = True  # older Pythons call this method again from there
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._intermixing = False


def _formatter(prog: str) -> argparse.HelpFormatter:
    """Each flag makes one, and argparse would import shutil to learn the width, which is slow."""
    width = 80
    with suppress(OSError):
        width = os.get_terminal_size(1).columns or width
    with suppress(KeyError, ValueError):
        width = max(0, int(os.environ["COLUMNS"])) or width
    return argparse.RawDescriptionHelpFormatter(prog, width=width - 2)


def run(
    parser: Parser,
    action: Action | None = None,
    argv: Sequence[str] | None = None,
    extra: str | None = None,
) -> int:
    """Parse `argv`, call the action (or the chosen verb's), and return the exit status.

    With `extra`, a library that fails to import is blamed on that extra.
    """
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser)
    args = parser.parse_args(argv)
    args.quiet = getattr(args, "quiet", False)
    messages.configure(parser.prog, args.quiet)
    # Arrow loads NumPy, whose idle threads for linear algebra spin on the cores that we need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.freeze()  # no collection, in a worker or at the exit, need visit the imported modules
    restore = _catch_signals()
    try:
        with guard.one_run(_named_outputs(args)):
            status = (action or args.action)(args) or 0
        if sys.stdout:
            sys.stdout.flush()
        return status
    except BrokenPipeError:
        _drop_stdout()
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt as stop:
        _drop_stdout()
        return 128 + int(stop.args[0] if isinstance(stop, Interrupted) else signal.SIGINT)
    except UsageError as error:
        parser.error(str(error))
    except (CdxtallyError, OSError, MemoryError, ImportError) as error:
        if os.environ.get("CDXTALLY_TRACEBACK") or (isinstance(error, ImportError) and not extra):
            raise
        messages.say(f"error: {_describe(error, extra or '')}")
        try:
            sys.stdout.flush()
        except (OSError, AttributeError):
            _drop_stdout()
        return FAILED
    finally:
        restore()


def _named_outputs(args: argparse.Namespace) -> list[str]:
    """The values of the flags that name a file to write, in whichever command has them."""
    values = (getattr(args, flag, None) for flag in ("output", "stats", "rejects"))
    return [value for value in values if value and isinstance(value, str)]


def _describe(error: Exception, extra: str) -> str:
    if isinstance(error, OSError):
        return f"{error.filename}: {explain(error)}" if error.filename else explain(error)
    if isinstance(error, ImportError):
        return missing_extra(error, extra)
    if isinstance(error, MemoryError):
        return "out of memory; lower --memory or --jobs"
    return str(error)


def _catch_signals() -> Callable[[], None]:
    def interrupt(number: int, _: object) -> None:
        for other in before:  # a second signal would break off the clean-up
            signal.signal(other, signal.SIG_IGN)
        raise Interrupted(number)

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    before = {}
    with suppress(ValueError):  # called from a thread, by a program that owns the signals
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                before[number] = signal.signal(number, interrupt)
    return restore


def _drop_stdout() -> None:
    """Keep Python from flushing into a dead or stalled pipe as it exits."""
    with suppress(OSError, ValueError, AttributeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
