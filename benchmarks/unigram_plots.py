"""Plots of the result of benchmarks.unigram."""

from pathlib import Path

from matplotlib.ticker import PercentFormatter

from benchmarks.plotting import panels, save

LABELS = {"h=0": "h = 0 (Unigram)", "h=1": "h = 1", "h=2": "h = 2 (Ward)"}
MARKERS = dict(zip(LABELS, "os^", strict=True))


def draw(result) -> list[Path]:
    return [_edits(result), _length(result)]


def _style(name: str) -> dict[str, object]:
    return {"label": LABELS[name], "marker": MARKERS[name], "markersize": 4}


def _edits(result) -> Path:
    figure, grid = panels(2, 2, (8, 6))
    *blind, paraphrase = grid.flat
    for name, scheme in result["schemes"].items():
        for axes, (edit, curve) in zip(blind, scheme["edits"].items(), strict=True):
            axes.plot(result["shares_edited"], curve["found"], **_style(name))
            axes.set(title=edit.capitalize(), xlabel="Words edited", ylabel="Texts found")
            axes.set_ylim(-0.04, 1.04)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        lost = [1 - kept for kept in scheme["paraphrase"]["trigrams_kept"]]
        paraphrase.plot(lost, scheme["paraphrase"]["z"], linestyle="", **_style(name))
    paraphrase.axhline(4, color="0.4", linestyle=":", linewidth=1)
    paraphrase.set(title="Paraphrase, one point a text", xlabel="Word trigrams lost", ylabel="z")
    for axes in grid.flat:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    blind[0].legend(frameon=False)
    return save(figure, "unigram-edits")


def _length(result) -> Path:
    figure, (missed, z) = panels(1, 2, (8, 3.2))
    for name, scheme in result["schemes"].items():
        curve = scheme["by_length"]
        missed.plot(result["lengths"], [1 - found for found in curve["found"]], **_style(name))
        z.plot(result["lengths"], curve["median_z"], **_style(name))
    missed.set(xlabel="Tokens", ylabel="Marked texts missed")
    missed.yaxis.set_major_formatter(PercentFormatter(1))
    z.set(xlabel="Tokens", ylabel="Median z")
    missed.legend(frameon=False)
    return save(figure, "unigram-length")
