"""Converts the dates of Stata, SPSS and SAS, which are numbers with a display format."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

_MICROSECONDS = {"ms": 1e3, "s": 1e6, "D": 86_400e6}
_LONGEST_SPAN = 10_000 * 365 * _MICROSECONDS["D"]


@dataclass(frozen=True)
class DateScale:
    """A number stands for `origin` plus that many steps of `length` units."""

    origin: str
    unit: str  # as in NumPy: "ms", "s", "D" or "M"; or "week" for Stata's 52 weeks of each year
    length: int = 1

    def timestamps(self, numbers: pa.Array) -> pa.Array | None:
        """The numbers as timestamps, or None if one lies over 10,000 years from the origin."""
        blank = np.asarray(numbers.is_null())
        steps = np.asarray(numbers.fill_null(0), float) * self.length
        step = _MICROSECONDS.get(self.unit, (7 if self.unit == "week" else 30) * _MICROSECONDS["D"])
        if not (np.abs(steps) * step < _LONGEST_SPAN).all():
            return None
        if self.unit == "M":
            dates = np.datetime64(self.origin, "M") + np.floor(steps).astype("m8[M]")
        elif self.unit == "week":
            years, weeks = np.divmod(np.floor(steps), 52)
            new_year = np.datetime64(self.origin, "Y") + years.astype("m8[Y]")
            dates = new_year.astype("M8[D]") + (7 * weeks).astype("m8[D]")
        else:
            dates = np.datetime64(self.origin, "us") + np.rint(steps * step).astype("m8[us]")
        return pa.array(dates.astype("M8[us]"), mask=blank)


# For each package, the regular expressions for the names of its formats of dates.
_SCALES = {
    "Stata": {
        r"%-?t[cC].*": DateScale("1960", "ms"),
        r"%-?t?d.*": DateScale("1960", "D"),
        r"%-?tw.*": DateScale("1960", "week"),
        r"%-?tm.*": DateScale("1960", "M"),
        r"%-?tq.*": DateScale("1960", "M", 3),
        r"%-?th.*": DateScale("1960", "M", 6),
    },
    "SPSS": {
        r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*": DateScale("1582-10-14", "s"),
    },
    "SAS": {
        r"(DATETIME|M?DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM"
        r"|([BE]|IS)8601D[NTXZ])[\d.]*": DateScale("1960", "s"),
        r"(DATE|NLDATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|JULIAN"
        r"|WEEKDAT[EX]|WORDDAT[EX]|EURDF(DD|DE|MY)|([BE]|IS)8601DA)[\d.]*": DateScale("1960", "D"),
    },
}


def date_scale(package: str, display_format: str | None) -> DateScale | None:
    """The origin and unit of a column with this display format, or None if it holds no dates."""
    scales = _SCALES[package].items()
    return next((s for names, s in scales if re.fullmatch(names, display_format or "")), None)
