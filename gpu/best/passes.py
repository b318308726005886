"""The networks that make the best picture, and the order in which they run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..engine import BestSteps, Engine, Job
from ..network import Network
from ..progress import Report, span_of
from ..transfer import FLOAT_MAX, Curve, Encoding
from . import combiner
from .combiner import Candidates, Guides

_HELD_BYTES_A_PX = 8 * 12  # four candidates, three images of features, and the shares


class Model(NamedTuple):
    network: Network
    encoding: Encoding


@dataclass(frozen=True)
class Helpers:
    """The networks that run beside a job's own. A lightmap has none."""

    prefilters: tuple[Model, ...] = ()  # for each guide, unless they are clean already
    others: tuple[Model, Model] | None = None  # the unguided one, and one of the built-in kind
    combiner: Network | None = None

    def in_order(self, main: Network) -> list[Network]:
        before, after = ([model.network for model in models] for models in (self.prefilters, self.others or ()))
        return [*before, main, *after, *filter(None, [self.combiner])]


def is_srgb(encoding: Encoding) -> bool:
    return encoding.curve is Curve.LINEAR


def ceiling(job: Job) -> float:
    """The largest value of the result."""
    return FLOAT_MAX if job.encoding.hdr else 1 / (job.input_scale or 1)


def _reports(report: Report | None, networks: list[Network]) -> Iterator[Report | None]:
    """One for each network in turn, by its share of the work."""
    total, done = sum(network.multiply_adds_per_px for network in networks), 0.0
    for network in networks:
        start, share = done / total, network.multiply_adds_per_px / total
        done += network.multiply_adds_per_px
        yield span_of(report, start, share)


class BestPicture:
    def __init__(self, engine: Engine, steps: BestSteps) -> None:
        self._engine, self.steps = engine, steps

    def run(self, job: Job, helpers: Helpers) -> Any:
        """`job` is the main pass, with the guides as they came."""
        reports = _reports(job.report, helpers.in_order(job.network))
        with self.steps.call(job) as job:
            job = replace(job, held_bytes=_HELD_BYTES_A_PX * job.image.shape[0] * job.image.shape[1])
            candidates, guides = self.candidates(job, helpers, reports)
            shares = None
            if helpers.combiner:
                images = self.steps.features(candidates, guides, is_srgb(job.encoding))
                del guides
                shares = self._pass(job, Model(helpers.combiner, combiner.ENCODING), images, next(reports))
                del images
            return self.steps.finish(candidates, shares, job)

    def candidates(self, job: Job, helpers: Helpers, reports: Iterator[Report | None]) -> tuple[Candidates, Guides]:
        steps, noisy, clean = self.steps, self.steps.cleaned(job), [job.albedo, job.normal]
        for index, model in enumerate(helpers.prefilters):
            clean[index] = self._pass(job, model, [clean[index]], next(reports), repair=job.repair)
        main = steps.new_image()
        self._engine.run(
            replace(job, image=noisy, albedo=clean[0], normal=clean[1], repair=False, out=main, report=next(reports))
        )
        guides = Guides(job.albedo, clean[0], job.normal)
        if helpers.others is None:
            return Candidates(main, main, main, noisy), guides
        del clean
        # Mirrored, its errors have less in common with the main pass's, so more of them cancel.
        mirrored, scale = steps.mirrored(noisy), job.input_scale
        unguided = steps.mirrored(self._pass(job, helpers.others[0], [mirrored], next(reports), input_scale=scale))
        # For Intel's LDR models the scale is no exposure, and the built-in model needs one.
        images, scale = [noisy, job.albedo, job.normal], scale if job.encoding.hdr else None
        built_in = self._pass(job, helpers.others[1], images, next(reports), input_scale=scale)
        return Candidates(main, unguided, built_in, noisy), guides

    def main_pass(self, job: Job, helpers: Helpers) -> Job:
        """The job with its guides prefiltered, to look into its layers."""
        guides = {
            role: self._engine.run(Job(*model, getattr(job, role), repair=job.repair, stream=job.stream, is_main=False))
            for role, model in zip(("albedo", "normal"), helpers.prefilters, strict=False)
        }
        return replace(job, **guides)

    def _pass(self, job: Job, model: Model, images: list[Any], report: Report | None, **options: Any) -> Any:
        if report:
            report(0.0)
        image, albedo, normal = (*images, None, None)[:3]
        out = self.steps.new_image()
        return self._engine.run(
            Job(
                model.network,
                model.encoding,
                image,
                albedo,
                normal,
                out=out,
                stream=job.stream,
                report=report,
                is_main=False,
                held_bytes=job.held_bytes,
                **options,
            )
        )
