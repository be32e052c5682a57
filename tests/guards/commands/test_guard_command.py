def test_a_refusal_gives_the_fact_and_exits_1(unchanging):
    done = unchanging.run("guard", "rm -rf ..", cwd="src", exit_code=1)

    assert done.stdout.startswith(f"Refused. `rm` would delete {unchanging.root.as_posix()}, which is the project's")


def test_an_ordinary_command_exits_0(unchanging):
    assert unchanging.run("guard", "rm -rf build").stdout == "Not refused. No rule applies.\n"


def test_no_part_of_the_text_is_run(unchanging):
    done = unchanging.run("guard", 'rm -rf "$(touch ran)"; git -c core.fsmonitor="touch ran" restore docs')

    assert "not fully checked" in done.stdout
    assert not (unchanging.root / "ran").exists()


def test_a_script_saved_on_windows_is_read_from_standard_input(unchanging):
    script = "\ufeffcd ..\r\nrd /s /q shop\r\n".encode("utf-16-le")

    assert "project's root" in unchanging.run("guard", "--shell", "cmd", "-", stdin=script, exit_code=1).stdout


def test_a_broken_config_leaves_the_guard_on(guarded):
    guarded.write({".context-harness/config.json": "{"})

    assert "stays on" in guarded.run("guard", "rm -rf .git", exit_code=1).stderr


def test_a_mebibyte_gets_a_verdict(unchanging):
    done = unchanging.run("guard", "-", stdin=f"echo {'a' * 2**20}; rm -rf ~", exit_code=1)

    assert "the home folder" in done.stdout
