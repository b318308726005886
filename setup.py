"""Builds the CPU kernel, a plain shared library that ctypes loads, so one wheel serves every Python version.

Linux and macOS use their own compiler. Without one the install still succeeds, and ncnn serves as the CPU engine.
MSVC cannot build the kernel, so Windows uses Zig's Clang, as does a build for the platform in GRAINLESS_BUILD_FOR.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

NATIVE = Path("gpu/cpu/native")
ZIG = "ziglang>=0.15,<0.18"
# A wheel's platform tag, and Zig's name for the oldest system that the tag promises to run on.
ZIG_TARGETS = {
    "manylinux_2_17_x86_64": "x86_64-linux-gnu.2.17",
    "manylinux_2_17_aarch64": "aarch64-linux-gnu.2.17",
    "win_amd64": "x86_64-windows-gnu",
    "macosx_11_0_x86_64": "x86_64-macos.11.0",
    "macosx_11_0_arm64": "aarch64-macos.11.0",
}

asked_platform = os.environ.get("GRAINLESS_BUILD_FOR")
if asked_platform and asked_platform not in ZIG_TARGETS:
    sys.exit(f"GRAINLESS_BUILD_FOR must be one of {', '.join(ZIG_TARGETS)}")
platform = asked_platform or sysconfig.get_platform().replace("-", "_")
zig_target = ZIG_TARGETS[platform] if asked_platform or platform == "win_amd64" else None
suffix = ".dll" if platform.startswith("win") else ".dylib" if platform.startswith("macosx") else ".so"


class BuildLibrary(build_ext):
    def get_ext_filename(self, fullname):
        return str(Path(*fullname.split("."))) + suffix

    def get_export_symbols(self, ext):
        return []

    def build_extension(self, ext):
        if zig_target is None:
            super().build_extension(ext)
            return
        # The linker leaves other files beside the library, which do not belong in the wheel.
        built, placed = Path(self.build_temp, f"libkernel{suffix}"), Path(self.get_ext_fullpath(ext.name))
        for path in (built, placed):
            path.parent.mkdir(parents=True, exist_ok=True)
        compiler = [sys.executable, "-m", "ziglang", "cc", "-target", zig_target, "-shared", "-s"]
        subprocess.run([*compiler, *ext.extra_compile_args, *ext.sources, "-o", built], check=True)
        shutil.copy(built, placed)


class WheelForAnyPython(bdist_wheel):
    def get_tag(self):
        return "py3", "none", asked_platform or super().get_tag()[2]


kernel = Extension(
    "grainless.gpu.cpu.libkernel",
    sources=sorted(path.as_posix() for path in NATIVE.glob("*.c")),
    depends=sorted(path.as_posix() for path in NATIVE.glob("*.h")),
    extra_compile_args=["-O3", "-g0", "-std=gnu11", "-ffp-contract=fast", "-fno-wrapv", "-fno-math-errno"],
    libraries=["m"],
    optional=zig_target is None,
)

packages = [*find_packages(include=["app*", "gpu*", "weights"]), "assets", "shaders"]

setup(
    ext_modules=[kernel],
    packages=[f"grainless.{name}" for name in packages],
    cmdclass={"build_ext": BuildLibrary, "bdist_wheel": WheelForAnyPython},
    setup_requires=[ZIG] if zig_target else [],
)
