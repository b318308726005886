"""A folder laid out as Blender's, on a machine that has no other."""

import pytest

from grainless.weights import blender

MODELS = ("rt_hdr_alb_nrm", "rt_hdr_calb_cnrm_large", "rt_hdr", "rt_alb", "rt_nrm")
# Its AgX halves the light, as does its look Punchy, and its Filmic quarters it.
CONFIG = """ocio_profile_version: 2
roles: {default: Linear Rec.709, scene_linear: Linear Rec.709}
displays:
  sRGB:
    - !<View> {name: Standard, colorspace: Linear Rec.709}
    - !<View> {name: AgX, colorspace: Half}
    - !<View> {name: Filmic, colorspace: Quarter}
looks:
  - !<Look> {name: AgX - Punchy, process_space: Linear Rec.709, transform: !<CDLTransform> {slope: [0.5, 0.5, 0.5]}}
  - !<Look> {name: High Contrast, process_space: Linear Rec.709}
colorspaces:
  - !<ColorSpace> {name: Linear Rec.709}
  - !<ColorSpace> {name: Half, from_scene_reference: !<CDLTransform> {slope: [0.5, 0.5, 0.5]}}
  - !<ColorSpace> {name: Quarter, from_scene_reference: !<CDLTransform> {slope: [0.25, 0.25, 0.25]}}
"""


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    """With no weights, and no Blender outside the new home folder."""
    in_home = {name: [place for place in places if place[0] == "~"] for name, places in blender.USUAL_PLACES.items()}
    monkeypatch.setattr(blender, "USUAL_PLACES", in_home)
    which = blender.shutil.which

    def within_the_test(name, **options):
        found = which(name, **options)
        return None if name == "blender" and not str(found).startswith(str(tmp_path)) else found

    monkeypatch.setattr(blender.shutil, "which", within_the_test)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GRAINLESS_CACHE", str(tmp_path / "cache"))


def install_blender(folder, weights_cache, version="4.5", libraries=None):
    colors, libraries = folder / version / "datafiles/colormanagement", libraries or folder / "lib"
    for each in (colors, libraries):
        each.mkdir(parents=True)
    (colors / "config.ocio").write_text(CONFIG)
    models = b"".join((weights_cache / "weights" / f"{name}.tza").read_bytes() for name in MODELS)
    (libraries / "libOpenImageDenoise_core.so.2.3.0").write_bytes(b"\x7fELF" + models)
    return folder
