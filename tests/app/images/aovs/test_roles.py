import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grainless.app.frame import Rect
from grainless.app.images.errors import ImageError
from grainless.app.images.formats.layers import Part, find_layers
from grainless.app.images.from_arrays import frame_from_channels, pass_from_channels
from grainless.app.images.options import ReadOptions
from tests.app.images.files import named, speckle, unit_vectors

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
NUKE = ("red", "green", "blue")


def channels_of(*layers):
    """Each layer is a name, or a name and its components. Vectors are of unit length."""
    channels = {}
    for seed, layer in enumerate(layers):
        name, components = (layer, "RGB") if isinstance(layer, str) else layer
        pixels = unit_vectors(seed=seed) if components == "XYZ" else speckle(channels=4, seed=seed)
        channels |= named(name, pixels, components)
    return channels


def roles(channels, **options):
    origins = frame_from_channels("shot", channels, ReadOptions(**options)).origin.roles
    return tuple(origins.get(role) for role in ("color", "albedo", "normal"))


RENDERERS = {
    "cycles": (
        ["V.Denoising Specular Albedo", "V.Diffuse Color", ("V.Normal", "XYZ"), ("V.Combined", "RGBA"),
         "V.Denoising Albedo", ("V.Denoising Normal", "XYZ")],
        ("V.Combined", "V.Denoising Albedo", "V.Denoising Normal"),
    ),
    "cycles, denoising on": (["V.Combined", "V.Noisy Image"], ("V.Noisy Image", None, None)),
    "cycles, no denoising data": (
        ["V.Combined", "V.Denoising Specular Albedo", "V.DiffCol", ("V.Normal", "XYZ")],
        ("V.Combined", "V.DiffCol", "V.Normal"),
    ),
    "cycles, composited": (["Composite.Combined", "V.Combined", "V.albedo"], ("V.Combined", "V.albedo", None)),
    "file output node": (["Denoising Albedo", ("Image", "RGBA")], ("Image", "Denoising Albedo", None)),
    "pbrt": (["", "Albedo", ("N", "XYZ"), ("Ns", "XYZ"), ("P", "XYZ"), "Variance"], ("RGB", "Albedo", "Ns")),
    "older pbrt": (["", "Albedo", ("", ("Nx", "Ny", "Nz")), ("", ("Nsx", "Nsy", "Nsz"))], ("RGB", "Albedo", "Ns")),
    "arnold": (
        [("", "RGBA"), "diffuse", "diffuse_albedo", ("N", "XYZ"), ("N_noice", "XYZ")],
        ("RGB", "diffuse_albedo", "N_noice"),
    ),
    "karma": (["direct", ("C", "RGBA")], ("C", None, None)),
    "renderman": (
        [("albedo_mse", "rgb"), ("normal_mse", "xyz"), ("diffuse", "rgb"), ("Ci", "rgb"), ("albedo", "rgb"),
         ("normal", "xyz")],
        ("Ci", "albedo", "normal"),
    ),
    "renderman, no guides": ([("diffuse", "rgb"), ("albedo_mse", "rgb"), ("Ci", "rgb")], ("Ci", None, None)),
    "v-ray": (["VRayDenoiser", "", ("diffuse", NUKE), ("bump_normals", "XYZ")], ("RGB", "diffuse", "bump_normals")),
    "luxcore": (["", "ALBEDO", "AVG_SHADING_NORMAL"], ("RGB", "ALBEDO", "AVG_SHADING_NORMAL")),
    "octane": (["Denoise Albedo", "Denoise Normal", "Beauty"], ("Beauty", "Denoise Albedo", "Denoise Normal")),
    "unreal": (
        ["", "FinalImageMovieRenderQueue_CameraNormal"], ("RGB", None, "FinalImageMovieRenderQueue_CameraNormal"),
    ),
    "unknown colour name": (["albedo", ("N", "XYZ"), "shaded"], ("shaded", "albedo", "N")),
}  # fmt: skip


@pytest.mark.parametrize("renderer", RENDERERS)
def test_each_renderers_layers_get_their_roles(renderer):
    layers, expected = RENDERERS[renderer]
    assert roles(channels_of(*layers)) == expected


@seeded
@given(st.sampled_from([name for name in RENDERERS if name != "older pbrt"]), st.randoms(use_true_random=False))
def test_neither_letter_case_nor_channel_order_changes_the_choice(renderer, random):
    layers, expected = RENDERERS[renderer]
    recase = random.choice([str.upper, str.lower, str.swapcase, str.title])
    items = [(recase(name), plane) for name, plane in channels_of(*layers).items()]
    random.shuffle(items)
    assert [name and name.lower() for name in roles(dict(items))] == [name and name.lower() for name in expected]


