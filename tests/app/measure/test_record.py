import csv
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from grainless.app.measure.record import FrameTimes, Recorder, RecordError, Setup
from grainless.app.measure.record_reader import read_record

# Every later release must open this. Never regenerate it.
FORMAT_1 = Path(__file__).parent / "records" / "format-1.csv"
HEADER = "frame,time_s,width,height,frame_ms,source_ms,upload_ms,denoise_ms,display_ms"
SETUP = Setup("realtime", "cpu", "a processor", "a driver", True, ("enc", "dec"))
ROW = FrameTimes(4, 3, 16.5, 1, None, 12, float("nan"), {"dec": 2.25})

CRASH = """
import json, os, pathlib, sys, time
from grainless.app.measure.record import FrameTimes, Recorder, Setup
recorder, setup = Recorder(sys.argv[1]), Setup("m", "cpu", "d", None, False, ())
recorder.add(FrameTimes(4, 3, 1), setup)
recorder.count(window=7)
details = recorder.path.with_suffix(".json")
while not (details.exists() and json.loads(details.read_text())["frames"]["window"]):
    time.sleep(0.02)
recorder.add(FrameTimes(4, 3, 2), setup)
os._exit(9)
"""


def test_the_csv_and_the_json(tmp_path):
    with Recorder(tmp_path / "new" / "run.csv") as recorder:
        recorder.count(window=5, source=3)
        recorder.add(ROW, SETUP)
        recorder.add(ROW, SETUP)
        recorder.count(window=1, dropped=1)
    header, first, second = (line.split(",") for line in recorder.path.read_text().splitlines())
    assert ",".join(header) == HEADER + ",enc_ms,dec_ms"
    assert (first[0], second[0]) == ("0", "1") and float(first[1]) <= float(second[1])
    assert first[2:] == ["4", "3", "16.5000", "1.0000", "", "12.0000", "", "", "2.2500"]
    details = json.loads((tmp_path / "new" / "run.json").read_text())
    expected = {"format": 1, "model": "realtime", "device": "a processor", "driver": "a driver", "vsync": True}
    assert expected.items() <= details.items() and details["versions"]["numpy"] == np.__version__
    assert details["frames"] == {"window": 6, "source": 3, "denoised": 2, "dropped": 1}
    assert read_record(recorder.path).warnings == ()


def test_a_change_of_setup_starts_the_next_free_file(tmp_path):
    (tmp_path / "run.3.csv").write_text("an older run")
    with Recorder(tmp_path / "run.csv") as recorder:
        for setup in (SETUP, replace(SETUP, backend="vulkan"), replace(SETUP, model="other", layers=("x",))):
            recorder.add(ROW, setup)
    assert [path.name for path in recorder.paths] == ["run.csv", "run.2.csv", "run.4.csv"]
    records = [read_record(path) for path in recorder.paths]
    assert [record.details["continued_in"] for record in records] == ["run.2.csv", "run.4.csv", None]
    assert records[1].details["backend"] == "vulkan" and list(records[2].layer_ms) == ["x"]
    assert (tmp_path / "run.3.csv").read_text() == "an older run"


