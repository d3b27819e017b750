"""The largest input that is accepted. Anything larger is refused before memory is spent on it."""

from bayes_color.errors import InputError

MAX_PIXELS = 50_000_000
MAX_EXPOSURES = 64
MAX_CLASSES = 254


def check_image_size(height: int, width: int, source: str = "the image") -> None:
    """Refuse an empty or oversized image."""
    if height < 1 or width < 1:
        raise InputError(f"{source} is empty ({width}x{height})")
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{source} is {width}x{height}; the limit is {MAX_PIXELS // 10**6} megapixels"
        )
