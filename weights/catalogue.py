"""The models that Intel publishes for Open Image Denoise (Apache-2.0), and the two that ship with grainless."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

PUBLISHER = "https://github.com/RenderKit/oidn-weights"
PUBLISHER_COMMIT = "28883d1769d5930e13cf7f1676dd852bd81ed9e7"
# The files are in Git LFS, which GitHub serves from two hosts.
PUBLISHER_URLS = (
    f"{PUBLISHER}/raw/{PUBLISHER_COMMIT}",
    f"https://media.githubusercontent.com/media/RenderKit/oidn-weights/{PUBLISHER_COMMIT}",
)

BUILT_IN = Path(__file__).with_name("realtime.tza")
COMBINER = Path(__file__).with_name("combiner.tza")
# A model of the built-in kind. The combiner has learnt its errors, so the two change only together.
CANDIDATE = Path(__file__).with_name("candidate.tza")


@dataclass(frozen=True)
class Entry:
    size_bytes: int
    sha256: str

    def matches(self, data: bytes) -> bool:
        return len(data) == self.size_bytes and hashlib.sha256(data).hexdigest() == self.sha256


CATALOGUE: dict[str, Entry] = {
    "rt_alb": Entry(1830792, "752c9a8d57884d660ae375a7c853cad8a44f77d559bb282f0ef39f8e758601a4"),
    "rt_alb_large": Entry(7684615, "a8efbe6eed511f41c8f5ff9145923214cefb0703cf91a3b00a1dc131ade1600a"),
    "rt_hdr": Entry(1830792, "a097e8fe9b1ba71ec43cde3e6df3fcf54fa4f8f2f4dd41eac01d0a76a16261e3"),
    "rt_hdr_alb": Entry(1835976, "a8e4fbbd3a794e0098f88e23882faf5459840bda5b0ff39f22bcaaf2cfd03b5a"),
    "rt_hdr_alb_nrm": Entry(1841160, "e586ef2ff48d7fbb7611986405220ed8fc5c13ca79bfc40be4dc742fbf959e1a"),
    "rt_hdr_alb_nrm_small": Entry(641480, "980ea307e7825cae23ed8b1addf8de62ece84b61094795a5631ebf1c91b2e1a7"),
    "rt_hdr_alb_small": Entry(638024, "1f3839dfc949e969bc5ad4d600e85bfa96187e0cb5ffee2f4715c791e6221fba"),
    "rt_hdr_calb_cnrm": Entry(1841160, "d0057057bd76c64e3e67b449728ef8f4fd2f11ccfb74c1e59b9d50dafd50ee0e"),
    "rt_hdr_calb_cnrm_large": Entry(7698439, "08130cdc4f33b7a513d0073757f089ac830f900613bb5bad72ca42c52b934465"),
    "rt_hdr_calb_cnrm_small": Entry(641480, "a6c43bfdbff01bdd8a9c777e139720f9e58b872a50c8db07079bddd007482dc5"),
    "rt_hdr_small": Entry(634568, "c9171947f2bceb4367725b7a0d5b4e0d663ac44108386af42f1b49e4361952e7"),
    "rt_ldr": Entry(1830792, "ad35b8fe765d453ade41861e90ee1da66e0b5fe35136de7763b64098a682e3ab"),
    "rt_ldr_alb": Entry(1835976, "d7402ccf5dc632bb2a6b14917f0bc143315765e29dd2227533ce3e75546d0e4c"),
    "rt_ldr_alb_nrm": Entry(1841160, "eae7f05c02ed49c0b267454818013736a0bdd90483dae2ffd7a120acff87cc0b"),
    "rt_ldr_alb_nrm_small": Entry(641480, "919609e048fe78fa1d60afe562f10daf1552872542f6eda6703d48e1c99426f1"),
    "rt_ldr_alb_small": Entry(638024, "1deb0b14b52368140e92cdff59469e37ff2922cda78d0872aa0a78234b879fb1"),
    "rt_ldr_calb_cnrm": Entry(1841160, "165d86fe5d13de1f623d45eb9cdd2202d4b8a0e1500b136c464739020cf8f4ce"),
    "rt_ldr_calb_cnrm_small": Entry(641480, "3777cc3446e9cee4cfc0f577b717068466bc72d8a344748a01266882dd7a398a"),
    "rt_ldr_small": Entry(634568, "d50ad6ca693ec8f2bdfac5d4657c4cb7c0763b20a9768e66f0402a00046b704c"),
    "rt_nrm": Entry(1830792, "fb8f7f5571332b602406f88a0b570d809dd3c06aebb530f5d048828f57490bc7"),
    "rt_nrm_large": Entry(7684615, "8ac7705ec5ac303116b40ad2f0880cd741ed1f4280828bf2f18f7635c3377257"),
    "rtlightmap_dir": Entry(1830792, "3fa8be25ea8ef4db87d2db5b85df63cfb251ca736d1075b787c56a6cc9c8541c"),
    "rtlightmap_hdr": Entry(1830792, "5f9757cb6a3d6c966cbd50dcd0cbffef88fe78f80cb7bf45ca99bcbd4ff1292d"),
}
