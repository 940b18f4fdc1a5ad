"""How each unit was compiled. gcc records its flags; clang's are told from what it wrote."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator

from mlpeek.doctor.findings import Finding, Fix, examples, share
from mlpeek.native.doctor import Coverage, Trait, Unit
from mlpeek.text import escaped, quoted

_TOOLCHAIN = re.compile(r"/(libgcc|libstdc\+\+-v3|compiler-rt)/|(^|/)(elf-)?init\.c$|/csu/")


def own_units(units: list[Unit]) -> list[Unit]:
    """Less assembly, and what the toolchain links in already compiled."""
    compiled = [unit for unit in units if not unit.is_assembly]
    return [unit for unit in compiled if not _TOOLCHAIN.search(unit.name)] or compiled


def _last_flag(unit: Unit, pattern: str) -> str:
    return next((word for word in unit.producer.split()[::-1] if re.fullmatch(pattern, word)), "")


def _is_gcc(unit: Unit) -> bool:
    return unit.producer.startswith("GNU ")


def _has_only_lines(unit: Unit) -> bool:
    """A unit of `void f(void) {}` has no types at any level, so their absence is not enough."""
    if level := _last_flag(unit, r"-g(gdb)?[1-3]?"):
        if level.endswith("1"):
            return True
        if _is_gcc(unit):
            return False
    signs = Trait.TYPES if _is_gcc(unit) else Trait.TYPES | Trait.DECLARED_LINES
    return not unit.traits & signs


def _optimisation(unit: Unit) -> str:
    """The sign that the unit is optimised; empty if it is not, or only as far as -Og."""
    if level := _last_flag(unit, r"-O\w*"):
        is_linked = unit.producer.startswith("GNU GIMPLE") or _last_flag(unit, r"-flto(=.*)?")
        flags = escaped(level) + (" and link-time optimisation" if is_linked else "")
        return "" if level in ("-O0", "-Og") else f"compiled with {flags}"
    if not _is_gcc(unit):
        # clang describes calls only when it optimises. gcc always sets this attribute.
        return "optimised, as the records of calls show" if unit.traits & Trait.ALL_CALLS else ""
    if not _last_flag(unit, r"-.*") and unit.traits & (Trait.CALL_SITES | Trait.LOCATION_LISTS):
        return "optimised, as the records of calls and of moving variables show"
    return ""


def _named(some: list[Unit], units: list[Unit]) -> str:
    names = [os.path.basename(unit.name) for unit in some if not unit.name.startswith("<")]
    return f"{share(len(some), len(units), 'unit')} ({examples(names)})"


def flag_findings(
    units: list[Unit], coverage: Coverage, rebuild: Callable[[str], Fix]
) -> Iterator[Finding]:
    if coverage.uncovered:
        file = coverage.example_file and f" in {quoted(coverage.example_file)}"
        yield Finding(
            "partial-debug-info",
            f"No unit covers {share(coverage.uncovered, coverage.functions, 'function')}, such as"
            f" {quoted(coverage.example)}{file}. `step` passes over those, and types defined only"
            " there are incomplete.",
            rebuild("Compile the remaining files with -g, and any static library linked in."),
        )
    if bare := [unit for unit in units if _has_only_lines(unit)]:
        yield Finding(
            "line-tables-only",
            f"There are lines but no types or variables in {_named(bare, units)}, as with -g1 or"
            " -gline-tables-only. `step` works, but there are no locals.",
            rebuild("Compile it with -g in place of that option."),
        )
    if optimised := [unit for unit in units if _optimisation(unit)]:
        yield Finding(
            "optimized",
            f"The code is {_optimisation(optimised[0])}, in {_named(optimised, units)}. Steps jump"
            " about, functions are inlined and variables are optimised out.",
            rebuild("Compile it with -g -O0, and without -flto."),
        )
