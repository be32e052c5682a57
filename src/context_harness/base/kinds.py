"""What sort of file a path is, judged by common conventions. Quick hooks load this, so it stays cheap to import."""

import re
from functools import cache
from itertools import pairwise

SOURCE, TEST, DOC, EXAMPLE, CONFIG, DATA, BUILT, LOCALE = range(8)  # also the order in which files are listed


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CODE = _set(
    """py pyi pyw pyx pxd js jsx mjs cjs ts mts cts tsx vue svelte astro go rs java kt kts scala groovy c h cc cpp cxx
    hh hpp hxx cu m mm cs fs vb rb rake erb php sh bash zsh ps1 bat cmd swift dart lua pl pm r jl ex exs erl hs ml clj
    zig nim sol sql css scss sass less html htm jinja jinja2 j2 njk hbs mustache ejs pug twig liquid haml slim eex
    heex tmpl gohtml templ jsp ftlh cshtml razor xaml qml proto graphql gql prisma tf f90 el vim ipynb"""
)
_PROSE = _set("md mdx mdc markdown rst txt adoc asciidoc org tex pod rdoc")
_PROSE_NAMES = _set("readme license licence changelog changes authors notice copying contributing")
_SETTINGS_IN_TEXT_FILES = ("requirements", "constraints", "cmakelists")
_PICTURES = _set("png jpg jpeg gif svg")
_CONFIG = _set("json jsonc json5 yaml yml toml ini cfg conf properties gradle cmake mk xml csproj mod in bazel bzl")
_TEST_FOLDERS = _set("test tests __tests__ __mocks__ __snapshots__ spec testdata fixtures __fixtures__ e2e cypress")
_DOC_FOLDERS = _set("doc docs documentation man changelog changelog.d .changeset")
_EXAMPLE_FOLDERS = _set("example examples sample samples demo demos benchmark benchmarks bench benches tutorials")
_BUILT_FOLDERS = _set(
    """dist vendor vendored _vendor third_party third-party thirdparty 3rdparty node_modules bower_components
    site-packages extern cextern generated __generated__ collected_static collectstatic static_root .next _site"""
)
# A nested `build` alone is often a package.
_BUILD_OUTPUTS = {
    ("build", "release"),
    ("build", "debug"),
    ("public", "build"),
    ("public", "packs"),
    ("wwwroot", "lib"),
}
_DECLARATIONS = (".d.ts", ".pyi")  # They only repeat the source, though people may keep them by hand.
_BUILT_ENDINGS = (*_DECLARATIONS, ".esm.js", ".umd.js", ".bundle.js")
#   app.ee4ee6acf9eb.css   main.3f2a9c1d.chunk.js   (but not the date in notes-20240131.js)
_HASH = r"[.-](?=\d*[a-f])(?=[a-f]*\d)[\da-f]{8,64}(?=(?:\.chunk)?\.\w+$)"
#   assets/index-B7xK2m_q.js   (Elsewhere, eight such characters may well be a name.)
_BUNDLED_ASSET = r"assets/[\w.]+-(?=\w*\d)(?=\w*[A-Z])\w{8}\.\w+$"
_ASSETS = _set("js mjs css svg")
#   sdk.gen.ts   user.g.dart   api.pb.go   api_pb2.py   Form.Designer.cs
_GENERATED_NAME = r"[._](?:gen|generated|g|freezed|pb|pb\.gw|pb2|pb2_grpc|Designer)\.\w+$"
_MIGRATION_FOLDERS = _set("migrations migration migrate versions")
_CATALOGUES = _set("po pot xlf xliff arb strings stringsdict xcstrings resx")
_LOCALE_FOLDERS = _set("locale locales lang langs language languages i18n l10n translations messages intl _locales")
_LOCALE_DATA = _set("json json5 yml yaml toml properties ini xml ftl")
_LOCALE_CODE = _set("php js ts")  # These hold translations only under the code of a language.
#   de.ts   pt_BR/auth.php   zh-Hans.js
_LANGUAGE_CODE = r"/[a-z]{2}(?:[-_][A-Za-z]{2,8})?[/.]"
#   res/values-de/strings.xml   messages_de.properties
_LOCALE_NAME = r"/values[\w+-]*/strings\.xml$|/messages\w*\.properties$"
#   test_cart.py   cart_test.go   cart.spec.ts   CartTest.java
_TEST_NAME = r"^(?:test_|conftest\.|tests?\.)|[._-](?:tests?|spec|unittest)\.|[a-z]Tests?\."
# The manifests of each language, by name or by extension: those that declare dependencies, and those that do not.
_MANIFESTS = {
    "python": ("pyproject.toml setup.py setup.cfg requirements.txt Pipfile", "manage.py pytest.ini tox.ini"),
    "javascript": ("package.json deno.json deno.jsonc", ""),
    "ruby": ("Gemfile .gemspec", ""),
    "php": ("composer.json", ""),
    "go": ("go.mod", ""),
    "rust": ("Cargo.toml", ""),
    "jvm": ("pom.xml build.gradle build.gradle.kts build.sbt project.clj", ""),
    "dotnet": (".csproj .fsproj", ".sln .slnx"),
    "swift": ("Package.swift", ".xcodeproj"),
    "dart": ("pubspec.yaml", ""),
    "elixir": ("mix.exs", ""),
    "": ("libs.versions.toml Directory.Packages.props", ""),  # These hold versions for the whole project.
}
_LANGUAGE_OF = {name: language for language, names in _MANIFESTS.items() for name in " ".join(names).split()}
DEPENDENCY_FILES = _set(" ".join(declaring for declaring, _ in _MANIFESTS.values()))


