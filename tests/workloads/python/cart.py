"""Spends its time on the line that is marked hot, and some in two lambdas."""

import functools


class Cart:
    @functools.wraps(sum, assigned=())
    def total(self, prices: range) -> int:
        result = 0
        for price in prices:
            result += price * price % 7 * price % 11 * price % 13 * price % 17  # hot
        if not prices:
            raise ValueError("never")
        return result

    def unused(self) -> None:
        pass


def main() -> None:
    rules = [lambda n: n * n % 7 * n % 11 * n % 13,
             lambda n: n * n % 5 * n % 17 * n % 19]
    print("ready", flush=True)
    while True:
        Cart().total(range(1000))
        for rule in rules:
            for number in range(300):
                rule(number)


main()
