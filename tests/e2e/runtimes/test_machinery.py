"""Which native frames of an interpreter count as the script function, and which stay."""

import re

import pytest

from harness import ROOT, needs_root, needs_sampling
from harness.interpreters import interpreters, record_script

pytestmark = [needs_sampling, needs_root]

ENDINGS = {"python": "py", "php": "php", "ruby": "rb", "perl": "pl"}

# For each function of the workload but `basic`, the names that most of its time must have: in a
# stripped build, or in one with symbols.
COLLECTOR = r"\(garbage collector\)$|gc_|collect|traverse|visit|mark|sweep|reachable|_refs"
KEPT = {
    "python": {"regex": r"\(re\)$|^sre_", "collect": COLLECTOR, "builtin": r"math.fsum"},
    "php": {"collect": COLLECTOR, "builtin": r"^(md5|body|PHP_MD5Update\w*)$"},
    "ruby": {"regex": r"\(regular expressions\)$|^onig_|^match_at", "collect": COLLECTOR,
             "builtin": r"^String#sum$"},
    "perl": {"regex": r"\(regular expressions\)$|^S_reg|^S_find_byclass|^S_setup_EXACT"},
}


@pytest.fixture(params=[build for language in ENDINGS for build in interpreters(language)])
def interpreter(request):
    return request.param


def record(ktop, workloads, interpreter, functions, *flags, count):
    language = interpreter.language
    script = ROOT / f"tests/workloads/{language}/native_work.{ENDINGS[language]}"
    workload = workloads.start(interpreter.path, script, *functions)
    samples = record_script(ktop, language, "-p", workload.pid, *flags, count=count)
    workload.process.kill()
    return samples


def is_in_interpreter(frame, language):
    return bool(frame.mapping and re.search(rf"/(lib)?{language}[^/]*$", frame.mapping.path))


def is_script(frame, language):
    return bool(frame.mapping) and frame.mapping.path == f"[{language}]"


def share(samples, condition):
    total = sum(sample.values["samples"] for sample in samples)
    assert total > 30
    return sum(sample.values["samples"] for sample in samples if condition(sample)) / total


def below(samples, function):
    """The samples that pass through it, with their frames from it inwards."""
    return [sample._replace(frames=sample.frames[:at + 1]) for sample in samples
            for at, name in enumerate(sample.names) if re.search(rf"(^|#|::){function}$", name)]


def test_only_the_machinery_is_folded(ktop, workloads, interpreter):
    language = interpreter.language
    samples = record(ktop, workloads, interpreter, ["basic", *KEPT[language]], "-g", count=1200)

    def shown(sample):
        return [frame.name for frame in sample.frames if is_in_interpreter(frame, language)]

    basic = below(samples, "basic")
    # A few percent are in helpers of a stripped interpreter that nothing identifies.
    assert share(basic, shown) < 0.15, {name for sample in basic for name in shown(sample)}
    for function, pattern in KEPT[language].items():
        part = below(samples, function)
        assert share(part, lambda sample: any(re.search(pattern, name) for name in
                                              sample.names[:-1])) > 0.7, \
            (function, {sample.names[0] for sample in part})


def test_without_stacks_the_innermost_frame_decides(ktop, workloads, interpreter):
    language = interpreter.language
    function, pattern = next(iter(KEPT[language].items()))
    samples = record(ktop, workloads, interpreter, ["basic", function], count=500)
    native = [sample for sample in samples if is_in_interpreter(sample.frames[0], language)]
    assert share(samples, lambda sample: is_script(sample.frames[0], language)) > 0.1
    assert share(native, lambda sample: re.search(pattern, sample.names[0])) > 0.8, \
        {sample.names[0] for sample in native}


def test_all_keeps_the_machinery_and_names_it_from_pythons_tables(ktop, workloads):
    python = interpreters("python")[0].values[0]
    samples = below(record(ktop, workloads, python, ["basic"], "-g", "--runtimes=all", count=1000),
                    "basic")
    assert share(samples, lambda sample: is_in_interpreter(sample.frames[0], "python")) > 0.3
    assert {"_PyEval_EvalFrameDefault", "builtins.sum", "int.__pow__"} <= \
        {name for sample in samples for name in sample.names}
