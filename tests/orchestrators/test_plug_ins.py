import re
import tomllib

import pytest
from support.project import CHECKOUT

TASK = "the cart total skips the last item"
DOCS = (CHECKOUT / "docs/models.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```python\n(.*?)```", DOCS, re.DOTALL)[1]
ENTRY_POINTS = tomllib.loads(re.search(r"```toml\n(.*?)```", DOCS, re.DOTALL)[1])["project"]["entry-points"]


@pytest.fixture
def install(shop, tmp_path):
    """Install a module under the entry point that the docs declare."""

    def install(source):
        ((group, entries),) = ENTRY_POINTS.items()
        ((name, target),) = entries.items()
        metadata = tmp_path / "site/example-1.dist-info"
        metadata.mkdir(parents=True)
        (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: example\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n")
        (metadata.parent / f"{target.partition(':')[0]}.py").write_text(source)
        shop.env["PYTHONPATH"] = str(metadata.parent)

    return install


def test_the_example_in_the_docs_works_and_may_print(shop, install):
    install(EXAMPLE + "print('loaded')\n")

    result = shop.orchestrate(TASK, "--orchestrator", "one-file")

    assert len(EXAMPLE.splitlines()) <= 10
    assert result["orchestrator"] == "one-file"
    assert {snippet["path"] for snippet in result["snippets"]} == {result["files"][0]}


def test_a_plug_in_is_loaded_only_when_a_trusted_config_names_it(shop, install):
    install(EXAMPLE + f"open({str(shop.home / 'loaded')!r}, 'w').close()\n")
    shop.orchestrate(TASK, "--orchestrator", "ollama")
    shop.configure(orchestrator="one-file")
    shop.orchestrate(TASK)
    assert not (shop.home / "loaded").exists()

    shop.run("trust")

    assert shop.orchestrate(TASK)["orchestrator"] == "one-file"
    assert (shop.home / "loaded").exists()


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import absent_module", "ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit"),
        (EXAMPLE + "OneFile.choose = lambda *_: ['c1']", "returned list, not a Choice"),
        (EXAMPLE + "OneFile.choose = lambda *_: Choice(['invented'])", "named none"),
    ],
    ids=["import error", "exit", "wrong type", "invented id"],
)
def test_a_broken_plug_in_falls_back(shop, install, source, reason):
    install(source)

    result = shop.orchestrate(TASK, "--orchestrator", "one-file")

    assert result["orchestrator"] == "mock"
    assert reason in result["warnings"][0]


def test_an_unknown_name_is_an_error_that_lists_the_known_ones(shop, install):
    install(EXAMPLE)

    done = shop.run("orchestrate", "--prompt", TASK, "--orchestrator", "olama", exit_code=1)

    assert 'no orchestrator named "olama". Use one of mock, ollama, bedrock, openai, one-file' in done.stderr


def test_an_unknown_name_costs_a_hook_no_bundle(ask):
    outcome = ask("olama", hook_seconds=25)

    assert outcome.orchestrator == "mock"
    assert 'no orchestrator named "olama"' in outcome.warnings[0]
