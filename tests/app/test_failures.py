"""A bug of ours is called one wherever it strikes, and GRAINLESS_DEBUG=1 shows where."""

import pytest

from grainless.app import Viewer
from grainless.app.cli.main import run
from grainless.app.failures import describe
from grainless.gpu import GrainlessError
from tests.app.viewer.driver import flat

QUICK = ["--backend", "cpu", "--quality", "realtime"]
BATCH, VIEWER = ["denoise", "room.exr", "-o", "out.exr", *QUICK], ["room.exr", "--headless", *QUICK]
ENGINE = "grainless.gpu.cpu.engine.CpuEngine._denoise"
READER = "grainless.app.images.reader.assemble"


def planted_bug(*_, **__):
    raise KeyError("\x1b[31mplanted")


@pytest.mark.parametrize("is_debugging", [False, True])
@pytest.mark.parametrize(
    ("command", "place"),
    [
        (["inspect", "room.exr"], READER),
        (BATCH, READER),
        (BATCH, ENGINE),
        (BATCH, "grainless.app.images.writer.export_exr"),
        (VIEWER, READER),
        (VIEWER, ENGINE),
        (VIEWER, "grainless.app.viewer.display.screen.Screen.redraw"),
    ],
)
def test_a_command(room, monkeypatch, capsys, command, place, is_debugging):
    monkeypatch.chdir(room.parent)
    monkeypatch.setenv("GRAINLESS_DEBUG", str(int(is_debugging)))
    monkeypatch.setattr(place, planted_bug)
    assert run(command) == 1
    said = capsys.readouterr().err
    errors = [line for line in said.splitlines() if line.startswith("error: ")]
    assert "KeyError" in errors[0] and "a bug in grainless" in errors[0] and "\x1b" not in said
    assert ("GRAINLESS_DEBUG=1" in errors[0]) != is_debugging
    assert ("in planted_bug" in said) == ("debug: " in said) == is_debugging


def test_a_program_with_a_viewer(monkeypatch, capsys):
    monkeypatch.setenv("GRAINLESS_DEBUG", "1")
    monkeypatch.setattr(ENGINE, planted_bug)
    with pytest.raises(GrainlessError, match="a bug in grainless"), Viewer(backend="cpu", headless=True) as viewer:
        viewer.show(flat(0.5), wait=True)
    assert "in planted_bug" in capsys.readouterr().err


def test_the_debug_log_follows_a_run(room, monkeypatch, capsys):
    monkeypatch.chdir(room.parent)
    monkeypatch.setenv("GRAINLESS_DEBUG", "1")
    assert run(BATCH) == 0
    log = "\n".join(line for line in capsys.readouterr().err.splitlines() if line.startswith("debug: "))
    assert all(step in log for step in ("Python 3", "cpu engine", "reading room.exr", "realtime", "writing out.exr"))


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (GrainlessError("no such\nlayer"), "no such layer"),
        (MemoryError(), "out of memory"),
        (PermissionError(13, "Permission denied", "a.exr"), "a.exr: Permission denied"),
    ],
)
def test_the_users_problems_are_not_called_bugs(error, line):
    assert describe(error) == line
