"""Draws ktop's costs beside perf's as an SVG: what a server pays, and the CPU of a sample."""

import math
from collections import namedtuple

# Each tool has (the target's ms a second, the profiler's).
Sum = namedtuple("Sum", "title ours theirs")

LEFT, DECADE, STEP, TOP = 170, 130, 34, 50
LOWEST, DECADES = 0.1, 4
COLOURS = {"ktop": "#1b6fc2", "perf top, or perf report for a file": "#a0a0a0"}


def place(microseconds):
    return LEFT + DECADE * math.log10(max(microseconds, LOWEST) / LOWEST)


def text(x, y, words, anchor="start", colour="#222"):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def bar(left, right, y, colour, opacity=1):
    return (f'<rect x="{left:.0f}" y="{y}" width="{max(right - left, 0):.0f}" height="12" '
            f'fill="{colour}" fill-opacity="{opacity}"/>')


def draw_sums(sums):
    scale = DECADES * DECADE / max(sum(cost) for _, *costs in sums for cost in costs)
    yield text(10, 20, "What the server pays, ms a second")
    yield text(10, 36, "Pale: lost to interrupts. Dark: the profiler's CPU.")
    for i, (title, *costs) in enumerate(sums):
        y = TOP + STEP * i
        yield text(LEFT - 8, y + 16, title, "end")
        for j, ((target, own), colour) in enumerate(zip(costs, COLOURS.values())):
            middle, right = LEFT + scale * target, LEFT + scale * (target + own)
            yield bar(LEFT, middle, y + 13 * j, colour, 0.45)
            yield bar(middle, right, y + 13 * j, colour)
            yield text(right + 4, y + 13 * j + 10, f"{target + own:.3g}")


def draw_samples(bars):
    bottom = TOP + STEP * len(bars)
    yield text(10, 20, "The profiler's CPU a sample, µs")
    for value in (LOWEST * 10 ** power for power in range(DECADES + 1)):
        yield f'<path d="M{place(value):.0f} {TOP - 10}V{bottom}" stroke="#ddd"/>'
        yield text(place(value), bottom + 16, f"{value:g}", "middle")
    for i, (title, *values) in enumerate(bars):
        y = TOP + STEP * i
        yield text(LEFT - 8, y + 16, title, "end")
        for j, (value, colour) in enumerate(zip(values, COLOURS.values())):
            yield bar(LEFT, place(value), y + 13 * j, colour)
            yield text(place(value) + 4, y + 13 * j + 10, f"{value:.3g}")


def draw(bars):
    """Each of `bars` is a Sum, or (title, ktop's microseconds a sample, perf's)."""
    width, height = LEFT + DECADES * DECADE + 60, 0
    parts = [text(300 + 70 * i, 20, f"■ {name}", colour=colour)
             for i, (name, colour) in enumerate(COLOURS.items())]
    for panel, are_sums in (draw_sums, True), (draw_samples, False):
        if chosen := [case for case in bars if isinstance(case, Sum) == are_sums]:
            parts += [f'<g transform="translate(0 {height})">', *panel(chosen), "</g>"]
            height += TOP + STEP * len(chosen) + 30
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" '
                      f'height="{height}" font-family="sans-serif" font-size="12">',
                      f'<rect width="{width}" height="{height}" fill="white"/>',
                      *parts, "</svg>\n"])
