"""The command that gives a library debug information, for each way of installing it."""

from __future__ import annotations

import os
import re

from mlpeek.doctor.findings import SHELL, Fix, shell, shell_word
from mlpeek.doctor.origin import Origin
from mlpeek.text import escaped

_RUNTIMES = {
    "XGBoost": re.compile(r"libxgboost"),
    "llama.cpp": re.compile(r"lib(ggml|llama|mtmd)\b"),
    "tvm-ffi": re.compile(r"libtvm_ffi"),
    "TVM": re.compile(r"libtvm"),
}
_SCIKIT_BUILD = (
    "--config-settings=cmake.build-type=Debug",
    "--config-settings=install.strip=false",
)


def runtime_of(path: str) -> str:
    name = os.path.basename(path)
    return next((runtime for runtime, pattern in _RUNTIMES.items() if pattern.match(name)), "")


def source_package(origin: Origin) -> tuple[str, str]:
    """The name and release on PyPI of the sources of a wheel."""
    return re.sub(r"^xgboost-.*", "xgboost", origin.package), origin.version.partition("+")[0]


def pip_command(origin: Origin) -> str:
    """Empty for a package with no known one. apache-tvm publishes no sources."""
    package, version = source_package(origin)
    release = tuple(map(int, re.findall(r"\d+", version)[:2]))
    install = ["pip", "install", "--force-reinstall", "--no-deps", "--no-cache-dir"]
    install += ["--no-binary", package, f"{package}=={version}"]
    if package == "xgboost" and (2, 0) <= release < (3, 4):
        return shell("CMAKE_BUILD_TYPE=Debug", *install)
    if package == "apache-tvm-ffi":
        # That option adds -g1 after Debug's -g, and its libbacktrace takes only CFLAGS.
        variables = ("CFLAGS=-g", "CMAKE_ARGS=-DTVM_FFI_ATTACH_DEBUG_SYMBOLS=OFF")
        return shell(*variables, *install, *_SCIKIT_BUILD)
    is_known = package == "llama-cpp-python" or (package == "xgboost" and release >= (3, 4))
    return shell(*install, *_SCIKIT_BUILD) if is_known else ""


def _cmake_commands(source: str, build: str, *options: str) -> tuple[str, ...]:
    return (
        shell("cmake", "-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=Debug", *options),
        f'{SHELL}cmake --build {shell_word(build)} -j "$(nproc)"',
    )


def rebuild(path: str, origin: Origin, otherwise: str) -> Fix:
    """`otherwise` is the advice for a library whose build is unknown."""
    if origin.kind == "cmake":
        if origin.build_type == "Debug":
            return Fix(f"{otherwise} CMake's build type is Debug, so look at the project's flags.")
        now = escaped(origin.build_type) or "not set"
        advice = f"Rebuild it as Debug; CMake's build type is {now}."
        return Fix(advice, _cmake_commands(origin.source, origin.build))
    if origin.kind == "pip" and (command := pip_command(origin)):
        advice = (
            "In the same Python environment, build it from source, adding any options that you"
            " need for a GPU. pip deletes the sources afterwards, and the doctor then says how to"
            " get them back."
        )
        return Fix(advice, (command,))
    if runtime := runtime_of(path):
        release = re.sub(r"^\d+:|(\.post|[-+]).*", "", origin.version)
        advice = (
            f"Build {runtime}{release and f' {escaped(release)}'} as Debug, in a checkout with its"
            " submodules, adding any options that you need, as for a GPU."
            " Then `ml doctor` on the new library says how to load it."
        )
        # TVM's search for GoogleTest fails on Debian's.
        options = ["-DUSE_GTEST=OFF"] * (runtime == "TVM")
        return Fix(advice, _cmake_commands(".", "build", *options))
    return Fix(otherwise)


def debug_package(path: str, origin: Origin) -> Fix:
    """For a Debian package. Its debug file describes optimised code."""
    package = "libc6-dbg" if origin.package == "libc6" else f"{origin.package}-dbgsym"
    advice = (
        "Add the distribution's debug archive to apt's sources and install the debug package, or"
        " let gdb fetch the file with `set debuginfod enabled on`. The code stays optimised."
    )
    install = shell("sudo", "apt-get", "install", f"{package}={origin.version}")
    if not runtime_of(path):
        return Fix(advice, (install,))
    debug_build = rebuild(path, origin, "")
    return Fix(
        f"{debug_build.advice} Or, for optimised code with line numbers, add the distribution's"
        f" debug archive to apt's sources and run `{install.removeprefix(SHELL)}`.",
        debug_build.commands,
    )
