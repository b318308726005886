"""The names that the denoiser's options take. Light to import, for the command line's sake."""

BACKENDS = ("auto", "cuda", "vulkan", "cpu")
QUALITIES = ("realtime", "fast", "balanced", "high", "best")
KINDS = ("color", "albedo", "normal", "lightmap", "directional")


def check_choice(option: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{option} must be one of {', '.join(choices)}, not {value!r}")
