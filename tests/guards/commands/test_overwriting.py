"""Every command here is only text: the guard reads it, and nothing runs it."""

import pytest

FILES = {".env": "KEY=typed\n", ".env.example": "KEY=\n", "template/.env": "KEY=\n", "twin": "KEY=typed\n"}
OVERWRITING = [
    "cp .env.example .env",
    "cat .env; cp -f .env.example ./.env",
    "[ -f .env ] && cp .env.example .env",
    "cp template/.env .",
    "cp -r template/. .",
    "mv .env.example .env",
    "cat .env.example > new && mv new .env && cat .env",
    "echo KEY= > .env.new && mv .env.new .env",
    "install -m 600 .env.example .env",
    "ln -sf .env.example .env",
    "rsync -a template/ .",
    "rsync .env.example .env",
    "scp box.example:app/.env .",
    "echo KEY= | tee .env",
    "cat > .env <<EOF\n# does not exist yet\nEOF",
    "truncate -s 0 .env",
    "dd if=.env.example of=.env",
    "curl -o .env http://localhost/env",
    "python3 -c \"open('.env', 'w').write('')\"",
    "python3 -c \"import shutil; shutil.copy('.env.example', '.env')\"",
    "node -e \"fs.writeFileSync('.env', '')\"",
    "pwsh -c 'Copy-Item .env.example .env'",
    "pwsh -c 'Set-Content .env KEY='",
    "cmd /c 'echo KEY= > .env'",
]
KEEPING = [
    "cp -n .env.example .env",
    "cp twin .env",
    "cp .env .env.bak",
    "cp .env.example .env.local",
    "[ -f .env ] || cp .env.example .env",
    "npm ci; if [ ! -e .env ]; then cp .env.example .env; fi",
    "cp .env .env.old && cp .env.example .env",
    "mv .env .env.old && cp .env.example .env",
    "ln -s .env.example .env",
    "rsync -a --exclude .env template/ .",
    "echo A=1 >> .env; echo B=1 | tee -a .env; sed -i s/A/C/ .env",
    "grep -v OLD .env > .env.new && mv .env.new .env",
    "python3 -c \"open('.env', 'a').write('A=1')\"",
    "python3 -c \"s = open('.env').read(); open('.env', 'w').write(s + 'A=1')\"",
    "pwsh -c 'if (!(Test-Path .env)) { Copy-Item .env.example .env }'",
    "pwsh -c 'Add-Content .env A=1; \"B=1\" >> .env'",
    "cmd /c 'if not exist .env copy .env.example .env'",
]


@pytest.mark.parametrize("committed", [{".gitignore": ".env\n"}, {"a": ""}, {".env": "KEY=\n"}], ids=str)
def test_secrets_that_git_cannot_bring_back_are_not_overwritten_unasked(guarded, committed):
    guarded.commit(committed)
    guarded.write(FILES)

    assert [command for command in OVERWRITING if guarded.action(command) != "ask"] == []
    assert [command for command in KEEPING if guarded.action(command)] == []


def test_a_committed_file_may_be_overwritten(guarded):
    guarded.commit(FILES)

    assert [command for command in OVERWRITING if guarded.action(command)] == []


@pytest.mark.parametrize("name", [".envrc", "prod.env", "config/master.key", ".streamlit/secrets.toml", "shop.db"])
def test_every_kind_of_secret_counts_and_the_advice_saves_it(guarded, name):
    guarded.write({name: "typed\n"})
    command = f"cp notes.txt {name}"

    fact, advice, _ = guarded.judge(command).reason.rsplit("`", 2)

    assert f"would overwrite data or secrets that git cannot bring back: {name}." in fact
    assert guarded.action(f"{advice} && {command}") is None
