import csv
import json
import re
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from grainless.app.measure.records.format import RecordError
from grainless.app.measure.records.reader import read_record
from grainless.app.measure.records.writer import FrameTimes, Recorder, Setup

# Every later release must open this. Never regenerate it.
FORMAT_1 = Path(__file__).parent / "format-1.csv"
HEADER = "frame,time_s,width,height,frame_ms,source_ms,upload_ms,denoise_ms,display_ms"
LATER_COLUMNS = (
    "source_gl_ms,upload_gl_ms,display_gl_ms,latency_ms,host_memory_mb,card_memory_mb,warm_up,marker,"
    "source_start_s,upload_start_s,denoise_start_s,display_start_s"
)
SETUP = Setup("realtime", "cpu", "a processor", "a driver", True, ("enc", "dec"))
ROW = FrameTimes(4, 3, 16.5, 1, None, 12, float("nan"), {"dec": 2.25})

CRASH = """
import json, os, pathlib, sys, time
from grainless.app.measure.records.writer import FrameTimes, Recorder, Setup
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
    assert ",".join(header) == f"{HEADER},enc_ms,dec_ms,{LATER_COLUMNS},enc_kernel,dec_kernel"
    assert sorted(path.name for path in recorder.path.parent.iterdir()) == ["run.csv", "run.json"]
    assert (first[0], second[0]) == ("0", "1") and float(first[1]) <= float(second[1])
    assert first[2:11] == ["4", "3", "16.5000", "1.0000", "", "12.0000", "", "", "2.2500"]
    details = json.loads((tmp_path / "new" / "run.json").read_text())
    expected = {"format": 2, "model": "realtime", "device": "a processor", "driver": "a driver", "vsync": True}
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
    with pytest.raises(RecordError, match=f"{name} already exists.*--overwrite"):
        Recorder(tmp_path / "run.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"precious": 1}']
    with Recorder(tmp_path / "run.csv", overwrite=True) as recorder:
        recorder.add(ROW, SETUP)
    assert read_record(recorder.path).details["model"] == "realtime"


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
    layers = ("=1+1", "'quoted", 'a,"b"\nc', "a\rb", "渲染", "frame", "latency")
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
    (tmp_path / "run.json").write_text('{"format": 3}')
    with pytest.raises(RecordError, match="format 3"):
        read_record(tmp_path / "run.csv")


def full_record(path, rows=1):
    more = {"latency_ms": 30, "marker": "a, b", "warm_up": "tuning", "kernels": {"enc": "own"}, "source_gl_ms": 2}
    with Recorder(path) as recorder:
        for _ in range(rows):
            recorder.add(replace(ROW, temporal_ms=0.5, start_s={"source": 0.5}, **more), replace(SETUP, temporal=True))
    return path


def test_the_csv_alone_holds_every_column(tmp_path):
    full_record(tmp_path / "run.csv").with_suffix(".json").unlink()
    record = read_record(tmp_path / "run.csv")
    assert list(record.layer_ms) == ["enc", "dec", "temporal"] and record.layer_ms["temporal"] == [0.5]
    assert (list(record.warm_up), list(record.marker), record.warnings) == (["tuning"], ["a, b"], ())
    assert record.stage_ms["latency"] == [30] and record.stage_ms["source_gl"] == [2]
    assert record.memory_mb["host"] > 0 > record.start_s["source"]


def test_the_manual_names_every_column(tmp_path):
    manual = (Path(__file__).parents[4] / "docs" / "measuring.md").read_text()
    header = full_record(tmp_path / "run.csv").read_text().splitlines()[0].split(",")
    assert [name for name in header if f"`{re.sub('^(enc|dec)_', '<layer>_', name)}`" not in manual] == []


def test_a_format_2_record_cut_anywhere_gives_its_whole_rows(tmp_path):
    data = full_record(tmp_path / "run.csv", 2).read_bytes()
    for length in range(data.rindex(b"\n1,") + 1, len(data)):
        (tmp_path / "cut.csv").write_bytes(data[:length])
        record = read_record(tmp_path / "cut.csv")
        assert record.stage_ms["latency"].tolist() == [30] * (1 + (length > data.rindex(b",")))


def long_record(path, rows, last="", encoding="utf-8"):
    lines = [f"{HEADER},marker", *(f"{n},{n / 60:.6f},4,3,16.5000,1.0000,,12.0000,2.0000," for n in range(rows))]
    path.write_text("\n".join([*lines, last]) + "\n", encoding)
    return path


def test_a_long_record_takes_little_more_memory_than_its_numbers(tmp_path):
    def peak_bytes(rows):
        path = long_record(tmp_path / "run.csv", rows, f"{rows},9999,4,3,1,,,,,{'long ' * 100}")
        tracemalloc.start()
        try:
            assert read_record(path).time_s.size == rows + 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert (peak_bytes(25_000) - peak_bytes(5_000)) / 20_000 < 2 * 8 * len(f"{HEADER},{LATER_COLUMNS}".split(","))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("marker", ["Größe geändert, für die Tür", "lumière à gauche", "señor", "90°"])
def test_a_marker_far_down_keeps_its_letters(tmp_path, encoding, marker):
    path = long_record(tmp_path / "run.csv", 3000, f'3000,99,4,3,1,,,,,"{marker}"', encoding)
    assert read_record(path).marker[-1] == marker


@pytest.mark.parametrize(
    ("cell", "cause"), [("nan", "line 3002 .* 'nan'"), ("-1", "line 3002 .* '-1'"), ('"1,5"', "mixes decimal commas")]
)
def test_damage_far_down_is_named_too(tmp_path, cell, cause):
    with pytest.raises(RecordError, match=cause):
        read_record(long_record(tmp_path / "run.csv", 3000, f"3000,99,4,3,{cell},,,,,"))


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
from grainless.app.measure.records.writer import FrameTimes, Recorder, Setup, environment
from grainless.app.measure.records.stats import percentiles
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
