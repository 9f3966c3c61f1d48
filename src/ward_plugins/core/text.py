"""Text from outside, made safe to store."""


def well_formed(text: str) -> str:
    """JSON and PDF extraction can leave half of a surrogate pair, which UTF-8 cannot encode."""
    return text if text.isascii() else text.encode(errors="replace").decode()
