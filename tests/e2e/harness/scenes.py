"""For workloads in scripts that reach one function in many ways. Samples are record_script()'s."""

from .interpreters import as_stacks


def contained(cgroup):
    """A prefix for a command that forks. It gets a pid namespace, so its children end with it."""
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', cgroup,
            "unshare", "--pid", "--kill-child"]


def script_stacks(samples, dso):
    """The stacks that have frames of a script, with those alone."""
    stripped = (sample._replace(frames=[frame for frame in sample.frames
                                        if frame.mapping and frame.mapping.path == dso])
                for sample in samples)
    return as_stacks(sample for sample in stripped if sample.frames)


def assert_two_lines(samples, script, name):
    """The function does the same work on a line marked "first line" and on the next."""
    first, = [number for number, text in enumerate(script.read_text().splitlines(), 1)
              if text.endswith("first line")]
    places = [(frame.file, frame.line) for sample in samples for frame in sample.frames
              if frame.name == name for _ in range(sample.values["samples"])]
    for line in first, first + 1:
        assert places.count((str(script), line)) > 0.25 * len(places), places