@pytest.mark.parametrize("name", ["run.csv", "run.json"])
def test_nothing_is_overwritten(tmp_path, name):
    (tmp_path / name).write_text('{"precious": 1}')
    with pytest.raises(RecordError, match=f"{name} already exists"):
        Recorder(tmp_path / "run.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"precious": 1}']


def test_deleting_the_csv_frees_its_name(tmp_path):
    Recorder(tmp_path / "run.csv").close()
    with pytest.raises(RecordError, match="no frames"):
        read_record(tmp_path / "run.csv")
    (tmp_path / "run.csv").unlink()
    Recorder(tmp_path / "run.csv").close()


@pytest.mark.parametrize("name", ["file/run.csv", "run.json"])
def test_an_unusable_path_fails_at_the_start(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(RecordError, match="cannot record"):
        Recorder(tmp_path / name)


def test_a_crash_loses_no_row(tmp_path):
    assert subprocess.run([sys.executable, "-c", CRASH, tmp_path / "run.csv"], timeout=60).returncode == 9
    record = read_record(tmp_path / "run.csv")
    assert record.stage_ms["frame"].tolist() == [1, 2]
    assert record.details["frames"]["window"] == 7 and "not closed" in record.warnings[0]


def test_layer_names_stay_text(tmp_path):
    layers = ("=1+1", "'quoted", 'a,"b"\nc', "a\rb", "渲染", "frame")
    with Recorder(tmp_path / "run.csv") as recorder:
        recorder.add(replace(ROW, layer_ms=dict.fromkeys(layers, 3)), replace(SETUP, layers=layers))
    with recorder.path.open(encoding="utf-8", newline="") as file:
        assert next(csv.reader(file))[9] == "'=1+1_ms"
    record = read_record(recorder.path)
    assert tuple(record.layer_ms) == layers and record.stage_ms["frame"] == [16.5]


def test_a_stored_format_1_record_opens():
    record = read_record(FORMAT_1)
    np.testing.assert_array_equal(record.stage_ms["frame"], [np.nan, 10, 20, 30, 40, 100])
    np.testing.assert_array_equal(record.layer_ms["enc_conv0"], [np.nan, 3, 4, 5, 6, 7])
    assert record.sizes == ((320, 180),) and record.details["model"] == "realtime" and record.warnings == ()


def test_a_record_cut_anywhere_gives_its_whole_rows(tmp_path):
    data = FORMAT_1.read_bytes()
    for length in range(len(data)):
        (tmp_path / "cut.csv").write_bytes(data[:length])
        # A row that lacks only its line ending is whole, unless its last cell is empty and so may have been cut off.
        rows = data[: length + (not data[:length].endswith(b","))].count(b"\n") - 1
        if rows > 0:
            assert read_record(tmp_path / "cut.csv").stage_ms["denoise"].tolist() == list(range(8, 8 + rows))
        else:
            with pytest.raises(RecordError):
                read_record(tmp_path / "cut.csv")


def test_a_record_saved_by_a_spreadsheet_opens_beside_a_broken_json(tmp_path):
    (tmp_path / "run.csv").write_bytes(f"\ufeff{HEADER}\r\n0,0.5,4,3,7,,,,\r\n".encode())
    (tmp_path / "run.json").write_text("[")
    record = read_record(tmp_path / "run.csv")
    assert record.stage_ms["frame"] == [7] and "ignored" in record.warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "not a frame-time record"),
        (f"{HEADER}\n0,0,4,3\n", "line 2 .* 4 cells"),
        (f"{HEADER}\n0,0,4,3,slow,,,,\n", "line 2 .* 'slow'"),
        (f"{HEADER}\n0,0,inf,3,1,,,,\n", "'inf'"),
        (f"{HEADER}\n0,0,,3,1,,,,\n", "width holds"),
    ],
)
def test_damage_is_named(tmp_path, text, cause):
    (tmp_path / "run.csv").write_text(text)
    with pytest.raises(RecordError, match=cause):
        read_record(tmp_path / "run.csv")


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "run.csv").write_bytes(FORMAT_1.read_bytes())
    (tmp_path / "run.json").write_text('{"format": 2}')
    with pytest.raises(RecordError, match="format 2"):
        read_record(tmp_path / "run.csv")


def test_a_program_that_takes_the_later_columns_for_layers_keeps_working(tmp_path):
    row = replace(ROW, temporal_ms=0.5, latency_ms=30, marker="a, b", warm_up="tuning", kernels={"enc": "own"})
    with Recorder(tmp_path / "run.csv") as recorder:
        recorder.add(row, replace(SETUP, temporal=True))
    (path,) = tmp_path.glob("*.csv")
    header, cells = csv.reader(path.read_text().splitlines())
    details = json.loads(path.with_suffix(".json").read_text())
    assert details["format"] == 1 and header == [*HEADER.split(","), *(f"{name}_ms" for name in details["layers"])]
    assert [float(cell or 0) for cell in cells[9:]] == [0, 2.25, 0.5] and header[-1] == "temporal_ms"


def test_settings_changed_in_place_start_a_new_file_and_kernels_do_not(tmp_path):
    settings = {"samples": 1}
    setup = replace(SETUP, backend="cuda", settings=settings)
    with Recorder(tmp_path / "run.csv") as recorder:
        recorder.add(replace(ROW, kernels={"enc": "cudnn"}), setup)
        recorder.add(replace(ROW, kernels={"enc": "own"}), setup)
        settings["samples"] = 2
        recorder.add(ROW, setup)
    first, second = (read_record(path).details for path in recorder.paths)
    assert (first["settings"], second["settings"]) == ({"samples": 1}, {"samples": 2})
    assert first["kernels"] == {"enc": "own"} and first["complete"]
    assert [first["clocks"][f"{name}_ms"] for name in ("display", "display_gl", "enc")] == ["host", "gl", "cuda"]


NO_IMPORTS = """
import sys
from grainless.app.measure.record import FrameTimes, Recorder, Setup, environment
from grainless.app.measure.stats import percentiles
environment()
before = set(sys.modules)
with Recorder(sys.argv[1]) as recorder:
    for vsync in (True, False):
        recorder.add(FrameTimes(4, 3, 1, marker="é"), Setup("m", "cpu", "d", None, vsync, ("a",)))
percentiles([1, 2, 3])
print(*set(sys.modules) - before, end="")
"""


def test_recording_imports_nothing(tmp_path):
    assert subprocess.check_output([sys.executable, "-c", NO_IMPORTS, tmp_path / "run.csv"], timeout=60) == b""
