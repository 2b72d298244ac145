"""A bar for each model and number of threads."""

from pathlib import Path


def draw(ratios_by_threads: dict[int, dict[str, float]], file: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "pipit"})
    last = ratios_by_threads[max(ratios_by_threads)]
    names = sorted(last, key=lambda name: last[name])
    figure, axes = plt.subplots(figsize=(7, 1 + 0.3 * len(names)), layout="constrained")
    height = 0.8 / len(ratios_by_threads)
    for index, (threads, ratios) in enumerate(ratios_by_threads.items()):
        places = [row - 0.4 + (index + 0.5) * height for row in range(len(names))]
        axes.barh(places, [ratios[name] for name in names], height, label=str(threads))
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(names)), names)
    axes.set_xlabel("the best peer's time over Pipit's")
    axes.legend(title="threads", loc="lower right")
    figure.savefig(file, metadata={"Date": None, "Creator": None})
