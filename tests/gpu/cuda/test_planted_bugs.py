"""scripts/plant-bugs is too slow for CI, but its list must not fall behind the code."""

import tomllib
from pathlib import Path

FOLDER = Path(__file__).parent


def test_each_bug_has_one_place_in_the_code_and_a_test():
    for name, bug in tomllib.loads((FOLDER / "planted_bugs.toml").read_text(encoding="utf-8")).items():
        assert (FOLDER.parents[2] / bug["file"]).read_text("utf-8").count(bug["sound"]) == 1, name
        file, *inner = bug["test"].split("::")
        assert all(part in (FOLDER / file).read_text("utf-8") for part in inner), name
