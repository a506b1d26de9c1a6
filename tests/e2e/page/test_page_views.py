"""The page's functions, search, links and comparison, on stacks that are written out here."""

import json
import random
import re
from collections import Counter
from urllib.parse import urlencode

import pytest
from pytest import approx

from harness import wait_until
from harness.page import HUES
from harness.pprof import write_pprof

SHOP = """\
shop;main;buy;copy 30000
shop;main;sell;copy 20000
shop;main;sell 9000
shop;main;walk;visit;walk;copy 13000
shop;main;walk;visit;walk;visit 17000
shop;main;walk 1000
shop;main;(*Cart).copy_all 9999
shop;main;zone;tiny;needle 1
"""
COMPARED = """\
shop;main;same 20000 20000
shop;main;grown;copy 10000 50000
shop;main;old;copy 30000 0
shop;main;old;lost 40000 0
shop;main;fresh 0 30000
"""


@pytest.fixture
def stacks(show, home):
    def run(text, *args, **state):
        (home / "stacks.folded").write_text(text)
        fragment = "#" * bool(state) + urlencode(state)
        return show("--input", "stacks.folded", *args, fragment=fragment)
    return run


def test_table_graphs_and_lists_share_one_selection(stacks, browser):
    page = stacks(SHOP)
    browser.click(*page.at(*page.find("copy", 0.2)))
    assert browser.text("figures").endswith("In all stacks: 63.00% total, 63.00% self")

    browser.click_on("view-functions")
    assert page.texts('#functions [aria-selected="true"] span') == ["copy"]
    assert list(page.rows().items())[:2] == [("copy", ["63.00%"] * 2),
                                             ("visit", ["17.00%", "30.00%"])]
    assert page.rows("callers") == {"buy": ["30.00%"], "sell": ["20.00%"], "walk": ["13.00%"]}
    browser.click_on("sort-name")
    assert list(page.rows()) == sorted(page.rows())
    browser.click_on("sort-name")
    assert list(page.rows()) == sorted(page.rows(), reverse=True)

    browser.click_on("callers-2")
    assert page.chosen == "walk"
    browser.press("Enter")
    assert page.tooltip(-1, 0.5, "callers-graph")[0] == "main"
    assert page.tooltip(0, 0.5, "callees-graph")[2].startswith("31.00% total, 1.00% self")
    browser.press("ArrowUp", "Enter")
    assert page.address["function"] == "main"

    browser.press("i")
    assert page.tooltip(1, 0.6)[::2] == ["copy", "63.00% self, 63000 samples"]
    assert [page.tooltip(2, part)[0] for part in (0.29, 0.31, 0.51)] == ["buy", "sell", "walk"]


def test_recursion_counts_once_in_random_stacks(stacks, browser):
    chance = random.Random(1)
    made = [(chance.choices("abcdef", k=chance.randint(1, 9)), 1) for _ in range(200)]
    page = stacks("".join(f"p;{';'.join(names)} {count}\n" for names, count in made),
                  view="functions")

    def shares(keys_of):
        counts = Counter(key for names, _ in made for key in set(keys_of(["p", *names])))
        return {key: f"{count / 2:.2f}%" for key, count in counts.items()}

    selves, totals = shares(lambda names: names[-1:]), shares(lambda names: names)
    calls = shares(lambda names: zip(names, names[1:]))
    assert {name: page.rows()[name] for name in "abcdef"} == \
        {name: [selves[name], totals[name]] for name in "abcdef"}
    for _ in "abcdef":
        name = page.chosen
        assert page.rows("callers") == {a: [part] for (a, b), part in calls.items() if b == name}
        assert page.rows("callees") == {b: [part] for (a, b), part in calls.items() if a == name}
        browser.press("ArrowDown")


