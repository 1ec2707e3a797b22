"""The script that `Driver.python` runs in the provider's interpreter, with "file.py:factory" as its argument.

It loads our package by its path, so that none of our environment comes along. Its syntax suits any Python 3, so that an
old one gets a clear message.
"""

import sys

if __name__ == "__main__":
    if sys.version_info[:2] < (3, 10):  # noqa: UP036
        sys.exit("Driver.python needs Python 3.10 or later, and this is " + sys.version.split()[0] + ".")
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # This folder's modules would shadow others of the same name.

    hint = "Install the provider there, with openfeature-sdk 0.8 or later. It needs nothing of provider-tck's."
    try:
        from openfeature.version import __version__ as sdk
    except ImportError:
        sys.exit(sys.executable + " has no openfeature-sdk.\n" + hint)
    if tuple(int(part) for part in sdk.split(".")[:2]) < (0, 8):
        sys.exit(sys.executable + " has openfeature-sdk " + sdk + ", which is too old.\n" + hint)

    import importlib.util
    import os
    from pathlib import Path

    # Move the pipes off stdin and stdout, where a provider's print() or input() would use them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]

    spec = importlib.util.spec_from_file_location("tck", Path(__file__).parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules["tck"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["tck"])

    import faulthandler

    from tck.providers.python.driver import DriverLoop

    faulthandler.enable(all_threads=False)
    DriverLoop(requests, replies, sys.argv.pop()).serve()
