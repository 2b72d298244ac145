from collections.abc import Iterable
from statistics import geometric_mean


class Table:
    """In Markdown. A column of ratios ends in its geometric mean."""

    def __init__(self, title: str, *columns: str) -> None:
        self.title, self.columns = title, columns
        self.rows: dict[str, list[str | float]] = {}

    def print(self) -> None:
        def print_row(cells: Iterable[str | float]) -> None:
            texts = (cell if isinstance(cell, str) else f"{cell:.2f}x" for cell in cells)
            print("|", " | ".join(texts), "|")

        print(f"\n{self.title}\n")
        print_row(["model", *self.columns])
        print("|---" + "|--:" * len(self.columns) + "|")
        for name, cells in self.rows.items():
            print_row([name, *cells])
        print_row(["**geometric mean**", *map(self.mean_of, self.columns)])

    def ratios_in(self, column: str) -> dict[str, float]:
        cells = {name: row[self.columns.index(column)] for name, row in self.rows.items()}
        return {name: cell for name, cell in cells.items() if isinstance(cell, float)}

    def mean_of(self, column: str) -> str:
        ratios = self.ratios_in(column)
        return f"**{geometric_mean(ratios.values()):.2f}x**" if ratios else ""
