"""What an accelerator's error does to the process that met it."""

import re

# The CUDA Runtime API's list of errors says of each of these that the process must be terminated and relaunched.
_STICKY = re.compile(
    r"device-side assert|illegal (memory access|instruction)|misaligned address|unspecified launch failure"
    r"|launch timed out|hardware stack error|invalid program counter"
    r"|cuda(error|_error_)(assert|illegal|misaligned|launch_?(fail|timeout))|device (is |was )?lost"
)


def poisons_the_process(message: str) -> bool:
    """After such an error, every later call fails, and would be blamed on the wrong case."""
    return bool(_STICKY.search(message.lower()))  # Several times as fast as `re.IGNORECASE`.
