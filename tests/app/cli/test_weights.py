import numpy as np

from grainless.app.cli.main import run
from grainless.weights.tza import write_tza
from tests.weights.conftest import cache, tiny

__all__ = ["cache", "tiny"]


def rows(capsys):
    return {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines()}


def test_show_prints_each_tensor(tmp_path, capsys):
    write_tza(tmp_path / "a.tza", {"c.weight": np.ones((4, 2, 3, 3), np.float16), "c\nbias": np.ones(4, np.float32)})
    assert run(["weights", "show", str(tmp_path / "a.tza")]) == 0
    table = rows(capsys)
    assert table["c.weight"] == ["4x2x3x3", "oihw", "float16", "144"]
    assert table[r"c\nbias"] == ["4", "x", "float32", "16"]


def test_show_refuses_a_damaged_file_in_one_line(tmp_path, capsys):
    (tmp_path / "a.tza").write_bytes(b"something else entirely")
    assert run(["weights", "show", str(tmp_path / "a.tza")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "no TZA header" in line


def test_import_then_list_fetch_and_show(cache, tiny, tmp_path, capsys):
    assert run(["weights", "fetch", "tiny"]) == 1
    assert "weights import" in capsys.readouterr().err
    (tmp_path / "any.tza").write_bytes(tiny)
    assert run(["weights", "import", str(tmp_path)]) == 0
    assert "1 of 24 models" in capsys.readouterr().out

    (cache / "rt_alb.tza").write_bytes(b"cut")
    assert run(["weights", "list"]) == 0
    table = rows(capsys)
    assert " ".join(table["tiny"][1:]) == str(cache / "tiny.tza")
    assert table["rt_alb"][1] == "damaged:"
    assert table["rt_hdr"] == ["1,830,792", "not", "here"]

    assert run(["weights", "fetch", "tiny.tza"]) == 0
    assert capsys.readouterr().out.strip() == str(cache / "tiny.tza")
    assert run(["weights", "show", "tiny"]) == 0
    assert "conv.weight" in rows(capsys)
