from pathlib import Path

import pytest

from grainless.app.tracer.catalogue import load_scene, scene_names
from grainless.app.tracer.scene import Material
from grainless.weights.errors import GrainlessError

BALL = '[[shapes]]\nkind = "sphere"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "mine.TOML").write_bytes(text.encode(encoding))
        return load_scene(str(tmp_path / "mine.TOML"))

    return load


def test_three_scenes_ship_and_one_moves():
    assert [load_scene(name).is_animated for name in scene_names()] == [False, False, True]
    with pytest.raises(GrainlessError, match=r"studio, colonnade, orrery, or give a FILE\.toml"):
        load_scene("../nothing")


def test_the_example_in_the_docs_is_a_scene(load):
    page = (Path(__file__).parents[3] / "docs" / "tracer.md").read_text(encoding="utf-8")
    scene = load(page.split("```toml")[1].split("```")[0])
    assert [shape.material.kind for shape in scene.shapes] == ["diffuse", "metal"]


def test_a_scene_as_people_type_and_save_it(load):
    text = """# für später
        [camera]
        eye = [0, 3, 4]
        [materials."Rød"]
        color = 0.5
        [[shapes]]
        kind = "Panel"
        material = "rød"
        half_size = [2, 0, 3]
        [[shapes]]
        kind = "box"
        radius = 2
        material = { kind = "light", color = [9, 8, 7] }
    """
    scene = load(text.replace("\n", "\r\n"), "utf-8-sig")
    panel, box = scene.shapes
    assert (panel.kind, panel.half_size, panel.material) == ("panel", (2, 1, 3), Material(color=(0.5, 0.5, 0.5)))
    assert (box.half_size, box.material) == ((2, 2, 2), Material("light", (9, 8, 7)))
    assert scene.camera.eye == pytest.approx((0, 3, 4))
    with pytest.raises(GrainlessError, match="saved as UTF-8"):
        load(text, "utf-16")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "shapes must be a list of one or more tables, each written as [[shapes]], but it is missing"),
        ("shapes = [", "as TOML: "),
        ("a = " + "[" * 5000, "as TOML: "),
        ("shapes = [1]", "shapes[1] must be a table"),
        ("[[shapes]]", "shapes[1].kind is missing; choose from sphere, box, cylinder, panel"),
        (BALL + '[[shapes]]\nkind = "spere"', "shapes[2].kind cannot be 'spere' (did you mean sphere?); choose from"),
        (BALL + "postion = 1", "shapes[1].postion is not a key (did you mean position?); choose from kind, material"),
        (BALL + "position = [1, 2]", "shapes[1].position must be a list of three numbers"),
        (BALL + "position = [1, nan, 2]", "shapes[1].position must be a list of three numbers"),
        (BALL + "radius = 0", "shapes[1].radius must be a number from 1e-06"),
        (BALL + "radius = true", "radius must be a number"),
        (BALL + "half_size = [1, 0, 1]", "half_size must be at least"),
        (BALL + "radius = 1\nhalf_size = 1", "both radius and half_size"),
        (BALL + 'material = "tin"\n[materials.gold]', "shapes[1].material cannot be 'tin'; choose from gold"),
        (BALL + 'material = "tin"', "there are none to choose from"),
        (BALL + "motion = { spins = 1 }", "shapes[1].motion.period_s must be a number from 1e-06 to 1e+06, but it is"),
        (BALL + "[materials.a]\ncolor = [255, 0, 0]", "materials.a.color must be one number or a list of three"),
        (BALL + '[materials.a]\npattern = "dots"', "materials.a.pattern cannot be 'dots'; choose from plain, checks"),
        (BALL + "[sky]\nsun_direction = [0, 0, 0]", "sky.sun_direction must be a direction"),
        (BALL + "[camera]\nfov_deg = 200", "camera.fov_deg must be between 0 and 180, not 200"),
        (BALL + '[camera]\nfov_deg = "wide"', "camera.fov_deg must be a number"),
        (BALL + "[camera]\neye = [0, 0, 0]", "camera.eye must differ from its target"),
        (BALL + "[camera]\neye = [0, 0, 1]\ndistance = 2", "both eye and distance"),
        ("bounces = 2.5\n" + BALL, "bounces must be a whole number from 0 to 64, not 2.5"),
        (BALL * 101, "shapes has 101 entries, but the most is 100"),
        ("#" * 2**20 + "\n" + BALL, "larger than 1 MB"),
        ("[[camera]]", "give it to --camera-path"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_names_the_file_the_key_and_the_choices(load, text, message):
    with pytest.raises(GrainlessError, match=r"mine\.TOML") as caught:
        load(text)
    assert message in str(caught.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(GrainlessError, match=r"cannot read .*absent\.toml: No such file"):
        load_scene(tmp_path / "absent.toml")
