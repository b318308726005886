"""Runs the commands and the code in the README and on the first page, and follows every link in the manual."""

import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tevclient

from tests.app.cli.test_denoise_temporal import write_pan
from tests.app.sources.helpers import until
from tests.app.viewer.test_command import COMMAND, environment
from tests.support.gltf import Gltf, cube

ROOT = Path(__file__).parents[1]
PAGES = ("README.md", "docs/start.md")


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def run(command):
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr


@pytest.mark.parametrize(
    "line", [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
)
def test_a_command_works(line, tmp_path, monkeypatch, render):
    monkeypatch.chdir(tmp_path)
    write_pan(render, (1, 2))
    for number in (1, 2):
        shutil.copy(f"in/s.{number:04}.exr", f"shot.{number:04}.exr")
    Path("in").rename("other")
    Gltf().add(cube()).write(Path("house.glb"))
    Path("meadow.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + bytes([128] * 32))
    program, *arguments = shlex.split(line, comments=True)
    assert program == "grainless"
    if "--listen" in arguments:
        listen_on_a_free_port(arguments)
    else:
        run([*COMMAND, *arguments])
    if "-o" in arguments:
        assert Path(arguments[arguments.index("-o") + 1]).exists()


def listen_on_a_free_port(arguments):
    """The manual's own port may be in use."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*COMMAND, *arguments[:-1], str(port), "--headless", "--frames", "1"]
    with subprocess.Popen(command, env=environment()) as viewer:
        try:
            with until(partial(connected, port)) as client:
                client.create_image("a", 8, 6)
                client.update_image("a", np.ones((6, 8, 4), np.float32))
                assert viewer.wait(60) == 0
        finally:
            viewer.kill()


def connected(port):
    with suppress(OSError, RuntimeError):
        socket.create_connection(("127.0.0.1", port)).close()
        return tevclient.Ipc("127.0.0.1", port)


@pytest.mark.parametrize("page", PAGES)
def test_the_code_works(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = "import numpy; color = albedo = normal = numpy.full((8, 8, 3), 0.5, 'f')"
    check = "assert clean.shape[2] == 3 and 0.1 < clean.mean() < 1"
    run([sys.executable, "-c", "\n".join([given, *blocks(page, "python"), check])])


def test_every_link_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                    page.name
                )
