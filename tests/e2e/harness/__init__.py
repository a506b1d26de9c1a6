"""What the end-to-end tests share. conftest.py hands most of it out as fixtures."""

from .access import needs_sampling, needs_user_sampling_only, needs_whole_system
from .ktop import Ktop, Run
from .processes import NOBODY, Children, needs_program, needs_root, paranoid_level, wait_until
from .reports import Profile, Stacks, parse_json
from .terminal import Terminal, RawTerminal, state_of
from .workloads import FRAME_POINTERS, NO_FRAME_POINTERS, ROOT, Workloads

__all__ = [
    "Children", "FRAME_POINTERS", "Ktop", "NOBODY", "NO_FRAME_POINTERS", "Profile", "ROOT", "Run",
    "Stacks", "Workloads", "needs_program", "needs_root", "needs_sampling",
    "needs_user_sampling_only", "needs_whole_system", "paranoid_level", "parse_json", "wait_until",
    "Terminal", "RawTerminal", "state_of",
]
