import csv
import io
import itertools
import json

import numpy as np
import pytest
from matplotlib.image import imread

from grainless.app.cli.main import run
from grainless.app.measure.records.writer import FrameTimes, Recorder, Setup
from tests.app.measure.records.test_record import FORMAT_1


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
    assert "\x1b" not in out + err and lines(err)[0] == "warning: the two runs differ in size: 320x180 against 64x48"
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


def noisy_run(path, seed, slower=1.0, frames=200, **settings):
    """`slower` is how much longer dec_conv0 takes. Frame 0 is our start-up, and frame 50 stutters."""
    rng = np.random.default_rng(seed)
    with Recorder(path) as recorder:
        for index, noise in enumerate(rng.normal(1, 0.02, frames)):
            layer_ms = {"enc_conv0": 600 * noise, "dec_conv0": 400 * slower * noise}
            denoise_ms = sum(layer_ms.values()) + 1
            frame_ms = denoise_ms * (5 if index in (0, 50) else 1.1)
            more = {"warm_up": "start-up" * (index == 0), "marker": "=turn" * (index == 7), "latency_ms": 3.0}
            row = FrameTimes(64, 48, frame_ms, 1, 2, denoise_ms, 3, layer_ms, time_s=1e9 + 2.0 * index, **more)
            recorder.add(row, Setup("m", "cpu", "d", None, False, tuple(layer_ms), settings=settings))
    return path


