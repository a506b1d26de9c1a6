"""A debuginfod server that takes connections and never answers."""

import select
import socket


class StalledServer:
    def __init__(self):
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.flag = f"--debuginfod={self.url}"

    def was_called(self):
        return bool(select.select([self._socket], [], [], 0)[0])

    def close(self):
        self._socket.close()
