"""Every mode of the denoiser: between them they use each of Intel's 23 files."""

from dataclasses import dataclass, field

import numpy as np

from grainless.gpu.transfer import srgb_encode


@dataclass(frozen=True)
class Mode:
    model: str
    quality: str
    guide_count: int = 0
    options: dict = field(default_factory=dict)

    @property
    def name(self):
        return "-".join([self.model, *(option for option in ("srgb", "input_scale") if option in self.options)])

    @property
    def is_signed(self):
        return self.options.get("kind") in ("normal", "directional")

    def images(self, render):
        """The positional arguments of the call."""
        if self.is_signed:
            main = render.normal
        else:
            main = render.albedo if self.options.get("kind") == "albedo" else render.color
        if self.options.get("srgb"):
            main = srgb_encode(np.clip(main, 0, 1))
        return (main, render.albedo, render.normal)[: 1 + self.guide_count]


_GUIDES = [("", 0, {}), ("_alb", 1, {}), ("_alb_nrm", 2, {}), ("_calb_cnrm", 2, {"clean_aux": True})]

MODES = [
    *(
        Mode(f"rt_{range_name}{guides}{size}", quality, guide_count, {"hdr": range_name == "hdr", **options})
        for range_name in ("hdr", "ldr")
        for guides, guide_count, options in _GUIDES
        for size, quality in (("", "balanced"), ("_small", "fast"))
    ),
    Mode("rt_hdr_calb_cnrm_large", "high", 2, {"clean_aux": True}),
    Mode("rt_ldr_alb_nrm", "high", 2, {"hdr": False, "srgb": True}),
    Mode("rt_hdr_alb_nrm_small", "fast", 2, {"input_scale": 3.5}),
    Mode("rt_ldr_small", "fast", 0, {"hdr": False, "input_scale": 2.0}),
    Mode("rt_alb", "balanced", 0, {"kind": "albedo"}),
    Mode("rt_alb", "fast", 0, {"kind": "albedo", "srgb": True}),
    Mode("rt_alb_large", "high", 0, {"kind": "albedo"}),
    Mode("rt_nrm", "balanced", 0, {"kind": "normal"}),
    Mode("rt_nrm_large", "high", 0, {"kind": "normal"}),
    Mode("rtlightmap_hdr", "balanced", 0, {"kind": "lightmap"}),
    Mode("rtlightmap_dir", "high", 0, {"kind": "directional"}),
]