def figures(capsys, *arguments):
    assert run(["stats", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_json_skips_warm_up_and_counts_stutters(tmp_path, capsys):
    assert figures(capsys, FORMAT_1)["runs"][0]["columns"]["frame_ms"]["p95"] == pytest.approx(88)
    path = noisy_run(tmp_path / "run.csv", 0)
    whole, rest = (figures(capsys, path, "--skip", skip)["runs"][0] for skip in (0, 51))
    assert (whole["frames"], whole["stutters"], whole["markers"]) == (200, 1, {"7": "=turn"})
    assert (rest["frames"], rest["stutters"], rest["columns"]["latency_ms"]["max"]) == (149, 0, 3)
    assert run(["stats", str(path), "--skip", "200"]) == 1


def test_a_change_is_told_from_noise_and_gates_a_build(tmp_path, capsys):
    first, same = noisy_run(tmp_path / "a.csv", 0, seed_=1), noisy_run(tmp_path / "b.csv", 1, seed_=1)
    slow = noisy_run(tmp_path / "c.csv", 2, 1.25, seed_=2)
    assert figures(capsys, first, same, "--fail-over", "5")["changes"]["denoise_ms"]["beyond_noise"] is False
    assert figures(capsys, first, slow, "--fail-over", "12%")["changes"]["denoise_ms"]["beyond_noise"] is True
    assert run(["stats", str(slow), str(first), "--fail-over", "0"]) == 0
    capsys.readouterr()
    assert run(["stats", str(first), str(slow), "--fail-over", "5"]) == 1
    warning, error = capsys.readouterr().err.splitlines()
    assert "seed_ (1 against 2)" in warning and "dec_conv0" in error and "enc_conv0" not in error
    assert run(["stats", str(first), "--fail-over", "5"]) == 2
    assert run(["stats", str(first), record(tmp_path / "empty.csv", None), "--fail-over", "5"]) == 1


def launches(folder, speeds, frames=40):
    """Each launch has a speed of its own, as on a real machine."""
    for index, speed in enumerate(speeds):
        rng = np.random.default_rng([index, round(speed * 1000)])
        with Recorder(folder / f"run{index}.csv") as recorder:
            for time_ms in rng.normal(10, 0.1, frames) * speed:
                row = FrameTimes(64, 48, time_ms + 1, denoise_ms=time_ms, layer_ms={"enc_conv0": time_ms})
                recorder.add(row, Setup("m", "cpu", "d", None, False, ("enc_conv0",)))
    return str(folder)


def test_the_gate_passes_a_rise_that_is_within_the_noise(tmp_path, capsys):
    for name, seed, slower in (("a", 0, 1), ("b", 1, 1.08)):
        with Recorder(tmp_path / f"{name}.csv") as recorder:
            for time_ms in np.random.default_rng(seed).permutation(np.linspace(5, 15, 20)) * slower:
                recorder.add(FrameTimes(64, 48, time_ms), Setup("m", "cpu", "d", None, False, ()))
    change = figures(capsys, tmp_path / "a.csv", tmp_path / "b.csv", "--fail-over", 5)["changes"]["frame_ms"]
    assert change["percent"] == pytest.approx(8, abs=0.01) and change["beyond_noise"] is False


def test_with_folders_the_noise_includes_what_differs_between_launches(tmp_path, capsys):
    before = launches(tmp_path / "before", [1.0, 0.94, 1.07, 0.99])
    same = launches(tmp_path / "same", [1.1, 1.02, 1.13, 1.0])
    slow = launches(tmp_path / "slow", [1.2, 1.13, 1.28, 1.19])
    assert run(["stats", f"{before}/run0.csv", f"{same}/run0.csv", "--fail-over", "5"]) == 1
    assert "folders of repeated runs" in capsys.readouterr().err
    told = figures(capsys, before, same, "--fail-over", 5)
    assert [(side["frames"], len(side["records"])) for side in told["runs"]] == [(160, 4)] * 2
    # Worked out by hand from those speeds, with 2.447 for Student's t at six degrees of freedom.
    change = told["changes"]["denoise_ms"]
    assert [change[key] for key in ("low", "percent", "high")] == pytest.approx([-3.7, 6.2, 17.1], abs=0.6)
    for sides, status in (((before, f"{same}/run0.csv"), 0), ((slow, before), 0), ((before, slow), 1)):
        assert run(["stats", *sides, "--fail-over", "5", "--trace", str(tmp_path / "trace.json")]) == status
    assert "enc_conv0" in capsys.readouterr().err.splitlines()[-1]
    assert run(["stats", before, slow, "--fail-over", "25"]) == 0


def test_a_gate_that_cannot_judge_says_so(tmp_path, capsys):
    few = launches(tmp_path / "a", [1], frames=3), launches(tmp_path / "b", [2], frames=3)
    (tmp_path / "empty").mkdir()
    for other, cause in ((few[1], "cannot judge"), (str(tmp_path / "empty"), "holds no records")):
        assert run(["stats", few[0], other, "--fail-over", "5"]) == 1
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize("is_old", [False, True])
def test_a_trace_nests_layers_in_their_stage(tmp_path, capsys, is_old):
    path = FORMAT_1 if is_old else noisy_run(tmp_path / "run.csv", 0, frames=10)
    figures(capsys, path, "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert {"frame", "denoise", "enc_conv0"} <= {span["name"] for span in spans} and min(s["ts"] for s in spans) >= 0
    for a, b in itertools.combinations(spans, 2):
        assert a["tid"] != b["tid"] or b["ts"] >= a["ts"] + a["dur"] or b["ts"] + b["dur"] <= a["ts"] + a["dur"]
    assert is_old or [event["name"] for event in events if event["ph"] == "i"] == ["=turn"]
    assert run(["stats", str(path), "--trace", str(path.with_suffix(".json"))]) == 1


def saved(rows, delimiter=",", encoding="utf-8", ending="\r\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows(rows)
    return text.getvalue().encode(encoding)


def with_commas(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


def grouped(rows):
    return [rows[0], *([f"{float(cell):,.4f}" if cell[-1:].isdigit() else cell for cell in row] for row in rows[1:])]


SAVINGS = {
    "semicolons": lambda rows: saved(with_commas(rows), ";"),
    "quoted commas": lambda rows: saved(with_commas(rows)),
    "unicode text": lambda rows: saved(rows, "\t", "utf-16"),
    "capitals": lambda rows: saved([[cell.upper() for cell in row] for row in rows], encoding="utf-8-sig"),
    "moved and added": lambda rows: saved([["note" if row is rows[0] else "ok; fine", *row[::-1], ""] for row in rows]),
    "title": lambda rows: saved([["Läufe, time_s und frame_ms"], [], *rows[:5], [""] * 9, *rows[5:]], ";", "cp1252"),
    "sorted": lambda rows: saved([rows[0], *rows[:0:-1]], ending="\r"),
    "thousands": lambda rows: saved(grouped(rows)),
    "no last line ending": lambda rows: saved(rows).rstrip(),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_record_that_a_spreadsheet_saved_gives_the_same_figures(tmp_path, capsys, saving):
    rows = list(csv.reader(noisy_run(tmp_path / "run.csv", 0, frames=20).read_text().splitlines()))
    (tmp_path / "clean.csv").write_bytes(saved(rows))
    (tmp_path / "saved.csv").write_bytes(SAVINGS[saving](rows))
    clean, other = (figures(capsys, tmp_path / name, "--skip", 2)["runs"][0] for name in ("clean.csv", "saved.csv"))
    assert (other["frames"], other["columns"]) == (18, clean["columns"])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("0;0,5;8;8;1.25", "mixes decimal commas"),
        ("0;1.234.567;8;8;123.456", "thousands separators"),
        ("0\t1,250\t8\t8\t12,500", "decimals or thousands"),
        ("0,0,5,8,8,1,25", "also its separators"),
    ],
)
def test_an_ambiguous_record_gets_its_cause(tmp_path, capsys, body, cause):
    (tmp_path / "run.csv").write_text(body[1].join(["frame", "time_s", "width", "height", "frame_ms"]) + f"\n{body}\n")
    assert run(["stats", str(tmp_path / "run.csv")]) == 1
    assert cause in capsys.readouterr().err
