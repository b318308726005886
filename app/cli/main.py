"""The `grainless` command. Each subcommand is a module here, imported only when it is run."""

import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence

import click

from ...weights.errors import GrainlessError
from ..failures import describe, log_traceback
from ..terminal import log_versions, logging_to_terminal

COMMANDS = ("view", "denoise", "inspect", "compare", "stats", "bench", "weights", "train", "doctor")
DEFAULT_COMMAND = "view"
INTERRUPTED = 130

_log = logging.getLogger("grainless")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f".{cmd_name}", __package__).command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*COMMANDS, "-h", "--help", "--version"):
            args = [DEFAULT_COMMAND, *args]
        return super().parse_args(ctx, args)


@click.group("grainless", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="grainless", message="%(prog)s %(version)s")
def cli() -> None:
    """Denoise path-traced frames, live or from files. With no command, the viewer opens."""


def _fail(message: str, status: int) -> int:
    _log.error(message)
    return status


@logging_to_terminal()
def run(arguments: Sequence[str] | None = None) -> int:
    """Runs a command line and returns its exit status."""
    try:
        log_versions()
        # The commands expand globs themselves, and `--watch` must get its own unexpanded.
        status = cli.main(arguments, prog_name="grainless", standalone_mode=False, windows_expand_args=False)
    except click.UsageError as error:
        hint = f" (see `{error.ctx.command_path} --help`)" if error.ctx else ""
        return _fail(error.format_message() + hint, error.exit_code)
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except click.Abort:
        return _fail("interrupted", INTERRUPTED)
    except GrainlessError as error:
        log_traceback(error)
        return _fail(str(error), 1)
    except Exception as error:
        return _fail(describe(error), 1)
    return status if isinstance(status, int) else 0


@logging_to_terminal()
def _finish_kernel_trials(wait: bool) -> None:
    # Looked up and not imported, since `--help` should not wait for NumPy.
    if trials := sys.modules.get("grainless.gpu.cuda.selection.sandbox_threads"):
        if wait and trials.are_worth_waiting_for():
            _log.info("trying grainless's own CUDA kernels on this GPU, once, so that later runs are faster")
        trials.finish(wait)


def main() -> None:
    # OpenBLAS's idle threads spin on the cores that the denoiser needs, and nothing here multiplies large matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A pipe on Windows has a legacy code page, which cannot hold every name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run()
    _finish_kernel_trials(wait=status == 0)
    sys.exit(status)


if __name__ == "__main__":
    main()
