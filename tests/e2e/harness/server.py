"""A ktop with --listen, and its clients."""

import contextlib
import http.client
import re
import socket
import subprocess
from decimal import Decimal

from . import needs_program, wait_until
from .processes import PATIENCE

PROFILE = "/debug/pprof/profile?seconds="


def fetch(port, path, method="GET", host="127.0.0.1", **request):
    with contextlib.closing(http.client.HTTPConnection(host, port, timeout=PATIENCE)) as client:
        client.request(method, path, **request)
        reply = client.getresponse()
        reply.body = reply.read()
        return reply


class Server:
    def __init__(self, ktop, *args, event="cpu-clock", **options):
        self.run = ktop.start("--listen", 0, *(["-e", event] if event else []), "-d", 0.2, *args,
                              **options)
        self.run.until(self._told, "the address")
        self.port = int(self._told()[1])

    def _told(self):
        return re.search(r"listening on http://\S+:(\d+)/\n", self.run.stderr)

    def get(self, path, *args, **request):
        return fetch(self.port, path, *args, **request)

    def send(self, data=""):
        client = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        client.sendall(data.encode())
        return client

    def pull(self, seconds):
        return self.send(f"GET {PROFILE}{seconds} HTTP/1.0\r\n\r\n")

    def metrics(self):
        lines = self.get("/metrics").body.decode().splitlines()
        pairs = [line.rsplit(" ", 1) for line in lines if line[0] != "#"]
        assert len(dict(pairs)) == len(pairs), "a series stands twice"
        return {series: Decimal(value) for series, value in pairs}

    def until_metric(self, series, least):
        return wait_until(lambda: (now := self.metrics()).get(series, 0) >= least and now, series)

    def check_with_promtool(self):
        needs_program("promtool")
        subprocess.run(["promtool", "check", "metrics"], input=self.get("/metrics").body,
                       check=True)