@cache
def kind_of(path: str) -> int:
    folder, _, name = path.rpartition("/")
    extension = extension_of(name)
    # Below src/main, folders are package names, as in src/main/java/com/example/demo.
    folders = folder.lower().partition("src/main/")[0].split("/")
    is_output = folders[0] == "build" or not _BUILD_OUTPUTS.isdisjoint(pairwise(folders))
    if is_output or not _BUILT_FOLDERS.isdisjoint(folders) or name.endswith(_BUILT_ENDINGS):
        return BUILT
    is_collected = "staticfiles" in folders and extension != "py"  # Django's own package has that name too.
    if is_collected or (extension in _ASSETS and re.search(f"{_HASH}|{_BUNDLED_ASSET}", path)):
        return BUILT
    if not _TEST_FOLDERS.isdisjoint(folders) or folders[0] == "testing":
        return TEST
    if extension in _CODE and re.search(_TEST_NAME, name):
        return TEST
    if extension in _CODE and re.search(_GENERATED_NAME, name):
        return BUILT
    if _is_locale(path, extension):
        return LOCALE
    if not _MIGRATION_FOLDERS.isdisjoint(folders) and re.search(r"\d{3}", path):
        return DATA  # A migration that has run is a record, and is seldom changed again.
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


def is_copy(path: str) -> bool:
    """Tell whether a file was built or vendored, so that a change belongs elsewhere."""
    return kind_of(path) == BUILT and not path.endswith(_DECLARATIONS)


def collected_copies(paths: list[str]) -> set[str]:
    """Return what a tool has collected for serving: folders, each with its "/", and single files.

    Such a folder holds the tool's manifest. Such a file lies beside its hashed copy, and has an original elsewhere.
    """
    folders = {path.rpartition("/")[0] + "/" for path in paths if path.endswith("/staticfiles.json")}
    hashed = [path for path in paths if extension_of(path) in _ASSETS and re.search(_HASH, path)]
    beside_a_copy = {re.sub(_HASH, "", path) for path in hashed}
    names = {path.rpartition("/")[2] for path in paths if path not in beside_a_copy}
    return folders | {path for path in beside_a_copy if path.rpartition("/")[2] in names}


def is_prose(path: str) -> bool:
    """Tell whether a file is text for people, wherever it lies: README and notes.txt, but not docs/conf.py."""
    name = path.rpartition("/")[2]
    return name.lower() in _PROSE_NAMES or (extension_of(name) in _PROSE and not _is_settings_in_text(name))


def needs_check(path: str) -> bool:
    """Tell whether a change to a file could make a test or a build fail. Prose, pictures and logs cannot."""
    extension = extension_of(path)
    return not (is_prose(path) or extension in _PICTURES or extension == "log")


def manifest_language(path: str) -> str:
    """Return the language of the part of a project that a manifest such as package.json marks, or ""."""
    return _LANGUAGE_OF.get(_manifest_name(path), "")


def declares_dependencies(path: str) -> bool:
    return _manifest_name(path) in DEPENDENCY_FILES


def extension_of(path: str) -> str:
    """Return the last extension in lower case, or "" for Makefile and .env."""
    name = path.rpartition("/")[2]
    return name.rpartition(".")[2].lower() if "." in name[1:] else ""


def _manifest_name(path: str) -> str:
    """Return what the table of manifests would call a file."""
    name = path.rpartition("/")[2]
    if "requirements" in name and name.endswith((".txt", ".in")):
        return "requirements.txt"
    return name if name in _LANGUAGE_OF else f".{extension_of(name)}"


def _is_locale(path: str, extension: str) -> bool:
    if extension in _CATALOGUES or (extension in ("xml", "properties") and re.search(_LOCALE_NAME, f"/{path}")):
        return True
    folders = path.lower().split("/")[:-1]
    if _LOCALE_FOLDERS.isdisjoint(folders):
        return False
    if extension in _LOCALE_CODE and "languages" not in folders:  # languages/go.js is about another sort of language.
        return bool(re.search(_LANGUAGE_CODE, path))
    return extension in _LOCALE_DATA


def _is_settings_in_text(name: str) -> bool:
    return extension_of(name) == "txt" and name.lower().startswith(_SETTINGS_IN_TEXT_FILES)
