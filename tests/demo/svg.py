"""Draws the output of `tmux capture-pane -e` as an SVG picture of a dark or a light terminal."""

import itertools
import re
import unicodedata
from html import escape
from typing import NamedTuple

SIZE, FONTS = 14, "'DejaVu Sans Mono',Menlo,'Liberation Mono',Consolas,monospace"
WIDTH, HEIGHT, BASELINE, MARGIN = 8.43, 17, 12, 10
DARK, LIGHT = ("#d8d8d8", "#16181d"), ("#1c1c1c", "#ffffff")
ANSI = ("#000000 #cd0000 #00cd00 #cdcd00 #0000ee #cd00cd #00cdcd #e5e5e5 "
        "#7f7f7f #ff0000 #00ff00 #ffff00 #5c5cff #ff00ff #00ffff #ffffff").split()
ATTRIBUTES = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 7: "reverse"}

# Terminals draw these to fit the cell, whatever the font: (width, height) in eighths.
BLOCKS = {**{block: (8, i + 1) for i, block in enumerate("▁▂▃▄▅▆▇█")},
          **{block: (i + 1, 8) for i, block in enumerate("▏▎▍▌▋▊▉")}}


class Pen(NamedTuple):
    foreground: str = ""
    background: str = ""
    attributes: frozenset = frozenset()


def color(number):
    if number < 16:
        return ANSI[number]
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    levels = ((number - 16) // step % 6 for step in (36, 6, 1))
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)


def change_pen(pen, codes):
    for code in codes:
        if code == 0:
            pen = Pen()
        elif code in ATTRIBUTES:
            pen = pen._replace(attributes=pen.attributes | {ATTRIBUTES[code]})
        else:
            if code % 10 == 8:
                _, number = next(codes), next(codes)
            else:
                number = code % 10 + 8 * (code >= 90)
            side = "foreground" if code // 10 in (3, 9) else "background"
            pen = pen._replace(**{side: "" if code % 10 == 9 else color(number)})
    return pen


def lines_of(capture):
    """Each is a list of (character, pen)."""
    pen = Pen()
    for line in capture.splitlines():
        cells = []
        for codes, character in re.findall(r"\033\[([\d;]*)m|(.)", line):
            if character:
                cells.append((character, pen))
            else:
                pen = change_pen(pen, (int(code or 0) for code in codes.split(";")))
        yield cells


def columns(text):
    return sum(0 if unicodedata.combining(character) else
               1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def rectangle(x, y, width, height, paint):
    return f'<rect x="{x * WIDTH:.1f}" y="{y:g}" width="{width * WIDTH:.1f}" ' \
           f'height="{height:g}" {paint}/>'


def draw_run(text, pen, x, y, theme):
    ink, paper = pen.foreground or theme[0], pen.background or theme[1]
    if "reverse" in pen.attributes:
        ink, paper = paper, ink
    paint = f'fill="{ink}"' + ' opacity=".6"' * ("dim" in pen.attributes)
    face = ' font-weight="bold"' * ("bold" in pen.attributes) + \
        ' font-style="italic"' * ("italic" in pen.attributes)

    if paper != theme[1]:
        yield rectangle(x, y, columns(text), HEIGHT, f'fill="{paper}"')
    if "underline" in pen.attributes:
        yield rectangle(x, y + HEIGHT - 2, columns(text), 1, paint)
    # Each word has its own place, so that another font cannot shift a column.
    for word in re.finditer(r"[!-~]+|\S", text):
        left = x + columns(text[:word.start()])
        if word[0] in BLOCKS:
            width, height = (eighths / 8 for eighths in BLOCKS[word[0]])
            yield rectangle(left, y + HEIGHT * (1 - height), width, HEIGHT * height, paint)
        else:
            yield f'<text x="{left * WIDTH:.1f}" y="{y + BASELINE}" {paint}{face}>' \
                  f'{escape(word[0])}</text>'


def draw(capture, width, theme=DARK):
    lines = []
    for y, cells in enumerate(lines_of(capture)):
        x, shapes = 0, []
        for pen, run in itertools.groupby(cells, key=lambda cell: cell[1]):
            text = "".join(character for character, _ in run)
            shapes += draw_run(text, pen, x, y * HEIGHT, theme)
            x += columns(text)
        lines.append("".join(shapes))
    size = f'width="{width * WIDTH + 2 * MARGIN:.0f}" height="{len(lines) * HEIGHT + 2 * MARGIN}"'
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}>',
        f'<style>text{{font-size:{SIZE}px;font-family:{FONTS}}}</style>',
        f'<rect {size} rx="6" fill="{theme[1]}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" shape-rendering="crispEdges">',
        *lines, "</g></svg>\n"])
