"""Which cases of a scene are run."""

from collections.abc import Mapping, Sequence
from typing import Any

Case = Mapping[str, Any]


def wants(manual: object, platform: str, mode: str) -> bool:
    """`manual` is a bool, a platform or several. `mode` is the value of --manual."""
    platforms = [manual] if isinstance(manual, str) else manual
    is_manual = platform in platforms if isinstance(platforms, list | tuple | set) else bool(manual)
    return mode == "include" or is_manual == (mode == "only")


def is_named(selector: str, scene: str, case: Case) -> bool:
    owner, _, name = selector.rpartition("::")
    return owner in ("", scene) and name in ("", case["name"])


def select(scene: Any, platform: str, selectors: Sequence[str] | None, manual: str) -> list[Case]:
    return [
        case
        for case in scene.CASES
        if platform in case["platforms"]
        and wants(case.get("manual"), platform, manual)
        and (not selectors or any(is_named(selector, scene.__name__, case) for selector in selectors))
    ]
