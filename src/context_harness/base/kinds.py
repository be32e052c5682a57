"""What sort of file a path is, judged by common conventions. Quick hooks load this, so it stays cheap to import."""

import re
from itertools import pairwise

SOURCE, TEST, DOC, EXAMPLE, CONFIG, DATA, BUILT = range(7)


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CODE = _set(
    """py pyi pyw pyx pxd js jsx mjs cjs ts mts cts tsx vue svelte astro go rs java kt kts scala groovy c h cc cpp cxx
    hh hpp hxx cu m mm cs fs vb rb rake erb php sh bash zsh ps1 bat cmd swift dart lua pl pm r jl ex exs erl hs ml clj
    zig nim sol sql css scss sass less html htm jinja j2 hbs ejs twig cshtml razor proto graphql tf f90 el vim"""
)
_PROSE = _set("md mdx mdc markdown rst txt adoc asciidoc org tex pod rdoc")
_PROSE_NAMES = _set("readme license licence changelog changes authors notice copying contributing")
_SETTINGS_IN_TEXT_FILES = ("requirements", "constraints", "cmakelists")
_PICTURES = _set("png jpg jpeg gif svg")
_CONFIG = _set("json jsonc json5 yaml yml toml ini cfg conf properties gradle cmake mk xml csproj mod in bazel bzl")
_TEST_FOLDERS = _set("test tests __tests__ __mocks__ __snapshots__ spec testdata fixtures __fixtures__ e2e cypress")
_DOC_FOLDERS = _set("doc docs documentation man changelog changelog.d .changeset")
_EXAMPLE_FOLDERS = _set("example examples sample samples demo demos benchmark benchmarks bench benches tutorials")
_BUILT_FOLDERS = _set("dist vendor vendored _vendor third_party thirdparty 3rdparty node_modules extern cextern")
_BUILD_OUTPUTS = {("build", "release"), ("build", "debug")}  # A nested `build` alone is often a package.
_BUILT_ENDINGS = (".d.ts", ".pyi", ".esm.js", ".umd.js", ".bundle.js")  # Declarations only repeat the source.
#   test_cart.py   cart_test.go   cart.spec.ts   CartTest.java
_TEST_NAME = r"^(?:test_|conftest\.|tests?\.)|[._-](?:tests?|spec|unittest)\.|[a-z]Tests?\."


def kind_of(path: str) -> int:
    folder, _, name = path.rpartition("/")
    extension = extension_of(name)
    # Below src/main, folders are package names, as in src/main/java/com/example/demo.
    folders = folder.lower().partition("src/main/")[0].split("/")
    is_output = folders[0] == "build" or not _BUILD_OUTPUTS.isdisjoint(pairwise(folders))
    if is_output or not _BUILT_FOLDERS.isdisjoint(folders) or name.endswith(_BUILT_ENDINGS):
        return BUILT
    if not _TEST_FOLDERS.isdisjoint(folders) or folders[0] == "testing":
        return TEST
    if extension in _CODE and re.search(_TEST_NAME, name):
        return TEST
    if _is_settings_in_text(name):
        return CONFIG
    if extension in _PROSE or not _DOC_FOLDERS.isdisjoint(folders):
        return DOC
    if not _EXAMPLE_FOLDERS.isdisjoint(folders):
        return EXAMPLE
    if extension in _CODE:
        sets_up_a_tool = path[0] == "." and "scripts" not in folders  # .storybook/main.js, but not .github/scripts/
        return CONFIG if sets_up_a_tool or ".config." in name or name[0] == "." else SOURCE
    return CONFIG if extension in _CONFIG or not extension else DATA


def is_test(path: str) -> bool:
    return kind_of(path) == TEST


def is_prose(path: str) -> bool:
    """Tell whether a file is text for people, wherever it lies: README and notes.txt, but not docs/conf.py."""
    name = path.rpartition("/")[2]
    return name.lower() in _PROSE_NAMES or (extension_of(name) in _PROSE and not _is_settings_in_text(name))


def needs_check(path: str) -> bool:
    """Tell whether a change to a file could make a test or a build fail. Prose, pictures and logs cannot."""
    extension = extension_of(path)
    return not (is_prose(path) or extension in _PICTURES or extension == "log")


def extension_of(path: str) -> str:
    """Return the last extension in lower case, or "" for Makefile and .env."""
    name = path.rpartition("/")[2]
    return name.rpartition(".")[2].lower() if "." in name[1:] else ""


def _is_settings_in_text(name: str) -> bool:
    return extension_of(name) == "txt" and name.lower().startswith(_SETTINGS_IN_TEXT_FILES)