def test_search_by_text_name_and_pattern(stacks, browser):
    page = stacks(SHOP + "shop;main;" + "a" * 200 + "! 0.001\n")
    for text, answer in [
            ("  COPY ", "2 names match: 73.00%"),
            (' "copy"', "1 name matches: 63.00%"),
            ("(*Cart).", "1 name matches: 10.00%"),
            ("^(buy|sell)$", "2 names match the pattern: 59.00%"),
            ("c*_all", "1 name matches the pattern: 10.00%"),
            ("walk|visit|", "2 names match the pattern: 31.00%"),
            ("[unknown]", "Nothing matches"),
            ("^(a+)+$", "Nothing matches"),
            ("(buy", "a ( is not closed"),
            ("((.{99}){99}){99}", "it is too complex")]:
        assert page.search(text).endswith(answer)
        browser.press("Escape")
    page.search("copy")
    assert page.texts("#matching button") == ["copy 63.00%", "(*Cart).copy_all 10.00%"]


def test_patterns_agree_with_pythons(stacks, browser):
    chance = random.Random(2)

    def pattern(depth):
        atoms = ["a", "b", ".", "[ab]", "[^a]", r"\d", "a+", "b?", ".*"]
        parts = [f"({pattern(depth - 1)}|{pattern(depth - 1)})" +
                 chance.choice(["", "*", "+", "?", "{2}", "{1,2}", "{2,}"])
                 if depth and chance.random() < 0.4 else chance.choice(atoms)
                 for _ in range(chance.randint(1, 3))]
        return "".join(parts)

    patterns = [chance.choice(["", "^"]) + pattern(1) + chance.choice(["", "$"])
                for _ in range(200)]
    names = ["".join(chance.choices("abB1", k=chance.randint(1, 6))) for _ in range(40)]
    stacks(SHOP)
    assert browser.evaluate(f"{json.dumps(patterns)}.map(text => "
                            f"{json.dumps(names)}.map(compilePattern(text)))") == \
        [[bool(re.search(each, name, re.I)) for name in names] for each in patterns]


def test_a_match_too_narrow_to_paint_is_marked_and_reached(stacks, browser):
    page = stacks(SHOP)
    assert page.search("needle") == "1 name matches: <0.01%"
    assert page.colour(3, 0.999)[0] == approx(HUES["match"], abs=13)
    browser.press("Enter")
    assert page.chosen == page.tooltip(5, 0.5)[0] == "needle"
    assert page.tooltip(2, 0.5)[0] == "main"


def test_the_address_keeps_the_view_and_back_undoes_a_zoom(stacks, show, browser):
    name = '<img src=x onerror=alert(1)>&#%"+\\'
    page = stacks(f"shop;main;{name};inner 1\nshop;main;other 1\n")
    place = page.find(name, 0.25)
    browser.click(*page.at(*place))
    assert json.loads(page.address["zoom"]) == ["shop", "main", name]
    page.back()
    assert page.tooltip(place[0], 0.75)[0] == "other"

    browser.click(*page.at(*place))
    page.search("<")
    browser.press("i", "m", "g")
    wait_until(lambda: page.address.get("search") == "<img", "the search in the address")
    page = show(fragment="#" + urlencode(page.address))
    assert page.chosen == page.tooltip(place[0], 0.75)[0] == name
    assert page.texts("#matching span") == [name]
    browser.press("2")
    assert list(page.rows()) == [name] and not page.texts("img")


@pytest.mark.parametrize("zoom", ["[", "null", '[null,{}]', '["shop","absent","main"]'])
def test_a_damaged_address_opens(stacks, zoom):
    page = stacks(SHOP, zoom=zoom, view="constructor", sort="__proto__", function="absent")
    assert page.tooltip(2, 0.5)[0] == "main"


def test_a_comparison_has_both_sides_and_what_vanished(stacks, browser):
    page = stacks(COMPARED, "--compare=share", view="functions")
    rows = page.rows()
    assert list(rows)[:3] == ["lost", "fresh", "copy"]
    assert rows["copy"] == ["40.00%", "50.00%", "+10.00 pt"] * 2
    assert rows["old"] == ["", "", "", "70.00%", "", "-70.00 pt"]
    assert page.texts("#functions em") == ["gone", "new", "gone"]

    browser.press("1")
    assert page.tooltip(3, 0.5)[2].endswith("10.00% before, 50.00% now, change +40.00 pt")
    assert page.search("lost").endswith("40.00% before, 0.00% now, change -40.00 pt (gone)")
    browser.press("Enter")
    assert page.chosen == page.tooltip(4, 0.6)[0] == "lost"
    assert page.address["widths"] == "before"


