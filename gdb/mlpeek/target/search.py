"""Searches all the memory that objects can be in."""

from __future__ import annotations

from collections.abc import Sequence

from mlpeek import progress
from mlpeek.errors import PeekError
from mlpeek.native.memory import WordRule
from mlpeek.target.protocol import Region, Target
from mlpeek.target.provenance import open_source, searchable_regions


def search_memory(target: Target, rules: Sequence[WordRule], gaps: list[str]) -> list[int]:
    """It adds to `gaps` the reason for each region that it could not search."""
    hits: list[int] = []

    def search(region: Region) -> None:
        try:
            with open_source(target, region.start, region.end) as source:
                hits.extend(source.reader.search(region.start, region.end - region.start, rules))
        except PeekError as error:
            gaps.append(str(error))

    regions = searchable_regions(target, gaps)
    progress.each(regions, [region.end - region.start for region in regions], search)
    return hits
