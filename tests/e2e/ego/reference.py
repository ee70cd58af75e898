"""Runs the Python LoopX's command line many times in one process.

Each line of input is `[home, command]`, and each line of output `[exit code, result]`. The result
is null where the command raised. Starting the program and building its parser take a second, and
neither depends on the home.
"""

import contextlib
import functools
import io
import json
import os
import sys

from loopx import cli, entrypoint

cli.build_parser = functools.cache(cli.build_parser)

for request in sys.stdin:
    home, command = json.loads(request)
    os.environ["HOME"] = home
    os.chdir(home)
    sys.argv = ["loopx", "--format", "json", *command.split()]
    try:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            code = entrypoint.main()
    except (OSError, RuntimeError):
        reply = [1, None]
    else:
        reply = [code, json.loads(output.getvalue())]
    print(json.dumps(reply), flush=True)
