"""The names of the 173 values, and the subsets that Rosner and Kostek (2017) selected."""

ENVELOPE_BANDS = 29
FLATNESS_BANDS = 20
COEFFICIENTS = 20


def _each(prefix: str, *numbers: int) -> list[str]:
    return [f"{prefix}{number}" for number in numbers]


def _series(prefix: str, count: int) -> list[str]:
    return _each(prefix, *range(1, count + 1))


def _bands(prefix: str, count: int) -> list[str]:
    return [*_series(prefix, count), f"{prefix}_M", *_series(f"{prefix}V", count), f"{prefix}_MV"]


def _over_parts(*prefixes: str) -> list[str]:
    return [f"{prefix}10FR_{summary}" for prefix in prefixes for summary in ("MEAN", "VAR")]


NAMES = (
    *("TC", "SC", "SC_V"),
    *_bands("ASE", ENVELOPE_BANDS),
    *("ASC", "ASC_V", "ASS", "ASS_V"),
    *_bands("SFM", FLATNESS_BANDS),
    *_series("MFCC", COEFFICIENTS),
    *_series("MFCCV", COEFFICIENTS),
    *("THR_1RMS_TOT", "THR_2RMS_TOT", "THR_3RMS_TOT"),
    *_over_parts("THR_1RMS_", "THR_2RMS_", "THR_3RMS_"),
    "PEAK_RMS_TOT",
    *_over_parts("PEAK_RMS"),
    *("ZCD", "1RMS_TCD", "2RMS_TCD", "3RMS_TCD"),
    *_over_parts("ZCD_", "1RMS_TCD_", "2RMS_TCD_", "3RMS_TCD_"),
)

VOP59 = (
    "TC",
    *_each("ASE", 1, 4, 5, 21, 23, 25, 26, 27, 28, 29),
    *("ASEV1", "ASEV29", "ASE_MV", "ASC", "ASC_V", "ASS_V", "SFM1"),
    *_each("SFMV", 1, 2, 3, 5, 6, 8, 9, 10, 11, 12, 14),
    *_each("MFCC", 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 17, 20),
    *_each("MFCCV", 1, 2, 3, 4, 5, 6, 8, 19),
    *("THR_2RMS_TOT", "THR_3RMS_TOT"),
    *("THR_1RMS_10FR_MEAN", "THR_2RMS_10FR_MEAN", "THR_3RMS_10FR_MEAN"),
    *("1RMS_TCD", "2RMS_TCD", "ZCD_10FR_VAR", "1RMS_TCD_10FR_MEAN"),
)
_DRUMS = (
    "SC_V",
    *_each("ASE", 1, 7, 16, 17, 18, 19, 29),
    *("ASEV25", "ASEV29", "ASE_MV"),
    *_each("SFM", 12, 13, 14, 15, 17, 19),
    "SFMV18",
    *_series("MFCCV", 4),
    *("THR_3RMS_TOT", "THR_1RMS_10FR_MEAN", "THR_2RMS_10FR_MEAN", "THR_3RMS_10FR_MEAN"),
    *("THR_3RMS_10FR_VAR", "PEAK_RMS_TOT", "1RMS_TCD", "ZCD_10FR_VAR", "1RMS_TCD_10FR_VAR"),
)
# With an instrument's stem, the paper's list for the original differs in this one value.
_WITH_INSTRUMENT = tuple("SFMV4" if name == "SFMV6" else name for name in VOP59)


def _of(**stems: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{stem}.{name}" for stem, names in stems.items() for name in names)


ONE_STEM = {"all": NAMES, "vop59": VOP59}
TWO_STEMS = {
    "oh118": _of(original=VOP59, harmonic=VOP59),
    "od90": _of(original=VOP59, drums=_DRUMS),
    "op61": _of(original=_WITH_INSTRUMENT, piano=("ASE_MV", "1RMS_TCD_10FR_MEAN")),
    "ot60": _of(original=_WITH_INSTRUMENT, trumpet=("MFCC1",)),
    "os60": _of(original=_WITH_INSTRUMENT, saxophone=("MFCC2",)),
}


def expand(subset: tuple[str, ...]) -> list[str]:
    """The names that a list of subsets and single names stands for, each once."""
    subsets = ONE_STEM | TWO_STEMS
    return list(dict.fromkeys(name for item in subset for name in subsets.get(item, [item])))