@seeded
@given(st.text("xyz_ 2", max_size=3), st.text("xyz_ 2", min_size=1, max_size=3), st.booleans())
def test_part_of_a_name_never_matches(before, after, swap):
    before, after = (after, before) if swap else (before, after)
    assert roles(channels_of("", f"{before}albedo{after}", f"{before}normal{after}")) == ("RGB", None, None)


@seeded
@given(st.lists(st.text("ab0. 渲", min_size=1, max_size=5), min_size=2, max_size=3, unique=True), st.data())
def test_guides_never_cross_view_layers(views, data):
    guided = data.draw(st.sampled_from(views))
    channels = channels_of(*(f"{view}.Combined" for view in views), f"{guided}.albedo", (f"{guided}.N", "XYZ"))
    assert roles(channels) == (f"{guided}.Combined", f"{guided}.albedo", f"{guided}.N")
    for view in set(views) - {guided}:
        assert roles(channels, color=f"{view}.Combined") == (f"{view}.Combined", None, None)


@seeded
@given(
    st.lists(st.lists(st.text("RGBAXYZrn.#2", max_size=4), min_size=1, max_size=9, unique=True), min_size=1, max_size=3)
)
def test_any_channels_form_uniquely_named_layers_that_hold_each_once(parts):
    window = Rect(0, 0, 1, 1)
    layers = find_layers([Part(tuple(channels), window, window) for channels in parts])
    held = [(layer.part, index) for layer in layers for index in (*layer.channels, layer.alpha) if index is not None]
    assert sorted(held) == [(part, index) for part, channels in enumerate(parts) for index in range(len(channels))]
    assert len({layer.name for layer in layers}) == len(layers)


def test_the_one_unit_vector_layer_is_the_normal():
    channels = channels_of("", ("mine", "XYZ")) | named("where", unit_vectors() * 3 * speckle(channels=1), "XYZ")
    assert roles(channels)[2] == "mine"


def test_two_unit_vector_layers_are_left_to_the_user():
    frame = frame_from_channels("shot", channels_of("", ("geo", "XYZ"), ("shading", "XYZ")))
    assert frame.normal is None
    assert any("'geo' and 'shading'" in notice.text for notice in frame.diagnosis.notices)


def test_overrides_take_full_names_short_names_view_layers_and_none():
    channels = channels_of("A.Combined", "A.albedo", "A.Gloss", "B.Combined", "B.albedo", "B.Gloss", ("B.N", "XYZ"))
    assert roles(channels, color="b") == ("B.Combined", "B.albedo", "B.N")
    assert roles(channels, color="B.combined", albedo="gloss", normal="None") == ("B.Combined", "B.Gloss", None)
    assert roles(channels, albedo="B.Gloss")[:2] == ("A.Combined", "B.Gloss")


@pytest.mark.parametrize("role", ["color", "albedo", "normal"])
@pytest.mark.parametrize("wrong", ["albeedo", "x" * 5000])
def test_a_wrong_name_gets_the_real_ones(role, wrong):
    with pytest.raises(ImageError, match="shot, which has 'RGB', 'albedo'"):
        roles(channels_of("", "albedo"), **{role: wrong})


def test_alpha_is_found_beside_rendermans_colour_and_in_mitsubas_copy():
    color, alpha = speckle(), speckle(seed=1)[..., 0]
    for channels in (named("Ci", color, "rgb") | {"a": alpha}, named("", color) | named("i", color) | {"i.A": alpha}):
        np.testing.assert_array_equal(frame_from_channels("shot", channels).alpha, alpha)
    unrelated = named("", color) | named("i", color / 2) | {"i.A": alpha}
    assert frame_from_channels("shot", unrelated).alpha is None


def test_any_layer_can_be_browsed():
    channels = channels_of("", ("Depth", "Z"))
    depth, _ = pass_from_channels(channels, frame_from_channels("shot", channels), "Depth")
    np.testing.assert_array_equal(depth.color, np.dstack([channels["Depth.Z"]] * 3))


@pytest.mark.parametrize("channels", [{}, {"R": np.zeros((2, 2)), "G": np.zeros((2, 3))}])
def test_channels_must_be_of_one_size(channels):
    with pytest.raises(ImageError, match="one size"):
        frame_from_channels("shot", channels)


def test_channels_need_no_image_library():
    code = "import sys, grainless.app.images.from_arrays; sys.exit('OpenImageIO' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
