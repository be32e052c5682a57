"""The texts in templates/: model prompts, and the files that `init` writes."""

import os

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_CHECKOUT = os.path.dirname(os.path.dirname(_PACKAGE))


def template_path(name: str) -> str:
    """Return where a file or folder of templates/ is: in the package, or for an editable install in the checkout."""
    packaged = os.path.join(_PACKAGE, "templates", name)
    return packaged if os.path.exists(packaged) else os.path.join(_CHECKOUT, "templates", name)


def read_template(name: str) -> str:
    with open(template_path(name), encoding="utf-8") as file:
        return file.read()


def render_template(name: str, /, **values: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(read_template),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name).render(values)
