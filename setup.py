"""Builds the CPU kernel. Without a compiler the install still succeeds, and ncnn serves as the CPU engine."""

from pathlib import Path

from setuptools import Extension, find_packages, setup

NATIVE = Path("gpu/cpu/native")

kernel = Extension(
    "grainless.gpu.cpu._kernel",
    sources=sorted(path.as_posix() for path in NATIVE.glob("*.c")),
    depends=sorted(path.as_posix() for path in NATIVE.glob("*.h")),
    extra_compile_args=["-O3", "-g0", "-std=gnu11", "-ffp-contract=fast", "-fno-wrapv", "-fno-math-errno"],
    optional=True,
)

packages = [*find_packages(include=["app*", "gpu*", "weights"]), "assets", "shaders"]

setup(ext_modules=[kernel], packages=[f"grainless.{name}" for name in packages])
