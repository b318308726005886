"""Our kernels that have passed their trial on this GPU, kept in the cache so that each is compiled and tried once."""

import base64
import hashlib
import json
import os
import threading
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ....weights.errors import GrainlessError
from ...exclusive import CancelledError, holding
from ..ops.mma_conv import MmaKernel
from ..ops.tile_shapes import Shape, layer_text
from ..runtime.api import CudaError, Device, OutOfMemoryError
from ..runtime.nvrtc import nvrtc_version
from . import tuning_cache
from .sandbox import Verdict, try_kernels
from .sandbox_threads import TrialThread

# All shapes are one text, so a hang or a few crashes speak against those that are still untried.
_MOST_CRASHES = 3
_trying = threading.Lock()  # for all the engines of a process, so that none repeats a trial of another


def _read_verdict(path: Path) -> Verdict | None:
    try:
        kept = json.loads(path.read_bytes())
        # zlib's checksum matters: the driver takes a cubin on trust, without so much as its length.
        return Verdict(**kept | {"cubin": zlib.decompress(base64.b64decode(kept["cubin"]))})
    except (OSError, ValueError, LookupError, TypeError, zlib.error):
        return None


class KernelCache:
    """For any thread. Those that load or unload kernels need the GPU as their current device."""

    def __init__(self, device: Device, notice: Callable[[str], None]) -> None:
        self._device, self._notice = device, notice
        self._verdicts: dict[str, Verdict] = {}  # by the shape's name
        self._has_read_the_cache = False
        self._loaded: dict[Shape, MmaKernel] = {}
        self._loading = threading.RLock()
        self._psnr_db: dict[str, float] = {}
        self._threads: dict[frozenset[Shape], TrialThread] = {}

    @property
    def failures(self) -> dict[str, Verdict]:
        return {name: verdict for name, verdict in list(self._verdicts.items()) if verdict.failure}

    def passed(self, shapes: Iterable[Shape]) -> dict[Shape, MmaKernel]:
        """Those that are known to be sound, loaded. It starts no trial."""
        with self._loading:
            for shape in shapes:
                if shape not in self._loaded and (verdict := self._verdict(shape)) and verdict.cubin:
                    try:
                        self._loaded[shape] = MmaKernel(verdict.cubin, self._device)
                    except OutOfMemoryError:
                        raise
                    except CudaError as error:
                        self._notice(f"our CUDA kernels do not load, so cuDNN runs in their place: {error}")
            return dict(self._loaded)

    @property
    def is_judging(self) -> bool:
        return any(thread.is_alive() for thread in self._threads.values())

    def judge_in_background(self, shapes: list[Shape]) -> None:
        if (wanted := frozenset(shapes)) in self._threads:
            return
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
        self._threads[wanted] = TrialThread(partial(self.judge, shapes), is_kept=os.access(self._folder, os.W_OK))

    def judge(self, shapes: Iterable[Shape], cancelled: threading.Event) -> None:
        """Gives a trial to those that have had none. That takes seconds. A failure becomes a notice."""
        wanted = list(dict.fromkeys(shapes))
        try:
            while not cancelled.is_set() and self._worth_trying(wanted):
                with holding(_trying, cancelled):
                    self._has_read_the_cache = False
                    for shape, verdict in try_kernels(self._device.ordinal, self._worth_trying(wanted), cancelled):
                        self._keep(shape, verdict)
        except CancelledError:
            return
        except (CudaError, OSError) as error:
            self._notice(f"our CUDA kernels cannot be tried out, so cuDNN runs in their place: {error}")
        if wanted and (failures := self.failures):
            name = min(failures)
            self._notice(
                f"our CUDA kernel {name} is not used, because {failures[name].failure}; "
                f"delete {self._folder} to try again"
            )

    def has_judged(self, shapes: Iterable[Shape]) -> bool:
        """Whether a later trial would have nothing to add."""
        return not self._worth_trying(list(shapes))

    def psnr_db(self, check: str) -> float | None:
        """What an earlier picture check of that name found."""
        if check not in self._psnr_db:
            with suppress(OSError, ValueError, LookupError, TypeError):
                self._psnr_db[check] = float(json.loads(self._check_path(check).read_bytes())["psnr_db"])
        return self._psnr_db.get(check)

    def keep_psnr_db(self, check: str, psnr_db: float) -> None:
        self._psnr_db[check] = psnr_db
        self._write(self._check_path(check), {"psnr_db": psnr_db})

    def close(self) -> None:
        """Nothing may still be running, or be launched later."""
        while self._loaded:
            self._loaded.popitem()[1].unload()

    def _worth_trying(self, shapes: list[Shape]) -> list[Shape]:
        untried = [shape for shape in shapes if self._verdict(shape) is None]
        failures = self.failures.values()
        crashes = sum(verdict.crashes for verdict in failures)
        return [] if crashes >= _MOST_CRASHES or any(verdict.hangs for verdict in failures) else untried

    @cached_property
    def _folder(self) -> Path:
        device = self._device
        key = json.dumps([device.name, device.architecture, device.driver_version, nvrtc_version(), layer_text()])
        return tuning_cache.cuda_cache() / f"kernels-{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    def _check_path(self, check: str) -> Path:
        return self._folder / "pictures" / f"{check}.json"

    def _verdict(self, shape: Shape) -> Verdict | None:
        with self._loading:
            if not self._has_read_the_cache:
                kept = {path.stem: _read_verdict(path) for path in self._folder.glob("*.json")}
                self._verdicts |= {name: verdict for name, verdict in kept.items() if verdict}
                self._has_read_the_cache = True
        return self._verdicts.get(shape.name)

    def _keep(self, shape: Shape, verdict: Verdict) -> None:
        self._verdicts[shape.name] = verdict
        content = asdict(verdict) | {"cubin": base64.b64encode(zlib.compress(verdict.cubin)).decode()}
        self._write(self._folder / f"{shape.name}.json", content)

    def _write(self, path: Path, content: dict[str, Any]) -> None:
        try:
            tuning_cache.write_json(path, content)
        except (GrainlessError, OSError):
            self._notice(f"the CUDA engine cannot keep its compiled kernels in {self._folder}")
