"""fairops commands as real processes, forked from a server that has done the slow imports."""

import itertools
import json
import multiprocessing
import os
import re
import resource
import runpy
import signal
import sys
import threading
from contextlib import suppress
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

import psutil
import sqlalchemy

from fairops.cli import main
from tests.support import ROOT, environment, wait_until


@cache
def _forks():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.commands.warm"])
    with patch.dict(os.environ, PYTHONPATH=str(ROOT)):
        forkserver.ensure_running()
    return context


def _die_at_write(number, kind=("INSERT", "UPDATE")):
    """kill -9 in the middle of a transaction, at the same place however busy the machine is."""
    writes = itertools.count(1)

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
    def count(connection, cursor, statement, *rest):
        if statement.lstrip().startswith(kind) and next(writes) == number:
            os.kill(os.getpid(), signal.SIGKILL)


def _cap(seconds, megabytes):
    """On CPU time, and on memory beyond what the imports took."""
    memory = psutil.Process().memory_info().data + megabytes * 2**20
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))


def _become(command, folder, variables, logs, die_at, cap):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for descriptor, log in enumerate(logs, 1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), descriptor)
    # The fork server passes over a module that fails to import, and every test is then slow.
    assert "tests.commands.warm" in sys.modules
    sys.argv = command
    if command[0] == "mlflow":
        runpy.run_module("mlflow", run_name="__main__")
    if command[0] != "fairops":
        os.execvp(command[0], command)
    if die_at:
        _die_at_write(*die_at)
    if cap:
        _cap(*cap)
    try:
        main()
    finally:
        # As at an interpreter's exit; multiprocessing would wait for the idle workers first.
        threading._shutdown()


def _strict(constant):
    raise AssertionError(f"{constant} is not JSON")


class Command:
    """A process that leads a session of its own, as at a terminal."""

    def __init__(self, words, logs, die_at=None, cap=None, **variables):
        self._logs = [Path(f"{logs}.out"), Path(f"{logs}.err")]
        for log in self._logs:
            log.touch()
        variables = {k: v for k, v in environment(**variables).items() if v is not None}
        arguments = [str(word) for word in words], os.getcwd(), variables, self._logs, die_at, cap
        self._process = _forks().Process(target=_become, args=arguments)
        self._process.start()
        self.pid = self._process.pid

    @property
    def stdout(self):
        return self._logs[0].read_text()

    @property
    def stderr(self):
        return self._logs[1].read_text()

    @property
    def status(self):
        wait_until(lambda: not self._process.is_alive(), 400)
        return self._process.exitcode

    def json(self, status=0):
        assert self.status == status, self.stderr
        return json.loads(self.stdout, parse_constant=_strict)

    def error(self, status=2):
        """The one message with which it ended."""
        assert (self.status, "Traceback" in self.stderr) == (status, False), self.stderr
        _, message = re.split("^Error: ", self.stderr, flags=re.MULTILINE)
        return message

    def until(self, condition):
        wait_until(lambda: condition() or not self._process.is_alive(), 400)
        assert condition(), self.stderr

    def survivors(self):
        """The live processes of its session, orphans included."""
        found = []
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) == self.pid and psutil.Process(pid).status() != "zombie":
                    found.append(pid)
        return found

    def signal_all(self, number):
        os.killpg(self.pid, number)

    def end(self):
        if self.survivors():
            with suppress(ProcessLookupError):
                self.signal_all(signal.SIGKILL)
        self._process.kill()
        self._process.join()
