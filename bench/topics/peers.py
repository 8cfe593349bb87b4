"""Error against time for whittle, meshoptimizer and CGAL, as a table and peers.png. CGAL takes minutes."""

from dataclasses import dataclass

from matplotlib.figure import Figure

from measuring import Bench, generated, mean_error, program, short_count, table, triangles_in

KINDS = ("body", "terrain")
RATIOS = (0.1, 0.01, 0.002)
COLORS = {"whittle, 2 ranks": "#0b6e4f", "whittle, 1 rank": "#5fb49c", "meshoptimizer": "#d1791a", "CGAL": "#4a5fc1"}


@dataclass(frozen=True)
class Result:
    kind: str
    ratio: float
    program: str
    seconds: float
    error: float


def percent(ratio: float) -> str:
    return f"{100 * ratio:g}%"


def results_of(bench: Bench, kind: str, triangles: int, ratio: float) -> list[Result]:
    source = generated(kind, triangles)
    target = int(triangles_in(source) * ratio)
    ours = ("simplify", source, "out.ply", "--triangles", target)
    runners = (
        lambda: bench.whittle(*ours, ranks=2),
        lambda: bench.whittle(*ours, "--jobs", 1, ranks=0),
        lambda: bench.measure(program("meshoptimizer"), source, "out.ply", target),
        lambda: bench.measure(program("cgal"), source, "out.ply", target),
    )
    return [
        Result(kind, ratio, name, runner().seconds, mean_error(source, "out.ply"))
        for name, runner in zip(COLORS, runners)
    ]


def plot(results: list[Result], triangles: int) -> Figure:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    for kind, axes in zip(KINDS, figure.subplots(1, len(KINDS))):
        for name, color in COLORS.items():
            own = [result for result in results if (result.kind, result.program) == (kind, name)]
            axes.loglog([at.seconds for at in own], [at.error for at in own], "o-", color=color, label=name)
        for at in own:
            axes.annotate(percent(at.ratio), (at.seconds, at.error), (-34, -3), textcoords="offset points")
        axes.set(title=f"{kind}, {short_count(triangles)} triangles", xlabel="seconds, file to file")
        axes.set(ylabel="mean distance, in model units")
        axes.grid(which="both", alpha=0.2)
    figure.legend(*axes.get_legend_handles_labels(), loc="center right", frameon=False)
    figure.get_layout_engine().set(rect=(0, 0, 0.83, 1))
    return figure


def run(bench: Bench) -> None:
    triangles = bench.size(2e6)
    results = [result for kind in KINDS for ratio in RATIOS for result in results_of(bench, kind, triangles, ratio)]
    cgal = {(result.kind, result.ratio): result.error for result in results if result.program == "CGAL"}
    table(
        f"Error against time, from {short_count(triangles)} triangles",
        ["Mesh", "Kept", "Program", "Seconds", "Mean error × 10⁶", "Of CGAL's"],
        (
            [at.kind, percent(at.ratio), at.program, at.seconds, 1e6 * at.error, at.error / cgal[at.kind, at.ratio]]
            for at in results
        ),
    )
    plot(results, triangles).savefig(bench.pictures / "peers.png", dpi=110)
    print(f"\nThe plot is {bench.pictures / 'peers.png'}")
