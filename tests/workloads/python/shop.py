"""A Flask application, for gunicorn."""

from flask import Flask

app = Flask(__name__)


class Cart:
    def total(self) -> int:
        cents = 0
        for price in range(50000):
            cents += price % 7
        return cents


@app.route("/")
def checkout() -> str:
    return str(Cart().total())
