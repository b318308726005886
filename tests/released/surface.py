"""Describes the command line and its JSON as plain data, to hold against a release's."""

import contextlib
import io
import json
from pathlib import Path

import click

from grainless.app.cli.main import cli, run

SAMPLE = str(Path(__file__).parents[2] / "assets" / "sample.exr")
RECORD = str(Path(__file__).with_name("record.csv"))
JSON_COMMANDS = {
    "inspect": [SAMPLE],
    "compare": [SAMPLE, SAMPLE],
    "stats": [RECORD, RECORD],
    "bench": ["--backend", "cpu", "--size", "64x48", "--rounds", "1", "--quality", "fast"],
}


def find_command(name):
    command = cli
    for word in name.split():
        command = command.get_command(click.Context(command), word)
    return command


def parameters_of(command):
    """Options by each of their spellings, and arguments by position."""
    arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
    found = {
        f"argument {index}": {"nargs": each.nargs, "required": each.required} for index, each in enumerate(arguments)
    }
    for option in (parameter for parameter in command.params if isinstance(parameter, click.Option)):
        facts = {"is_flag": option.is_flag, "multiple": option.multiple, "required": option.required}
        found |= dict.fromkeys(option.opts + option.secondary_opts, facts)
    return found


def key_paths(value, prefix=""):
    if isinstance(value, dict):
        return {path for key, inner in value.items() for path in (prefix + key, *key_paths(inner, f"{prefix}{key}/"))}
    return {path for inner in value for path in key_paths(inner, prefix)} if isinstance(value, list) else set()


def printed_keys(command):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert run([command, *JSON_COMMANDS[command], "--json"]) == 0
    return key_paths(json.loads(printed.getvalue()))
