import json

import pytest

from context_harness.base.workspace import Workspace
from context_harness.config import load_config
from context_harness.install.first_config import first_config

CONFIG = ".context-harness/config.json"


def fitted(project):
    return json.loads(first_config(Workspace(str(project.root)), strict=False))


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({}, []),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, ["uv run pytest"]),
        ({"tests/test_cart.py": ""}, ["pytest"]),
        ({"manage.py": ""}, ["python manage.py test"]),
        ({"package.json": {"scripts": {"test": "vitest", "typecheck": "tsc"}}}, ["npm test", "npm run typecheck"]),
        ({"package.json": '\ufeff{"scripts": {"test": "jest"}}', "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"package.json": {"scripts": {"test": 'echo "Error: no test specified" && exit 1'}}}, []),
        ({"package.json": "{broken"}, []),
        ({"package.json": '{"scripts": {"test": "x",}} // for bun', "bun.lock": ""}, ["bun run test"]),
        ({"requirements.txt": "pytest==8".encode("utf-16")}, ["pytest"]),
        ({"go.mod": "", "Makefile": "test:\n"}, ["go test ./..."]),
        ({"Cargo.toml": ""}, ["cargo test"]),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw test"]),
        ({"Gemfile": "gem 'rspec'"}, ["bundle exec rspec"]),
        ({"Makefile": "all:\r\n\tcc a.c\r\ncheck: all\r\n"}, ["make check"]),
        ({"Makefile": "latest:\n"}, []),
    ],
)
def test_checks_come_from_the_project(folder, files, checks):
    folder.write(files)

    assert fitted(folder)["guards"]["checks"] == checks


TESTED = {"scripts": {"test": "vitest"}}


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        (
            {"backend/pyproject.toml": "pytest", "backend/uv.lock": "", "frontend/package.json": TESTED},
            ["cd backend && uv run pytest", "cd frontend && npm test"],
        ),
        (
            {"go.mod": "", "pnpm-lock.yaml": "", "apps/my web/package.json": TESTED, "apps/docs/package.json": {}},
            ["go test ./...", "cd 'apps/my web' && pnpm test"],
        ),
        ({"Cargo.toml": "", "crates/a/Cargo.toml": "", "ui/package.json": TESTED}, ["cargo test", "cd ui && npm test"]),
        ({"api/pom.xml": "", "api/core/pom.xml": "", "docs/Makefile": "test:"}, ["cd api && mvn test"]),
        ({f"{folder}/a/package.json": TESTED for folder in ("node_modules", "examples", ".cache", "tests")}, []),
    ],
)
@pytest.mark.parametrize("fixture", ["project", "folder"])
def test_each_part_of_a_monorepo_gets_its_check(request, fixture, files, checks):
    project = request.getfixturevalue(fixture)
    project.write(files)

    assert fitted(project)["guards"]["checks"] == checks


def test_what_git_ignores_is_no_part(project):
    project.write({".gitignore": "out/\n", "out/package.json": TESTED})

    assert fitted(project)["guards"]["checks"] == []


def test_logs_are_found_where_the_project_keeps_them(folder):
    folder.write({"storage/logs/laravel.log": "", "api/logs/a.log": "", "node_modules/x/logs/a.log": ""})

    logs = fitted(folder)["context_sources"]["error_logs"]

    assert logs == ["logs/*.log", "log/*.log", "*.log", "storage/logs/*.log", "api/logs/*.log"]


@pytest.mark.parametrize(("flags", "others"), [([], "warn"), (["--strict"], "block")])
def test_the_first_config_is_valid_and_sets_the_guards(project, flags, others):
    project.write({"Cargo.toml": ""})

    project.run("init", *flags)

    config = load_config(project.root)
    assert (config.guards[:4], config.warnings) == (("block", others, others, ("cargo test",)), ())


def test_an_existing_config_is_never_overwritten(project):
    project.write({CONFIG: '{ "budget":  4000 }', "Cargo.toml": ""})

    project.run("init")
    project.run("uninstall", "--purge")

    assert project.read(CONFIG) == '{ "budget":  4000 }'


@pytest.mark.parametrize(
    "text",
    ["", '{"budget": 4000}', '\ufeff{\r\n\t"Guards": {"Done": "off"}\r\n}', '{"guards": null, "guards.done": "off"}'],
)
def test_strict_tightens_an_existing_config_and_uninstall_restores_it(project, text):
    project.write({CONFIG: text})

    project.run("init", "--strict", "--assistant", "codex")
    assert load_config(project.root).guards[:3] == ("block", "block", "block")

    project.run("uninstall")
    assert (project.root / CONFIG).read_bytes() == text.encode()


def test_strict_also_tightens_the_data_guard(project):
    project.configure(guards={"data": "off"})

    project.run("init", "--strict", "--assistant", "codex")

    assert load_config(project.root).guards.data == "block"


def test_strict_says_when_a_local_setting_overrides_it(project):
    project.write({".context-harness/config.local.json": {"guards": {"done": "off"}}})

    assert "overrides --strict for: done" in project.run("init", "--strict").stderr


def test_a_broken_config_stops_init_before_it_writes(project):
    project.write({CONFIG: '{\n"budget": }'})

    assert "line 2" in project.run("init", exit_code=1).stderr
    assert not (project.root / ".claude").exists()
    assert project.read(CONFIG) == '{\n"budget": }'
