"""scripts/soak, for a short while."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from .test_command import environment

SCRIPT = Path(__file__).parents[3] / "scripts" / "soak"


def test_a_short_soak_stays_flat(display, tmp_path):
    flags = ["--frames", 120, "--every", 1, "--quality", "fast", "--quality", "realtime", "--json"]
    command = [sys.executable, SCRIPT, *map(str, flags)]
    done = subprocess.run(command, cwd=tmp_path, env=environment(display), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    last = json.loads(done.stdout)["checkpoints"][-1]
    assert last["frames"] >= 120 and last["switches"] >= 48


def test_the_soak_sees_leaks(gl_context):
    from grainless.app.gl.objects import Texture
    from scripts.soak_viewer import Checkpoint, count_gl_objects, growth

    steady = Checkpoint(0, 0, 200.0, 4, count_gl_objects())
    texture = Texture(1, 1)
    leaked = replace(steady, gl_objects=count_gl_objects())
    texture.close()
    assert growth([steady] * 10) == []
    assert "textures" in growth([steady] * 9 + [leaked])[0]
    assert "memory" in growth([replace(steady, memory_mb=200 + 20 * step) for step in range(10)])[0]
    assert "threads" in growth([replace(steady, threads=4 + 5 * step) for step in range(10)])[0]
