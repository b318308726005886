import os
import shutil
import subprocess

import numpy as np
import pytest

from tests.app.viewer.driver import flat, write_exr


def _row_of(app, number):
    box = app.loop.screen.overlay.ui.controls[f"image {number}"]
    return app.loop.screen.screenshot()[int(box.y) : int(box.bottom), int(box.x) + 25 : int(box.right)]


@pytest.mark.parametrize("letters", ["üö", "жю", "渲染"])
def test_letters_are_drawn_as_themselves_where_the_system_has_a_font(start, tmp_path, letters):
    query = ["fc-list", f":charset={ord(letters[0]):x}"]
    if letters == "渲染" and not (shutil.which("fc-list") and subprocess.check_output(query)):
        pytest.skip("no font for Chinese is installed")
    app = start(*(write_exr(tmp_path / f"{name}.exr", flat(0.5)) for name in ("a", *letters)), headless=True)
    app.denoised()
    app.loop.screen.screenshot()
    assert np.abs(_row_of(app, 2).astype(int) - _row_of(app, 3))[3:-3].max() > 100


@pytest.mark.skipif(os.name != "posix", reason="needs a file name that is not Unicode")
def test_a_name_that_is_not_unicode_does_not_stop_the_window(start, room, tmp_path):
    path = room.rename(tmp_path / os.fsdecode(b"caf\xe9 \xf0\x9f\x8e\xac.exr"))
    app = start(path)
    app.until(lambda: app.state.result or app.state.messages)
    app.key("ctrl+s")
    assert "caf\ufffd" in app.text
