import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from context_harness.base.workspace import Workspace
from context_harness.index.outline import structure
from context_harness.index.storage import index_health
from context_harness.index.words import terms

INDEX = ".git/context-harness/cache/index.sqlite"
SAMPLES = {
    "a.py": ("class Cart:\n    @cached\n    def total(self):\n        return 1\n", [("Cart", 1, 4), ("total", 2, 4)]),
    "test_a.py": (
        "class Cart:\n    @cached\n    def total(\n        self,\n    ):\n        return 1\n\n\nx = 1\n",
        [("Cart", 1, 6), ("total", 2, 6)],
    ),
    "a.js": ("// Sum.\nexport const total = () => {\n  return 1;\n};\n", [("total", 1, 4)]),
    "b.js": ("Cart.prototype.total = function () {\n  return 1;\n};\n", [("total", 1, 3)]),
    "a.ts": (
        "interface Item {}\nclass Cart {\n  total(): number { return 1 }\n}\n",
        [("Item", 1, 1), ("Cart", 2, 4), ("total", 3, 3)],
    ),
    "a.tsx": ("export function Cart() {\n  return <p>{1}</p>;\n}\n", [("Cart", 1, 3)]),
    "a.go": (
        "package a\n\ntype Cart struct{}\n\nfunc (c *Cart) Total() int {\n\treturn 1\n}\n",
        [("Cart", 3, 3), ("Total", 5, 7)],
    ),
    "a.rs": ("impl<T> Cart<T> {\n    #[inline]\n    fn total(&self) {}\n}\n", [("Cart", 1, 4), ("total", 2, 3)]),
    "A.java": ("class Cart {\n  int total() {\n    return 1;\n  }\n}\n", [("Cart", 1, 5), ("total", 2, 4)]),
    "a.c": ("static char *\ntotal(int a)\n{\n  return 0;\n}\n", [("total", 1, 5)]),
    "a.cpp": ("namespace shop {\nconst int &Cart::total() {\n  return n;\n}\n}\n", [("total", 2, 4)]),
    "a.cs": ("namespace Shop;\nclass Cart {\n  int Total() { return 1; }\n}\n", [("Cart", 2, 4), ("Total", 3, 3)]),
    "a.rb": ("class Cart\n  def empty?\n    true\n  end\nend\n", [("Cart", 1, 5), ("empty?", 2, 4)]),
    "a.php": ("<?php\nclass Cart {\n  function total() {}\n}\n", [("Cart", 2, 4), ("total", 3, 3)]),
    "a.sh": ("total() {\n  echo 1\n}\n", [("total", 1, 3)]),
    "a.kt": ("object Cart {\n  fun total(): Int {\n    return 1\n  }\n}\n", [("Cart", 1, 5), ("total", 2, 4)]),
    "a.swift": (
        "struct Cart {\n  init() {}\n  func total() {\n  }\n}\n",
        [("Cart", 1, 5), ("init", 2, 2), ("total", 3, 4)],
    ),
    "a.dart": (
        "class Cart {\n  List<A> total(\n    A a,\n  ) {\n    return f(a);\n  }\n\n  int get size => 1;\n}\n",
        [("Cart", 1, 9), ("total", 2, 6), ("size", 8, 8)],
    ),
    "a.vue": (
        '<template>\n</template>\n<script setup lang="ts">\nfunction total() {\n}\n</script>\n',
        [("total", 4, 5)],
    ),
    "a.svelte": ("<script>\n  const total = () => 1;\n</script>\n<p>function no() {}</p>\n", [("total", 2, 2)]),
    "a.sql": ('create table if not exists "shop".cart (\n  id int\n);\nSELECT 1;\n', [("cart", 1, 3)]),
    "a.html": ("<h1></h1>\n{% block cart %}\n  <p></p>\n{% endblock %}\n", [("cart", 2, 4)]),
    "a.txt": ("def total():\n", []),
}


