import pytest
from support.browser import open_page
from support.hosts import Chat
from support.story import DIAGNOSIS, GOAL, ROUNDED, add_coupons

MARKUP = '</p><script>document.title = "ran"</script><img src="missing.png"> {{ 7 * 7 }} ' + "long" * 80
CONTRAST = """() => {
  const light = colour => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map(v => v / 255).map(v => ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = node => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === 'rgba(0, 0, 0, 0)' ? behind(node.parentElement) : colour;
  };
  const ratios = [...document.body.querySelectorAll('*')].map(n => light(getComputedStyle(n).color) / light(behind(n)));
  return [Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio))), light(behind(document.body))];
}"""


@pytest.fixture
def page_file(project):
    add_coupons(project)
    chat = Chat(project, "codex", "c0de0000")
    chat.prompt(MARKUP)
    chat.stop(
        last_assistant_message=f"**Done**: ![a](a.png) [b](javascript:alert(1))\n\n|a|b|\n|-|-|\n|1|2|\n\n{MARKUP}"
    )
    file = project.home / "page.html"
    project.run("history", "--show", "c0de", "--html", file)
    return file


def test_the_users_text_is_escaped(page_file):
    page = page_file.read_text(encoding="utf-8")

    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "{{ 7 * 7 }}" in page
    assert "<strong>Done</strong>" in page
    assert "<td>2</td>" in page
    assert "<img" not in page
    assert 'href="javascript' not in page


def test_one_page_holds_all_work_by_branch(project):
    add_coupons(project)
    project.git("checkout", "-qb", "mail")
    Chat(project, "gemini").prompt("send the newsletter on Fridays")

    project.run("history", "--html", "all.html")

    page = project.read("all.html")
    order = ["<h3>mail</h3>", "newsletter on Fridays", "<h3>main</h3>", GOAL, "now rounds up"]
    assert [page.index(text) for text in order] == sorted(page.index(text) for text in order)


@pytest.mark.parametrize("chosen", [[], ["--show", "c0de"]])
def test_only_a_page_of_ours_is_overwritten(project, page_file, chosen):
    mine = "<!doctype html><p>Made by Context Harness? No, by me.</p>"
    project.write({"index.html": mine})

    project.run("history", *chosen, "--html", page_file)

    assert "left alone" in project.run("history", *chosen, "--html", "index.html", exit_code=1).stderr
    assert project.read("index.html") == mine


@pytest.mark.real
def test_in_a_browser_it_loads_nothing_and_reads_well_everywhere(page_file):
    with open_page(page_file) as (page, requests):
        assert requests == [page_file.as_uri()]
        assert page.title() == GOAL
        assert page.locator(".person p").last.inner_text() == MARKUP
        assert page.locator(".turn").first.bounding_box()["width"] > 1100
        folded = page.locator("main").inner_text()
        assert DIAGNOSIS in folded
        assert ROUNDED not in folded
        for summary in page.locator(".steps > summary").all():
            summary.click()
        assert page.locator(".added").last.inner_text() == f"+{ROUNDED}"
        assert "git reset --hard" in page.locator(".step.refusal").last.inner_text()
        assert "11 passed" not in page.locator(".step.failed").inner_text()
        page.locator(".step.failed summary").click()
        assert "11 passed" in page.locator(".step.failed").inner_text()

        light_contrast, light_page = page.evaluate(CONTRAST)
        page.emulate_media(color_scheme="dark")
        dark_contrast, dark_page = page.evaluate(CONTRAST)
        assert min(light_contrast, dark_contrast) >= 4.5
        assert dark_page < 0.2 < 0.8 < light_page

        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
