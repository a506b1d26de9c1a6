"""Spends its time in one function, beside threads that have no work."""

import queue
import threading


def apply_discounts(prices):
    total = 0
    for price in prices:
        total += price - price // 10
    return total


def checkout():
    return apply_discounts(range(100_000))


if __name__ == "__main__":
    for _ in range(4):
        threading.Thread(target=queue.Queue().get, daemon=True).start()
    print("ready", flush=True)
    while True:
        checkout()
