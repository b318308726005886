import numpy as np
import pytest
from matplotlib.image import imread

from grainless.app.cli.main import run
from grainless.app.measure.record import FrameTimes, Recorder, Setup
from tests.app.measure.test_record import FORMAT_1


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def record(path, frame_ms):
    with Recorder(path) as recorder:
        recorder.add(FrameTimes(64, 48, frame_ms), Setup("$m^$", "cpu", "\x1b[2J", None, False, ("$_^$",)))
    return str(path)


def test_one_run(capsys):
    assert run(["stats", str(FORMAT_1)]) == 0
    out, err = capsys.readouterr()
    assert err == ""
    assert {
        "frames 14 window, 9 source, 6 denoised, 3 dropped",
        "rate 25.0 fps mean, 10.0 fps 1% low",
        "stage (ms) mean p50 p95 p99 max frames",
        "frame 40.000 30.000 88.000 97.600 100.000 5",
        "upload - - - - - 0",
        "enc_conv0 5.000 5.000 6.800 6.960 7.000 5",
    } <= set(lines(out))
    assert "slowest 1%" in out


def test_two_runs_and_their_plot(tmp_path, capsys):
    other = record(tmp_path / "_$渲^$.csv", 20)
    assert run(["stats", str(FORMAT_1), other, "--plot", str(tmp_path / "plot.png")]) == 0
    out, err = capsys.readouterr()
    assert {"rate +100.0% mean, +400.0% 1% low", "frame -50.0% -33.3% -77.3% -79.5% -80.0%"} <= set(lines(out))
    assert "\x1b" not in out and lines(err) == ["warning: the two runs differ in size: 320x180 against 64x48"]
    below_legend = np.round(imread(tmp_path / "plot.png")[50:, :, :3] * 255)
    for color in ((0x00, 0x72, 0xB2), (0xE6, 0x9F, 0x00)):
        assert (below_legend == color).all(axis=2).sum() > 50


def test_a_run_with_no_known_time(tmp_path, capsys):
    assert run(["stats", record(tmp_path / "run.csv", None), "--plot", str(tmp_path / "plot.svg")]) == 0
    assert "rate - fps mean, - fps 1% low" in lines(capsys.readouterr().out)
    assert b"<svg" in (tmp_path / "plot.svg").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["absent.csv"], "cannot read"), (["run.json"], "not a frame"), (["run.csv", "--plot", "run.csv"], ".png")],
)
def test_bad_input_gets_one_line(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    record(tmp_path / "run.csv", 1)
    assert run(["stats", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
