import pytest

from context_harness.index.outline import structure
from context_harness.index.words import SHORT_FORMS, terms
from context_harness.rank.intent import without_boilerplate, without_frames

FILLER = "".join(f"Step {n}: ask the person who will install the shop to read this.\n" for n in range(12))


@pytest.mark.parametrize(
    ("path", "heading"), [("README.md", "## {}\n"), ("docs/readme.rst", "{}\n----------\n")], ids=["md", "rst"]
)
def test_a_section_of_prose_is_found_by_its_heading(shop, path, heading):
    parts = {"Overview": FILLER, "Install": "Run make, then copy the binary.\n" * 8, "Licence": FILLER}
    shop.commit({path: "\n".join(heading.format(title) + text for title, text in parts.items())})

    bundle = shop.orchestrate("rewrite the install section of the readme", "--budget", 1200)["bundle"]

    assert heading.format("Install") + "Run make" in bundle


def test_sections_nest_and_a_comment_in_a_fence_is_no_heading():
    text = "# Shop\n### Deep\n````sh\n```\n# not a heading\n````\n## Use\n#hashtag\n# Other"

    found = [
        (section.name, section.start, section.end, section.depth)
        for section in structure("README.MD", text).definitions
    ]

    assert found == [("Shop", 1, 8, 0), ("Deep", 2, 6, 1), ("Use", 7, 8, 1), ("Other", 9, 9, 0)]
    assert structure("script.py", text).definitions == []


@pytest.mark.parametrize(
    ("ending", "preamble", "function"),
    [
        ("py", "from shop.zeta import (\n    fit,\n)\n", "def {}(total):\n    return total\n"),
        ("js", "import {\n  fit,\n} from './zeta.js';\n", "function {}(total) {{\n  return total;\n}}\n"),
        ("c", '#include "zeta.h"\n', "int {}(int total) {{\n  return total;\n}}\n"),
    ],
)
def test_of_two_equal_files_the_one_that_the_best_file_imports_wins(project, ending, preamble, function):
    twins = {f"src/{name}.{ending}": function.format("round_total") for name in ("alfa", "zeta")}
    project.commit(twins | {f"src/invoice.{ending}": f"{preamble}\n{function.format('invoice_total')}"})

    files = project.orchestrate("the invoice total is a cent short")["files"]

    assert files == [f"src/{name}.{ending}" for name in ("invoice", "zeta", "alfa")]


@pytest.mark.parametrize(("languages", "searched"), [(2, True), (60, False)])
def test_a_few_translations_are_searched_and_of_many_only_one_that_is_called_for(shop, languages, searched):
    catalogue = 'msgid "voucher balance is exhausted"\nmsgstr "saldo agotado"\n'
    shop.commit({f"locale/l{n}/shop.po": catalogue for n in range(languages)})
    shop.commit({"src/pay.py": "def pay():\n    raise Refused(_('voucher balance is exhausted'))\n"})

    assert "raise Refused" in shop.orchestrate("saldo agotado")["bundle"]
    assert ("translations, 60 files" in shop.orchestrate("voucher balance", "--explain")["explanation"]) != searched
    assert "saldo agotado" in shop.orchestrate("reword locale/l1/shop.po")["bundle"]


@pytest.mark.parametrize(
    ("spelt_out", "short"), [("authentication", "auth"), ("cfg", "configuration"), ("comparison", "compare")]
)
def test_a_word_finds_its_short_or_long_form(shop, spelt_out, short):
    shop.commit({"src/zeta.py": f"def load_{short}(user):\n    return user.{short}\n"})

    assert shop.orchestrate(f"{spelt_out} is slow")["files"][0] == "src/zeta.py"


def test_no_word_is_in_two_groups_of_synonyms():
    groups = [set(terms(group)) for group in SHORT_FORMS.split(",")]

    assert all(len(group) == 1 for group in groups)
    assert len(set().union(*groups)) == len(groups)


@pytest.mark.parametrize(
    "frame",
    [
        '  File "/srv/shop/lib/wrap.py", line 9, in call\n    raise Lost("gateway call went astray")\n',
        '  File "/srv/shop/lib/wrap.py", line 9, in call\r\n    raise Lost("gateway call went astray")\r\n',
        "    at call (/srv/shop/lib/wrap.js:9:14)\n",
        'lib/wrap.py:9: in call\n    raise Lost("gateway call went astray")\n',
    ],
)
def test_code_that_a_trace_passes_through_is_no_quoted_message(frame):
    assert without_frames(f"It crashes\n{frame}ValueError: no such cart").split() == (
        ["It", "crashes", "ValueError:", "no", "such", "cart"]
    )


@pytest.mark.parametrize(("where", "place"), [("addon/build/Release", 1), ("addon/build/steps", 0)])
def test_a_nested_build_folder_is_output_only_with_a_configuration_below_it(project, where, place):
    project.commit({f"{where}/tint.js": "function tint() {}\n", "src/paint.js": "function paint() { tint(); }\n"})

    assert project.orchestrate("tint is too dark")["files"][place] == f"{where}/tint.js"


def test_the_furniture_of_a_report_is_not_searched_for():
    report = (
        "Feature request: round the total\n![image](https://example.com/a.png)\n"
        '<img width="80" src="https://example.com/b.png">\nAs in #343, it is 9.99\n- OS: Linux\n**Browser:** Firefox'
    )

    assert terms(without_boilerplate(report)) == terms("round the total 99")


def test_a_long_function_that_the_task_is_about_is_quoted_whole(shop):
    body = "".join(f"    total += fee_{n}(lines)\n" for n in range(70))
    others = "".join(f"def pay_{n}(order):\n" + "    order.settle()\n" * 8 + "\n\n" for n in range(12))
    shop.commit({"src/fees.py": f"{others}def settle_order(lines):\n{body}"})

    assert body in shop.orchestrate("simplify settle_order", "--budget", 3000)["bundle"]


def test_a_script_in_a_hidden_folder_ranks_as_source(project):
    project.commit({".github/scripts/check_quota.sh": "quota=5\n", "src/report.py": "def report(quota):\n    pass\n"})

    assert project.orchestrate("the quota check is too strict")["files"][0] == ".github/scripts/check_quota.sh"
