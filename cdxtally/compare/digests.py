"""Which digests of several archives can be compared."""

from collections.abc import Mapping, Sequence

from cdxtally import messages
from cdxtally.captures.digests import NO_DIGEST
from cdxtally.errors import CdxtallyError


def comparable_algorithms(
    used: Mapping[str | None, Sequence[set[str]]], labels: Sequence[str]
) -> dict[str | None, set[str]]:
    """For each period, the algorithms that every archive with captures in it has used.

    `used` gives each archive's algorithms by period. What must be left out draws a warning, and
    if that leaves nothing to compare, it is an error.
    """
    shared: dict[str | None, set[str]] = {}
    problems: dict[tuple[str, str], list[str]] = {}
    has_compared = False
    for period in sorted(used, key=str):
        held = {label: kinds for label, kinds in zip(labels, used[period], strict=True) if kinds}
        common = set.intersection(*held.values()) - {NO_DIGEST}
        if common:
            shared[period] = common
            has_compared = has_compared or len(held) > 1 or len(labels) == 1
        if len(common) != 1 or any(kinds != common for kinds in held.values()):
            uses = "; ".join(f"{label}: {', '.join(sorted(held[label]))}" for label in held)
            problems.setdefault((uses, ", ".join(sorted(common))), []).append(period or "all years")
    for (uses, counted), periods in problems.items():
        text = (
            f"digests of different algorithms are not comparable ({uses}) in {', '.join(periods)}"
        )
        if not (counted or has_compared):
            raise CdxtallyError(f"{text}; use --by url, or leave out the archive that differs")
        effect = f"only {counted} is counted" if counted else "that is left out"
        messages.warn(f"{text}; {effect}" + (", each on its own" if "," in counted else ""))
    return shared
