"""Inspections of different years, which are never merged or averaged."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterable
from contextlib import suppress

ONE_SURVEY_DAYS = 60
"""Inspections this close belong to one survey, even across the new year."""


def survey_years(dates: Iterable[str]) -> dict[str, str]:
    """The year that each date counts in. A date that shows none counts in the only year, or else in none.

    >>> survey_years(["2024-12-20", "2025-01-05", ""])
    {'': '2024', '2024-12-20': '2024', '2025-01-05': '2024'}
    >>> survey_years(["3/4/24", "2025-04-03", ""])
    {'': '', '2025-04-03': '2025', '3/4/24': '2024'}
    """
    years, last = {}, None
    for date in sorted(set(dates)):
        found = re.search(r"\b(?:19|20)\d\d\b|(?<=\d[/.-])\d\d$", date)
        years[date] = f"20{found[0]}"[-4:] if found else ""
        with suppress(ValueError):
            day = datetime.date.fromisoformat(date)
            if last and last[0] == day.year - 1 and (day - last[1]).days <= ONE_SURVEY_DAYS:
                years[date] = str(last[0])
            elif str(day.year) == years[date]:
                last = day.year, day
    known = set(years.values()) - {""}
    return dict.fromkeys(years, *known) if len(known) == 1 else years
