"""The mean of noisy frames of a scene in which nothing changes."""

from typing import Any

from .arrays import as_array, checked_input, is_on_device, shape_of
from .repair import repair_image


class RunningMean:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.count = 0
        self._form: object = None
        self._means: list[Any] = []

    def add(self, color: Any, albedo: Any = None, normal: Any = None) -> tuple[Any, Any, Any]:
        """Returns the means, as new arrays. Another size or set of guides starts afresh."""
        color = as_array("color", color)
        given = {"color": color, "albedo": albedo, "normal": normal}
        images = [
            None if image is None else checked_input(name, as_array(name, image), color)
            for name, image in given.items()
        ]
        if (form := (shape_of(color), is_on_device(color), albedo is None, normal is None)) != self._form:
            self.count, self._form, self._means = 0, form, [None] * len(images)
        self.count += 1
        pairs = zip(self._means, images, strict=True)
        self._means = [None if image is None else _with_one_more(mean, image, self.count) for mean, image in pairs]
        return self._means[0], self._means[1], self._means[2]


def _with_one_more(mean: Any, image: Any, count: int) -> Any:
    if is_on_device(image):
        from .cuda.temporal import add_to_mean

        return add_to_mean(mean, image, count)
    image = repair_image(image.astype("float32"))
    return image if mean is None else mean + (image - mean) / count
