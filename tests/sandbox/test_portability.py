import sys

from grader.sandbox import launcher, processes


def test_only_linux_forks(monkeypatch):
    assert launcher.can_fork()
    monkeypatch.setattr(sys, "platform", "darwin")
    assert not launcher.can_fork()


def test_on_windows_the_real_interpreter_is_started_and_not_its_launcher(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "_base_executable", "real.exe")
    monkeypatch.setattr(processes.subprocess, "Popen", lambda command, env, **_: (command, env))
    command, variables = processes.start_worker("spawned", ".", None)
    assert (command[0], variables["__PYVENV_LAUNCHER__"]) == ("real.exe", sys.executable)