def test_noise_is_that_of_the_text_report(stacks, ktop, browser):
    page = stacks("".join(f"shop;f{i} 100 {50 + 10 * i}\n" for i in range(11)), view="functions")
    rows = ktop.profile("--input", "stacks.folded").reports[0]["rows"]
    noisy = {row["symbol"] for row in rows if row["within_noise"]}
    assert 0 < len(noisy) < 10
    assert {name for name, cells in page.rows().items() if cells[2].startswith("~")} == noisy


def test_a_delta_keeps_its_signs(show, home, browser):
    write_pprof(home / "delta", [(["grow", "main"], [300], {}), (["drop", "main"], [-100], {})],
                types=[("objects", "count")])
    page = show("--input", "delta", fragment="#view=functions&function=main")
    assert {name: cells[3:] for name, cells in page.rows().items()} == {
        "grow": ["", "300", "+300"], "drop": ["100", "", "-100"], "main": ["100", "300", "+200"]}
    browser.press("1")
    assert page.tooltip(page.find("main")[0] + 1, 0.2)[2] == \
        "25.00% of all changes, 100 fell, 0 rose, change -100"


def test_a_language_has_its_colour_and_foreign_cpu_time_is_an_estimate(show, home, browser):
    write_pprof(home / "script", [(["total", "main"], [25, 250_000_000], {})], duration=10**9,
                period=10**7, program="[python]",
                comments=["#mapping id=1 path=[python] managed=1"])
    page = show("--input", "script")
    place = page.find("total")
    assert page.tooltip(*place)[2].endswith("25.0% of a CPU (estimate)")
    assert page.texts("#key li") == ["Python"]
    assert page.colour(*place)[0] == approx(HUES["Python"], abs=8)
    browser.press("2")
    assert page.texts("#functions .amount") == ["Self ~CPU", "25.0%", ""]


def test_a_long_figure_is_not_cut_short(stacks, browser):
    stacks("shop;work 1 123456789012345\n", "--compare=total", view="functions")
    assert browser.evaluate("""[...document.querySelectorAll(".body .figure")]
        .map(cell => cell.scrollWidth - cell.clientWidth).join("")""").strip("0") == ""
    assert "+123456789012344" in browser.text("functions")


def test_functions_of_one_name_stay_apart(stacks, browser):
    page = stacks("shop;main;read 1\nshop;main;read_[k] 3\n")
    for part, share in (0.1, "75.00%"), (0.9, "25.00%"):
        browser.click(*page.at(3, part))
        browser.open(page.path, "#" + urlencode(page.address))
        assert page.tooltip(3, 0.5)[2].startswith(share)
        assert browser.text("figures").startswith(share)
        browser.press("Escape")


def test_tab_and_enter_press_buttons(stacks, browser):
    page = stacks(SHOP, view="functions")
    browser.press("Tab", "Tab", "Enter")
    assert page.address["sort"] == "total"
    browser.press(*["Tab"] * 3, "End", "Enter")
    assert page.chosen == "shop"
    browser.press("?")
    assert browser.box("help")["height"]
    browser.press("Escape")
    assert not browser.box("help")["height"] and page.chosen == "shop"


def test_a_phone_shows_the_chosen_name_first_and_whole(stacks, browser):
    name = "shop::" + "VeryLongName::" * 12 + "total"
    browser.resize(375, 667)
    page = stacks(f"shop;main;{name} 1\n", function=name)
    for view in "123":
        browser.press(view)
        box = browser.box("chosen")
        assert page.chosen == name
        assert box["right"] <= 375 and box["bottom"] <= browser.box("figures")["top"] < 667
        assert browser.evaluate("document.body.scrollWidth <= document.body.clientWidth")
