"""The collector and the queries on made-up records, by engine.c."""

import subprocess

from common import ENGINE


def engine():
    subprocess.run([ENGINE], check=True)
