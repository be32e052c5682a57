"""From text to search terms. Files and tasks are split and stemmed by the same code, so their terms match."""

import re
from functools import lru_cache

LINE_BREAK = "|"
_WORD_BYTES = b"_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz\n" + bytes(range(128, 256))
_SEPARATORS_TO_SPACES = bytes(byte if byte in _WORD_BYTES else 32 for byte in range(256))
_PARTS = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+")
_RUNS = r"([A-Za-z0-9_]+)|([\u3041-\u9fff]+)|([\u00c0-\u1fff\uac00-\ud7a3]+)"
_WITHOUT_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_LONGEST_WORD = 60  # Longer ones are encoded data.
_FILLER_TEXT = """a an and are as at be been but by can could did do does for from had has have he how i if in into is
    it its me my of on or our should so than that the their them then there these they this those to us was we were
    what when where which while who why will with would you your self def
    al como con cuando del el en es esta este esto la las lo los mi para pero por porque que se su un una y"""
_FILLER = frozenset(_FILLER_TEXT.split())
# What replaces each ending. The first that fits is used.
_ENDINGS = {
    "ization": "",
    "isation": "",
    "ification": "ify",
    "ation": "at",
    "ction": "ct",
    "ssion": "ss",
    "rtion": "rt",
    "etion": "et",
    "ution": "ut",
    "ntion": "nt",
    "izing": "",
    "ized": "",
    "izer": "",
    "ize": "",
    "ment": "",
    "ied": "y",
    "ing": "",
    "ed": "",
    "ator": "at",
    "er": "",
    "ly": "",
}
_ANY_ENDING = tuple(_ENDINGS)
# Words that a task spells out and code shortens, and forms that no ending tells. Each group is searched as one word.
# None may share its stem with another meaning, as pointer does with point.
SHORT_FORMS = """
addr address, alloc allocate, app application, arg argument, async asynchronous, attr attribute, auth authenticate,
avg average, bg background, bool boolean, btn button, buf buffer, calc calculate, cb callback, char character,
cmd command, cmp compare comparison, col column, config conf cfg configure configuration, conn connect,
const constant, coord coordinate, ctx context, db database, decl declare declaration, del delete, desc description,
dest dst destination, dict dictionary, dim dimension, dir directory, dup duplicate, elem element, env environment,
eq equal equality, err error, eval evaluate, exc exception, exec execute, expr expression, ext extension, fmt format,
func fn function, img image, impl implement implementation, index idx indices, info information,
init initialize initialise initialization, int integer, iter iterate, lang language, len length, lib library,
max maximum, mem memory, min minimum, msg message, mul multiply multiplication, neg negative, num number, obj object,
op operation, opt option, param parameter, pkg package, pos position, prev previous, prop property, recv receive,
ref reference, regex regexp, repo repository, repr representation, req request, resp response, seq sequence,
src source, str string, sync synchronous, temp tmp temporary, util utility, val value, var variable, vec vector,

add addition, axis axes, child children, color colour, convert conversion, define definition, divide division,
hide hidden, matrix matrices, recursive recursion, remove removal, resolve resolution, vertex vertices, write written
"""


def _root(word: str) -> str:
    """Return one form for parse, parses, parsed, parser and parsing."""
    if len(word) < 4:
        return word
    if word.endswith("ies") and len(word) > 4:
        word = word[:-3] + "y"
    elif word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    word = _without_ending(word)
    return word[:-1] if word[-1] == "e" and len(word) > 3 else word


def _without_ending(word: str) -> str:
    if not word.endswith(_ANY_ENDING):
        return word
    ending = next(filter(word.endswith, _ENDINGS))
    root = word.removesuffix(ending) + _ENDINGS[ending]
    shortest = 3 if ending in ("ing", "ed") else 4
    if len(root) < shortest or root in ("str", "spe", "emb"):  # string, speed, embed
        return word
    is_doubled = len(root) > 3 and root[-1] == root[-2] and root[-1] not in "lsfz"  # stopped, but not filled
    return root[:-1] if is_doubled else root


_SYNONYMS = {_root(word): _root(first) for first, *others in map(str.split, SHORT_FORMS.split(",")) for word in others}


@lru_cache(100_000)
def stem(word: str) -> str:
    root = _root(word)
    return _SYNONYMS.get(root, root)


def key(name: str) -> str:
    """Return one form for a whole name, whether written getUser, get_user or get-user."""
    return name.replace("_", "").replace("-", "").lower()


def word_terms(word: str) -> list[str]:
    """Return a word's stemmed parts and then, if it has several, the whole."""
    if not word.isascii():
        return _foreign_terms(word)
    if len(word) > _LONGEST_WORD:
        return []
    parts = [word] if word.isalpha() and word.islower() else [part.lower() for part in _PARTS.findall(word)]
    found = [stem(part) for part in parts if len(part) > 1 and part not in _FILLER]
    return [*found, key(word)] if len(parts) > 1 else found


def _foreign_terms(word: str) -> list[str]:
    """Drop accents, and index scripts without spaces as overlapping pairs."""
    from unicodedata import normalize

    word = normalize("NFC", normalize("NFKD", word).translate(_WITHOUT_ACCENTS))
    if word.isascii() and word.isidentifier():
        return word_terms(word)
    found = []
    for latin, spaceless, other in re.findall(_RUNS, word):
        if latin:
            found += word_terms(latin)
        elif spaceless:
            found += [spaceless[at : at + 2] for at in range(max(len(spaceless) - 1, 1))]
        else:
            found.append(other.lower()[:_LONGEST_WORD])
    return found


class _Expansions(dict[bytes, str]):
    """Code repeats its words, so each is split once."""

    def __missing__(self, word: bytes) -> str:
        if len(self) > 300_000:
            self.clear()
        found = LINE_BREAK if word == b"|" else " ".join(word_terms(word.decode("utf-8", "replace")))
        self[word] = found
        return found


_expansions = _Expansions()


def term_lines(text: str) -> str:
    """Return the text's terms, separated by spaces, with LINE_BREAK where its lines end."""
    words = text.encode("utf-8", "replace").translate(_SEPARATORS_TO_SPACES).replace(b"\n", b" | ").split()
    return " ".join(filter(None, map(_expansions.__getitem__, words)))


def terms(text: str) -> list[str]:
    return term_lines(text.replace("\n", " ")).split()


def with_letters(text: str) -> str:
    """Return a translation with the letters that its file writes as escapes, such as \\u00f1."""
    return re.sub(r"\\u(?!00[0-7]|[dD][89a-fA-F])([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
