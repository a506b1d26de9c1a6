"""Draws the cost of a sample, ktop's beside perf's, as an SVG with a logarithmic axis."""

import math

LEFT, DECADE, STEP, TOP = 170, 130, 34, 50
LOWEST, DECADES = 0.1, 4
COLOURS = {"ktop": "#1b6fc2", "perf top, or perf report for a file": "#a0a0a0"}


def place(microseconds):
    return LEFT + DECADE * math.log10(max(microseconds, LOWEST) / LOWEST)


def text(x, y, words, anchor="start", colour="#222"):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def draw(bars):
    """`bars` has (title, ktop's microseconds, perf's) for each case."""
    width, bottom = LEFT + DECADES * DECADE + 60, TOP + STEP * len(bars)
    parts = [f'<rect width="{width}" height="{bottom + 30}" fill="white"/>',
             text(10, 20, "CPU a sample, µs (less is better)")]
    for i, (name, colour) in enumerate(COLOURS.items()):
        parts.append(text(300 + 70 * i, 20, f"■ {name}", colour=colour))
    for value in (LOWEST * 10 ** power for power in range(DECADES + 1)):
        parts.append(f'<path d="M{place(value):.0f} {TOP - 10}V{bottom}" stroke="#ddd"/>')
        parts.append(text(place(value), bottom + 16, f"{value:g}", "middle"))
    for i, (title, *values) in enumerate(bars):
        y = TOP + STEP * i
        parts.append(text(LEFT - 8, y + 16, title, "end"))
        for j, (value, colour) in enumerate(zip(values, COLOURS.values())):
            parts.append(f'<rect x="{LEFT}" y="{y + 13 * j}" width="{place(value) - LEFT:.0f}" '
                         f'height="12" fill="{colour}"/>')
            parts.append(text(place(value) + 4, y + 13 * j + 10, f"{value:.3g}"))
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" '
                      f'height="{bottom + 30}" font-family="sans-serif" font-size="12">',
                      *parts, "</svg>\n"])
