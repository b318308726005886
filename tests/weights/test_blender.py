import os
from pathlib import Path

import numpy as np
import pytest

from grainless.app.cli.main import run
from grainless.app.images.formats.view_transforms import ColorConfig, ViewTransform
from grainless.weights import blender
from grainless.weights.errors import GrainlessError
from grainless.weights.store import WeightStore
from tests.support.blender import bare_machine, install_blender  # noqa: F401

pytestmark = pytest.mark.usefixtures("bare_machine")


def program_at(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o755)
    return path


def test_with_no_blender_the_command_says_what_to_do(capsys):
    assert run(["weights", "import"]) == 1
    assert "Name its folder" in capsys.readouterr().err
    with pytest.raises(GrainlessError, match="comes with Blender"):
        ViewTransform.named("AgX")


def test_a_link_on_the_path_leads_to_it(tmp_path, weights_cache, monkeypatch, capsys):
    folder = install_blender(tmp_path / "odd [place]", weights_cache)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/blender").symlink_to(program_at(folder / "blender"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert run(["weights", "import"]) == 0
    assert f"found Blender in {folder}" in capsys.readouterr().out and WeightStore().find("rt_hdr_alb_nrm")


def test_a_distribution_keeps_the_library_apart(tmp_path, weights_cache, monkeypatch):
    install_blender(tmp_path / "usr/share/blender", weights_cache, "", tmp_path / "usr/lib/x86_64-linux-gnu")
    monkeypatch.setenv("PATH", str(program_at(tmp_path / "usr/bin/blender").parent))
    assert run(["weights", "import"]) == 0 and WeightStore().find("rt_hdr_alb_nrm")


@pytest.mark.parametrize(
    ("platform", "place"),
    [
        ("linux", "Downloads/blender-4.5.1-linux-x64"),
        ("darwin", "Applications/Blender.app/Contents/Resources"),
        ("win32", "scoop/apps/blender/current"),
    ],
)
def test_the_usual_places_of_each_platform(platform, place, weights_cache, monkeypatch):
    folder = install_blender(Path.home() / place, weights_cache)
    monkeypatch.setattr(blender.sys, "platform", platform)
    assert [found.folder for found in blender.find_blenders()] == [folder]


def test_the_newest_gives_the_views_and_one_that_cannot_be_read_is_passed_over(weights_cache):
    for version in ("4.2", "4.10", "5.0"):
        install_blender(Path.home() / f"blender-{version}", weights_cache, version)
    blender.find_blenders()[0].color_config.write_text("ocio_profile_version: 99")
    config = ColorConfig()
    agx, filmic = (config.choices[view] for view in config.views[1:3])
    assert config.views[:3] == ("sRGB", "AgX / sRGB", "Filmic / sRGB") and agx.config_name == "Blender 4.10"
    assert (agx.looks, filmic.looks) == (("AgX - Punchy",), ("High Contrast",)) and config.find_view("ACES")


def test_a_blender_that_was_named_once_brings_its_views(tmp_path, weights_cache):
    assert run(["weights", "import", os.fspath(install_blender(tmp_path / "elsewhere", weights_cache))]) == 0
    grey = np.full((1, 1, 3), 0.8, np.float32)
    np.testing.assert_allclose(ViewTransform.named("agx")(grey), 0.4, atol=1e-6)
    np.testing.assert_allclose(ViewTransform.named("Filmic")(grey), 0.2, atol=1e-6)
    np.testing.assert_allclose(ViewTransform.named("AgX", 0, "AgX - Punchy", "Half")(grey / 4), 0.1, atol=1e-6)
    with pytest.raises(GrainlessError, match="has no look 'AgX - Punchy'; it has High Contrast"):
        ViewTransform.named("Filmic", look="AgX - Punchy")


def test_the_users_own_config_stands_alone(tmp_path, weights_cache, monkeypatch):
    install_blender(Path.home() / "blender", weights_cache)
    monkeypatch.setenv("OCIO", "ocio://default")
    assert not [view for view in ColorConfig().views if view.startswith("AgX")]
