"""How a library was installed, which decides how to rebuild it."""

from __future__ import annotations

import glob
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from typing import Literal, NamedTuple

_CACHE_ENTRY = re.compile(r"^(\w+):\w+=(.*)$", re.MULTILINE)


class Origin(NamedTuple):
    kind: Literal["pip", "conda", "debian", "cmake", "unknown"]
    package: str = ""
    version: str = ""
    source: str = ""  # These three are for a CMake build.
    build: str = ""
    build_type: str = ""


def ancestors(path: str) -> Iterator[str]:
    while path != (path := os.path.dirname(path)):
        yield path


def _text_of(path: str) -> str:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def _files(folder: str, pattern: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))


def _conda(path: str, folder: str) -> Origin | None:
    for record in _files(folder, "conda-meta/*-*-*.json"):
        if f'"{os.path.relpath(path, folder)}"' in _text_of(record):
            package, version, _ = os.path.basename(record).rsplit("-", 2)
            return Origin("conda", package, version)
    return None


def _pip(path: str, folder: str) -> Origin | None:
    for record in _files(folder, "*-*.dist-info/RECORD"):
        if f"\n{os.path.relpath(path, folder)}," in "\n" + _text_of(record):
            name = os.path.basename(os.path.dirname(record)).removesuffix(".dist-info")
            package, version = name.split("-", 1)
            return Origin("pip", package.replace("_", "-").lower(), version)
    return None


def _cmake(path: str, folder: str) -> Origin | None:
    """XGBoost writes its library to lib/ in the checkout; other projects, into the build."""
    beside = _files(folder, "*/CMakeCache.txt") if os.path.dirname(path) == f"{folder}/lib" else []
    for cache in [f"{folder}/CMakeCache.txt", *sorted(beside, key=os.path.getmtime, reverse=True)]:
        entries = dict(_CACHE_ENTRY.findall(_text_of(cache)))
        source, build = entries.get("CMAKE_HOME_DIRECTORY", ""), os.path.dirname(cache)
        if source and folder in (build, os.path.realpath(source)):
            build_type = entries.get("CMAKE_BUILD_TYPE", "")
            return Origin("cmake", source=source, build=build, build_type=build_type)
    return None


def _dpkg_query(*arguments: str) -> str:
    done = subprocess.run(["dpkg-query", *arguments], capture_output=True, check=False)
    return os.fsdecode(done.stdout)


def _debian(path: str) -> Origin | None:
    if not path.startswith(("/usr/", "/lib")) or not shutil.which("dpkg-query"):
        return None
    # dpkg may know /usr/lib by its other name, /lib.
    patterns = [re.sub(r"[][*?\\]", r"\\\g<0>", each) for each in (path, path.removeprefix("/usr"))]
    owner = re.search(r"^([^\s,]+): /", _dpkg_query("--search", *patterns), re.MULTILINE)
    if not owner:
        return None
    version = _dpkg_query("--show", "--showformat=${Version}", "--", owner[1])
    return Origin("debian", owner[1].partition(":")[0], version)


def origin_of(path: str) -> Origin:
    path = os.path.realpath(path)
    for probe in (_conda, _pip, _cmake):
        for folder in ancestors(path):
            if found := probe(path, folder):
                return found
    return _debian(path) or Origin("unknown")
