import pytest

from grainless.app.cli.main import COMMANDS, run


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    assert run([command, "--help"]) == 0
    assert f"Usage: grainless {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--size", "0x9"], 2, "1280x720"),
        (["bench", "--quality", "finest"], 2, "finest"),
        (["inspect", "no\nsuch\x1b[2J.exr"], 1, "such"),
    ],
)
def test_an_error_is_one_plain_line(arguments, status, cause, capsys):
    assert run(arguments) == status
    printed = capsys.readouterr()
    assert printed.out == ""
    assert cause in printed.err
    assert printed.err.removesuffix("\n").isprintable()
