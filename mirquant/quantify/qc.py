"""Pass, warn or fail for each sample, and why. docs/report.md gives the reasons for the limits."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FAIL_READS, WARN_READS = 5_000, 100_000
FAIL_SHARE, WARN_SHARE = 0.01, 0.10
WARN_TOO_SHORT = 0.5
WARN_QUALITY = 25
WARN_HAEMOLYSIS = 7
BLANK_FOLD = 10  # a sample should have this many times the miRNA reads of a blank
PROFILE_MIRNAS = 300
FEWEST_FOR_OUTLIERS = 5
OUTLIER_DEVIATIONS, OUTLIER_GAPS = 4, (0.1, 0.4)

Summary = dict[str, Any]


class Profiles(NamedTuple):
    """The samples that are deep enough to compare, on the cohort's most abundant miRNAs."""

    names: list[str]
    values: NDArray[np.float64]  # log2 RPM, a row per sample, centred on its own mean
    likeness: NDArray[np.float64]  # correlation with the cohort's median profile
    outliers: list[str]


def profiles_of(samples: dict[str, Summary], counts: NDArray[np.int64]) -> Profiles:
    """`counts` has a row per sample."""
    totals = counts.sum(axis=1)
    floor = min(FAIL_READS, max(totals.max(initial=0) / 20, 100))
    kept = [
        row for row, sample in enumerate(samples.values()) if totals[row] >= floor and not sample["blank"]
    ]
    every_name = list(samples)
    names = [every_name[row] for row in kept]
    if len(kept) < 2:
        return Profiles([], np.zeros((0, 0)), np.zeros(0), [])
    mean = np.zeros(counts.shape[1])
    for row in kept:
        mean += counts[row] / totals[row] / len(kept)
    # An offset of one read at the usual depth keeps shallow cohorts from being all noise.
    offset = max(1e6 / np.sort(totals[kept])[len(kept) // 2], 1)
    columns = np.argsort(-mean, kind="stable")[: min(PROFILE_MIRNAS, np.count_nonzero(mean))]
    values = np.log2(counts[:, columns][kept] * 1e6 / totals[kept, None] + offset)
    values -= values.mean(axis=1, keepdims=True)
    middle = median(values)
    likeness = unit_rows(values) @ unit_rows((middle - middle.mean())[None])[0]
    usual = median(likeness)
    limit = usual - np.clip(OUTLIER_DEVIATIONS * 1.4826 * median(abs(likeness - usual)), *OUTLIER_GAPS)
    outlying = likeness < limit if len(kept) >= FEWEST_FOR_OUTLIERS else []
    return Profiles(
        names, values, likeness, [name for name, out in zip(names, outlying, strict=False) if out]
    )


def median(values: NDArray[Any]) -> Any:
    """`numpy.median` along the first axis, without its import of masked arrays."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def unit_rows(values: NDArray[np.float64]) -> NDArray[np.float64]:
    scaled: NDArray[np.float64] = values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-12)
    return scaled


def judge(samples: dict[str, Summary], profiles: Profiles) -> None:
    """Set each sample's `qc`."""
    depths = {
        blank: sorted(sample["fates"]["mirna"] for sample in samples.values() if sample["blank"] == blank)
        for blank in (False, True)
    }
    usual = depths[False][len(depths[False]) // 2] if depths[False] else None
    likeness = dict(zip(profiles.names, profiles.likeness, strict=True))
    outliers = set(profiles.outliers)
    for name, sample in samples.items():
        findings = list(_of_blank(sample, usual) if sample["blank"] else _of_sample(sample, depths[True]))
        findings += [("warn", warning) for warning in sample["warnings"]]
        if sample["other_species"]:
            findings.append(
                ("fail", f"the reads fit {sample['other_species']} better than the run's species")
            )
        if name in outliers:
            findings.append(("warn", f"an outlier: its correlation with the cohort is {likeness[name]:.2f}"))
        levels = {level for level, _ in findings}
        status = next((level for level in ("fail", "warn") if level in levels), "pass")
        findings.sort(key=lambda finding: finding[0] != status)
        sample["qc"] = {"status": status, "reasons": [reason for _, reason in findings]}


def _of_blank(sample: Summary, usual: int | None) -> Iterator[tuple[str, str]]:
    reads = sample["fates"]["mirna"]
    if usual and reads * BLANK_FOLD > usual:
        yield "fail", f"a blank with {reads:,} miRNA reads, {reads / usual:.0%} of the median sample's"
    else:
        yield "pass", f"a blank with {f'{reads:,}' if reads else 'no'} miRNA reads"


def _of_sample(sample: Summary, blanks: list[int]) -> Iterator[tuple[str, str]]:
    reads, mirna = sample["reads"], sample["fates"]["mirna"]
    if not mirna:
        yield "fail", f"no miRNA in {reads:,} reads" if reads else "no reads"
        return
    if mirna < WARN_READS:
        yield "fail" if mirna < FAIL_READS else "warn", f"only {mirna:,} miRNA reads"
    if mirna < WARN_SHARE * reads:
        yield (
            "fail" if mirna < FAIL_SHARE * reads else "warn",
            f"only {mirna / reads:.1%} of the reads are miRNA",
        )
    if blanks and mirna < BLANK_FOLD * blanks[-1]:
        yield "warn", f"fewer than {BLANK_FOLD} times the miRNA reads of a blank ({blanks[-1]:,})"
    if (short := sample["fates"]["too_short"] / reads) > WARN_TOO_SHORT:
        yield "warn", f"{short:.0%} of the reads are too short: adapter dimers or degraded RNA"
    if (cycles := sample["quality_by_cycle"][:25]) and sum(cycles) / len(cycles) < WARN_QUALITY:
        yield "warn", f"the mean quality of the first cycles is {sum(cycles) / len(cycles):.0f}"
    if (sample["haemolysis"] or 0) > WARN_HAEMOLYSIS:
        yield (
            "warn",
            f"miR-451a is {2 ** sample['haemolysis']:.0f} times miR-23a-3p: haemolysis, if this is "
            "plasma or serum",
        )
    if umi := sample.get("umi"):
        if umi["molecules"] is None:
            yield (
                "warn",
                f"{umi['cut_short'] / mirna:.0%} of the miRNA reads lack a whole UMI, so molecules are "
                "not counted",
            )
        elif umi["saturated"]:
            yield "warn", f"the UMI is too short to count the molecules of {', '.join(umi['saturated'][:5])}"