@pytest.mark.parametrize("path", SAMPLES)
def test_definitions_are_found_in_each_language(path):
    text, expected = SAMPLES[path]

    assert [(found.name, found.start, found.end) for found in structure(path, text).definitions] == expected


def test_names_are_split_and_stemmed_alike():
    assert terms("parseHTTPHeaders") == terms("parse_http_headers") == ["pars", "http", "head", "parsehttpheaders"]
    assert terms("parsing the header") == ["pars", "head"]


def test_edits_reverts_and_deletions_are_followed(shop):
    def first():
        return shop.orchestrate("rotate the turbine")["snippets"][:1]

    assert first() == []
    shop.write({"src/mailer.py": "def rotate_turbine():\n    pass\n"})
    assert first() == [{"path": "src/mailer.py", "start": 1, "end": 2}]
    shop.git("restore", "src/mailer.py")
    assert first() == []
    shop.commit({"src/wind.py": "turbine = 1\n"})
    assert first() == [{"path": "src/wind.py", "start": 1, "end": 1}]
    (shop.root / "src/wind.py").unlink()
    assert first() == []


def test_only_the_changed_file_is_indexed_again(shop):
    def rows():
        connection = sqlite3.connect(shop.root / INDEX)
        found = set(connection.execute("SELECT path, id, stamp FROM files"))
        connection.close()
        return found

    shop.orchestrate("cart")
    before = rows()
    shop.commit({"src/cart.py": "cart = 1\n"})
    shop.orchestrate("cart")

    assert [row[0] for row in rows() - before] == ["src/cart.py"]


@pytest.mark.parametrize(
    "damage", [lambda d: b"junk", lambda d: d[: len(d) // 2], lambda d: d[:50_000].ljust(len(d), b"U")]
)
def test_a_damaged_index_rebuilds_itself(shop, damage):
    before = shop.orchestrate("apply the discount")["bundle"]
    shop.write({INDEX: damage((shop.root / INDEX).read_bytes())})

    assert shop.orchestrate("apply the discount")["bundle"] == before


def test_no_secret_reaches_the_index(shop):
    secret = "q7" * 18
    shop.commit({"src/api.py": f'TOKEN = "ghp{"_"}{secret}"\n'}, f"Use ghp{'_'}{secret}")

    shop.orchestrate("token")

    assert not [f for f in (shop.root / INDEX).parent.iterdir() if f.is_file() and secret.encode() in f.read_bytes()]


def test_twenty_runs_at_once_lose_nothing(shop):
    with ThreadPoolExecutor(20) as pool:
        results = list(pool.map(lambda n: shop.orchestrate(f"discount {n}"), range(100, 120)))

    assert {result["files"][0] for result in results} == {"src/cart.py"}
    assert sorted(e["text"] for e in shop.journal() if e["kind"] == "task") == sorted(
        f"discount {n}" for n in range(100, 120)
    )


def test_a_hook_answers_from_part_of_a_large_tree_and_finishes_in_the_background(shop):
    shop.commit({f"pkg/part_{n}.txt": f"filler line number {n} of nothing\n" * 600 for n in range(120)})
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "/harness apply the coupon discount"}

    answer = shop.hook("claude-code", prompt).stdout

    assert "Partial" in answer
    assert "return total - total * rate" in answer
    deadline = time.monotonic() + 120
    while index_health(Workspace(str(shop.root))).state != "ready" and time.monotonic() < deadline:
        time.sleep(0.2)
    assert index_health(Workspace(str(shop.root))).files == 124


def test_what_harnessignore_comes_to_name_leaves_no_trace_in_the_index(shop):
    shop.commit({"private/payroll.py": "zanzibar = 1\n"}, "Raise quixotic wages")
    shop.orchestrate("cart")
    shop.write({".harnessignore": "private/\n"})
    shop.orchestrate("cart")

    stored = b"".join(file.read_bytes() for file in (shop.root / INDEX).parent.glob("index.sqlite*"))
    assert b"cart" in stored
    assert not [word for word in (b"zanzibar", b"payroll", b"quixotic") if word in stored]
