import re

import pytest

STYLE = ".navbar .dropdown {\n  color: #333; /* dark mode */\n}\n"
STYLE_TASK = "the navbar dropdown is unreadable in dark mode"


def mapped(bundle):
    return re.findall(r"(?m)^(\S+) \([\d,]+ lines?\)", bundle)


def test_a_file_is_listed_with_its_length_and_the_definitions_that_match(shop):
    bundle = shop.orchestrate("the coupon rate is wrong")["bundle"]

    assert "A search, not the answer" in bundle
    assert "\nsrc/cart.py (11 lines): apply_discount 4-7\n" in bundle


def test_many_equal_files_are_listed_once_each_and_not_quoted(shop):
    shop.commit({f"src/page{n}.py": "def show_banner(banner):\n    return banner\n" for n in range(70)})

    result = shop.orchestrate("make the banner blue")

    paths = mapped(result["bundle"])
    assert 25 <= len(paths) == len(set(paths)) <= 52
    assert len(result["snippets"]) <= 10
    assert len(result["bundle"]) < 5000


def test_a_function_is_quoted_whole_without_its_long_docstring_or_the_imports(shop):
    docstring = '    """\n' + "    Some history.\n" * 40 + '    """\n'
    body = "".join(f"    parcel.weigh({n})\n" for n in range(30))
    shop.commit({"src/post.py": f"import parcel_weights\n\n\ndef ship(parcel):\n{docstring}{body}"})

    bundle = shop.orchestrate("a parcel is weighed twice")["bundle"]

    assert f"def ship(parcel):\n⋮ 47\n{body}" in bundle
    assert "import parcel_weights" not in bundle


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("apply_rebate ignores the coupon", "apply_rebate"),
        ("rename applyRebate to rebate", "applyRebate"),
        ("the coupon is wrong in src/rebates.py", "src/rebates.py"),
        ("take the coupon discount off the total in Stripe", "Stripe"),
    ],
)
def test_a_name_that_the_project_lacks_is_said_to_be_absent(shop, task, name):
    assert f"Not found in any file that was searched: `{name}`" in shop.orchestrate(task)["bundle"]


@pytest.mark.parametrize("name", ["applyDiscount", "`discount`", "send_news", "cart.py", "SRC/Cart.py", "item.price"])
def test_a_name_that_it_has_in_any_form_is_not(shop, name):
    shop.commit({"src/news.py": "def try_send_news():\n    pass\n"})

    assert "Not found" not in shop.orchestrate(f"the coupon total is wrong in {name}")["bundle"]


@pytest.mark.parametrize("task", ["购物车结账时税额不对", "der Gutschein wird doppelt abgezogen"])
def test_words_that_match_nothing_get_the_project_and_a_way_to_retry(shop, task):
    result = shop.orchestrate(task)

    assert 'Run `harness-cli orchestrate "WORDS"` again' in result["bundle"]
    assert "src/  cart.py, mailer.py\n" in result["bundle"]
    assert result["snippets"] == []


@pytest.mark.parametrize(
    "copies",
    [
        ["web/site.ee4ee6acf9eb.css"],
        ["public/assets/site-B7xK2m_q.css"],
        ["staticfiles/site.css"],
        ["www/site.css", "www/site.ee4ee6acf9eb.css"],
        ["www/admin/base.css", "www/staticfiles.json"],
        ["vendor/ui/site.css", "bower_components/ui/site.css"],
    ],
)
def test_hashed_collected_and_vendored_copies_stay_out_unless_named(shop, copies):
    shop.commit(dict.fromkeys(["web/site.css", *copies], STYLE))

    bundle = shop.orchestrate(STYLE_TASK)["bundle"]

    assert "### web/site.css:1-3" in bundle
    assert [path for path in copies if path in bundle] == []
    assert f"### {copies[0]}:" in shop.orchestrate(f"{STYLE_TASK} in {copies[0]}")["bundle"]


@pytest.mark.parametrize("path", ["web/nav-dropdown.css", "web/dark-20240131.css", "web/nav.Base64Ui.css"])
def test_a_name_that_only_looks_like_a_hash_is_source(shop, path):
    shop.commit({path: STYLE})

    assert f"### {path}:" in shop.orchestrate(STYLE_TASK)["bundle"]


def test_lines_that_help_nobody_are_left_out(shop):
    shop.commit({"favicon.ico": "x", "src/mailer.py": "def send(readers):\n    pass\n"}, "Stop the mail")

    result = shop.orchestrate("the coupon discount is too low")

    assert result["agent"] == "debugger"
    assert not re.search("favicon|Stop the mail|Recommended role", result["bundle"])


def test_the_role_is_shown_where_a_failure_supports_it(shop):
    trace = 'Traceback (most recent call last):\n  File "src/cart.py", line 6, in apply_discount\nKeyError: 1\n'
    shop.write({"run.log": trace})

    assert "Recommended role: **debugger**" in shop.orchestrate("fix it", "--log", "run.log")["bundle"]
