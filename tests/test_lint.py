"""clang-tidy's verdict. conftest.py starts it, and puts this test before the statistical ones."""


def test_clang_tidy(clang_tidy):
    make, log = clang_tidy
    status = make.wait()
    log.seek(0)
    assert status == 0, "".join(line for line in log if not line.startswith("clang-tidy "))
