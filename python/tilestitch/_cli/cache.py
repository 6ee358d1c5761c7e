"""`tilestitch cache`: shows and trims the cache of compiled binaries."""

import argparse
import os

from .. import _native


def add_parser(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "cache",
        help="show or trim the cache of compiled binaries",
        description="Shows where the cache is and how full. Trimming is safe while programs compile or run.",
        epilog="TILESTITCH_CACHE chooses the folder, and TILESTITCH_CACHE_SIZE the limit (default: 1G).",
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "--trim",
        nargs="?",
        const=True,
        metavar="SIZE",
        help="remove the least recently used files beyond SIZE, such as 200M (default: the limit)",
    )
    action.add_argument("--clear", dest="trim", action="store_const", const="0", help="remove everything")
    parser.set_defaults(run=run)


def _size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    return f"{count / 1024**power:.1f} {' KMGT'[power]}iB" if power else f"{count} bytes"


def run(args: argparse.Namespace) -> int:
    usage = _native.cache_usage()
    if not usage.folder.is_absolute():
        raise _native.Error("there is no cache; set TILESTITCH_CACHE, XDG_CACHE_HOME or HOME")
    if args.trim is not None:
        target = usage.limit if args.trim is True else _native.parse_size(os.fsencode(args.trim), "--trim")
        before, usage = usage, _native.trim_cache(target)
        print(f"removed {_size(max(before.bytes - usage.bytes, 0))}")
    print(f"folder  {usage.folder}")
    print(f"size    {_size(usage.bytes)} in {usage.files} files")
    print(f"limit   {_size(usage.limit)}")
    return 0
