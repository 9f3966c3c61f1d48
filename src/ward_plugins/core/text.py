"""Text from outside, made safe to store and to print."""


def well_formed(text: str) -> str:
    """JSON and PDF extraction can leave half of a surrogate pair, which UTF-8 cannot encode."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def without_controls(text: str) -> str:
    """With a space for whatever could steer a terminal or break a line."""
    return "".join(each if each.isprintable() else " " for each in text)
