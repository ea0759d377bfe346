"""Draws the Redis comparison as bars."""

from pathlib import Path

from redis import Result

ROW, LABELS, PANEL, BAR = 26, 100, 230, 150


def write_costs(path: Path, results: dict[str, Result]) -> None:
    shown = {name: each for name, each in results.items() if each.written}
    panels = {
        "CPU time, s": [each.cpu for each in shown.values()],
        "RSS and maps, MiB": [each.memory_mib for each in shown.values()],
        "Written, MB": [each.written / 1e6 for each in shown.values()],
    }
    width, height = LABELS + PANEL * len(panels) + 130, ROW * (len(shown) + 1) + 16
    parts = [f'<rect width="{width}" height="{height}" fill="#fff"/>']

    def text(x: float, row: int, words: str, weight: str = "normal") -> None:
        parts.append(
            f'<text x="{x:.0f}" y="{ROW * row + 22}" font-weight="{weight}">{words}</text>'
        )

    text(LABELS + PANEL * len(panels), 0, "Stacks", "bold")
    for row, (name, each) in enumerate(shown.items(), 1):
        text(8, row, name)
        text(LABELS + PANEL * len(panels), row, each.quality.split(", ")[-1])
    for column, (title, values) in enumerate(panels.items()):
        left = LABELS + PANEL * column
        text(left, 0, title, "bold")
        for row, value in enumerate(values, 1):
            size, colour = max(1, BAR * value / max(values)), "#e8743b" if row == 1 else "#9aa3af"
            place = f'x="{left}" y="{ROW * row + 8}"'
            parts.append(f'<rect {place} width="{size:.0f}" height="18" fill="{colour}"/>')
            text(left + size + 6, row, f"{value:.3g}")
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    path.write_text(
        "\n".join([f'{opening} font-family="sans-serif" font-size="13">', *parts, "</svg>\n"])
    )
