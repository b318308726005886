"""The errors that grainless raises on purpose. Each message is one line that names the cause."""


class GrainlessError(Exception):
    """A bad input or a failed job, as opposed to a bug."""


class WeightsError(GrainlessError):
    """A weights file is damaged, or does not fit the job."""


class WeightsUnavailableError(WeightsError):
    """Intel's weights are not on this machine and could not be fetched."""
