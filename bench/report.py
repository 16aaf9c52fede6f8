"""Turns the figures that compare.py saved into the manual's table, and draws its chart.

usage: report.py FIGURES.json CHART.svg [HEADING=OTHER_FIGURES.json ...]
Other figures add a column each, of their leads.
"""

import json
import math
import sys
from pathlib import Path

NAMES = {"tideflow": "Tideflow", "jax": "JAX", "torch": "PyTorch", "tensorflow": "TensorFlow"}
COLOURS = {"jax": "#0072b2", "torch": "#d55e00", "tensorflow": "#009e73"}
#: By workload and backend, what measure.py printed.
Figures = dict[str, dict[str, dict]]


def leads(results: dict[str, dict]) -> dict[str, float]:
    ours = results["tideflow"]["step_ms"]
    return {name: r["step_ms"] / ours for name, r in results.items() if name != "tideflow"}


def lead_cell(results: dict[str, dict] | None) -> str:
    return f"{min(leads(results).values()):.2f}\N{MULTIPLICATION SIGN}" if results else ""


def table(figures: Figures, others: dict[str, Figures]) -> str:
    if "product" not in figures:
        sys.exit("The figures lack the workload `product`, which sets the limit.")
    best_rate = max(result["gflops"] for result in figures["product"].values())
    backends = list(figures["product"])
    names = [NAMES.get(name, name) for name in backends]
    rows = [["Workload", *names, "Of the limit", "Lead", *others]]
    rows.append(["---"] * len(rows[0]))
    for workload, results in figures.items():
        times = [results[name]["step_ms"] for name in backends]
        cells = [f"**{time:.3g}**" if time == min(times) else f"{time:.3g}" for time in times]
        cells.append(f"{results['tideflow']['gflops'] / best_rate:.0%}")
        cells += [lead_cell(run.get(workload)) for run in (figures, *others.values())]
        rows.append([f"`{workload}`", *cells])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", f"The limit is {best_rate:.0f} GFLOP/s."])


def chart(figures: Figures) -> str:
    """A dot for each peer's time over Tideflow's, on a logarithmic axis."""
    top, row_height, ticks = 60, 22, (0.5, 1, 2, 5, 10, 20, 50)
    bottom = top + row_height * len(figures)

    def x_of(ratio: float) -> int:
        return round(200 + 110 * math.log(ratio))

    def text(x: int, y: int, words: str, anchor: str = "start", colour: str = "#222") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'

    parts = ['<rect width="100%" height="100%" fill="white"/>']
    parts.append(text(20, 26, "Time for a step, as a multiple of Tideflow's"))
    for place, (peer, colour) in enumerate(COLOURS.items()):
        parts.append(text(400 + 90 * place, 26, f"\N{BLACK CIRCLE} {NAMES[peer]}", colour=colour))
    for tick in ticks:
        colour = "#222" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x_of(tick)} {top - 14}V{bottom - 8}" stroke="{colour}"/>')
        parts.append(text(x_of(tick), bottom + 8, f"{tick}", "middle"))
    for row, (workload, results) in enumerate(figures.items()):
        y = top + row * row_height
        parts.append(text(20, y + 4, workload))
        for peer, lead in leads(results).items():
            colour = COLOURS[peer.partition("-")[0]]
            parts.append(f'<circle cx="{x_of(lead)}" cy="{y}" r="5" fill="{colour}"/>')
    size = f'width="720" height="{bottom + 24}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def main(path: str, chart_path: str, *columns: str) -> None:
    def read(name: str) -> Figures:
        return json.loads(Path(name).read_text())

    others = {heading: read(name) for heading, _, name in (c.partition("=") for c in columns)}
    figures = read(path)
    print(table(figures, others))
    Path(chart_path).write_text(chart(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
