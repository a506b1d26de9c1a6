"""A PostgreSQL of the test's own: its user is nobody, and its only socket is in its folder."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from .processes import NOBODY, PATIENCE, wait_until

AS_NOBODY = ("setpriv", f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}", "--clear-groups",
             "--pdeathsig=QUIT")


class Postgres:
    def __init__(self, folder):
        servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
        if not servers:
            pytest.skip("needs PostgreSQL")
        self._programs = servers[-1].parent
        self._folder = folder
        self._server = None
        self._env = {"PATH": os.environ["PATH"], "PGHOST": str(folder), "PGDATA": str(folder),
                     "PGUSER": "shop", "PGDATABASE": "postgres"}
        folder.mkdir()
        shutil.chown(folder, NOBODY.pw_uid)
        subprocess.run([*AS_NOBODY, self._programs / "initdb", "--no-sync", "--auth=trust",
                        "--username=shop"], env=self._env, cwd="/", check=True,
                       stdout=subprocess.DEVNULL)

    def start(self, under):
        self._server = subprocess.Popen(
            [*under, *AS_NOBODY, self._programs / "postgres", "-k", self._folder, "-h", "", "-F"],
            env=self._env, cwd="/", stdin=subprocess.DEVNULL)
        wait_until(lambda: not subprocess.run([self._programs / "pg_isready", "-q"],
                                              env=self._env).returncode, "PostgreSQL")

    def stop(self):
        """SIGKILL would leave its shared memory behind."""
        self._server.send_signal(signal.SIGINT)
        self._server.wait(PATIENCE)

    def query(self, sql):
        return subprocess.run([self._programs / "psql", "-XAtc", sql], env=self._env, check=True,
                              stdout=subprocess.PIPE, text=True).stdout.strip()

    def client(self, children, program, *args):
        return children.start([self._programs / program, *args], env=self._env,
                              stdout=subprocess.DEVNULL)

    def until_backends(self, count, where):
        sql = f"SELECT count(*) FROM pg_stat_activity WHERE {where}"
        wait_until(lambda: int(self.query(sql)) >= count, f"{count} backends with {where}")
