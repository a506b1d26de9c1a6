"""GNAT's symbols are valid C names, so they are decoded only with evidence of an Ada unit."""

import subprocess

import pytest

from harness import needs_sampling

pytestmark = needs_sampling

PACKAGE = """
short shop_E;
void shop__cart__total(void) { for (volatile int i = 0; i < 1000000; i++); }
"""
MAIN = """
#include <time.h>
void shop__cart__total(void);
void uv__run(void) { for (volatile int i = 0; i < 1000000; i++); }
int main(void) { while (clock() < CLOCKS_PER_SEC / 12) uv__run(), shop__cart__total(); }
"""


@pytest.mark.parametrize("file, runtime, shown", [
    ("shop-cart.adb", "", "shop.cart.total"),
    ("unknown", "int __gnat_binder_ss_count;", "shop.cart.total"),
    ("shop.c", "", "shop__cart__total"),
])
def test_only_ada_units_are_decoded(ktop, home, file, runtime, shown):
    (home / file).write_text(PACKAGE + runtime)
    (home / "main.c").write_text(MAIN)
    subprocess.run(["gcc", "-x", "c", file, "main.c", "-o", "mixed"], check=True, cwd=home)
    assert {shown, "uv__run"} <= ktop.profile("-K", home / "mixed").values("symbol")
