"""A real server, stripped and built without frame pointers, has whole stacks."""

import subprocess

import pytest

from harness import needs_program, needs_sampling, wait_until

pytestmark = needs_sampling

# Enough that one stack in 200 can be told from none.
SAMPLES = 2000


@pytest.fixture
def busy_redis(children, home):
    needs_program("redis-server")
    needs_program("redis-benchmark")
    socket = home / "redis.sock"
    server = children.start(["redis-server", "--port", 0, "--unixsocket", socket, "--save", "",
                             "--appendonly", "no", "--dir", home], stdout=subprocess.DEVNULL)
    wait_until(socket.exists, "redis-server to listen")
    children.start(["redis-benchmark", "-s", socket, "-l", "-q", "-P", 16, "-r", 10000,
                    "-n", 50000, "-t", "set,get,incr,sadd,hset"], stdout=subprocess.DEVNULL)
    return server


@pytest.mark.parametrize("unwinder", ["cached", "libunwind"])
def test_stacks_reach_main(ktop, busy_redis, unwinder):
    stacks = []

    def enough():
        stacks.extend(ktop.stacks("--call-graph=dwarf,8192", f"--unwinder={unwinder}", "-F", 1999,
                                  "-t", busy_redis.pid, "--duration", 2))
        return sum(stack.count for stack in stacks) >= SAMPLES

    wait_until(enough, f"{SAMPLES} samples")
    short = [stack for stack in stacks if "main" not in stack.frames]
    assert sum(stack.count for stack in short) <= 0.005 * sum(stack.count for stack in stacks), \
        "\n".join(map(str, short))
