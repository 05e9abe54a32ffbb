"""Timestamps and periods, as strings of digits."""


def within(digits: str, start: str | None, end: str | None) -> bool:
    """Whether a timestamp or period touches the span. Both ends are inclusive."""
    return (not start or digits >= start[: len(digits)]) and (not end or digits[: len(end)] <= end)
