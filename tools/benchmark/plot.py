"""The README's plot: bars of dynjit's speed over Pinocchio's, a panel for each robot."""

from html import escape

from tables import DYNAMICS_AND_GRADIENTS, distinct, fastest, ratio, short, where
from timing import Record

SERIES = [("f32", 1024, "#1f6fb5"), ("f64", 1024, "#79b4e0"), ("f64", 1, "#e08a2c")]
LEFT, TOP, PANEL, BAR, GAP, LABEL = 96, 78, 220, 13, 10, 44
ROW = len(SERIES) * BAR + GAP


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 2}" fill="{colour}"/>'


def svg(records: list[Record]) -> str | None:
    """None if the records of the speed part hold nothing to compare."""
    robots, units = distinct(records, "robot"), distinct(records, "unit")
    bars = []
    for column, robot in enumerate(robots if units else []):
        for row, algorithm in enumerate(DYNAMICS_AND_GRADIENTS):
            group = where(records, robot=robot, algorithm=algorithm)
            for i, (dtype, batch, colour) in enumerate(SERIES):
                ours = fastest(group, unit=units[0], dtype=dtype, batch=batch)
                if speedup := ratio(fastest(group, library="pinocchio"), ours):
                    bars.append((LEFT + column * PANEL, TOP + row * ROW + i * BAR, speedup, colour))
    if not bars:
        return None

    scale = (PANEL - LABEL) / max(speedup for _, _, speedup, _ in bars)
    version = where(records, library="pinocchio")[0]["version"]
    bold = ' font-weight="bold"'
    items = [text(12, 22, f"Times the speed of {version} in f64, one thread each ({units[0]})", bold)]
    for i, (dtype, batch, colour) in enumerate(SERIES):
        items += [bar(12 + 140 * i, 34, BAR - 2, colour), text(28 + 140 * i, 44, f"{dtype}, batch {batch:,}")]
    items += [text(LEFT + column * PANEL, TOP - 8, robot, bold) for column, robot in enumerate(robots)]
    items += [text(12, TOP + i * ROW + 2 * BAR - 3, short(name)) for i, name in enumerate(DYNAMICS_AND_GRADIENTS)]
    for x, y, speedup, colour in bars:
        label = f"{speedup:.{1 if speedup < 10 else 0}f}"
        items += [bar(x, y, speedup * scale, colour), text(x + speedup * scale + 4, y + BAR - 3, label)]
    width, height = LEFT + max(len(robots), 2) * PANEL, TOP + len(DYNAMICS_AND_GRADIENTS) * ROW
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12" fill="#222">'
    )
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *items, "</svg>\n"])
