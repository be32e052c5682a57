"""What hooks need of `typing`, without importing it, which would make a hook a sixth slower.

A type checker sees the real names. Modules that no quick hook loads use `typing` itself.
"""

__all__ = ["TYPE_CHECKING", "Any", "Literal", "NamedTuple", "NoReturn", "Protocol", "Self", "get_args"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, NamedTuple, NoReturn, Protocol, Self, get_args
else:
    from collections import namedtuple
    from types import GenericAlias

    Any = NoReturn = Protocol = Self = object

    class Literal:
        __class_getitem__ = classmethod(GenericAlias)

    def get_args(hint):
        return hint.__args__

    class _NamedTupleMaker(type):
        def __new__(cls, name, bases, body):
            """Return a named tuple with the annotated fields of a class body, and its methods."""
            written = type(name, (), body)
            fields = written.__annotations__
            defaults = [body[field] for field in fields if field in body]
            made = namedtuple(name, fields, defaults=defaults, module=written.__module__)
            for key in body.keys() & vars(written).keys() - fields.keys():
                setattr(made, key, vars(written)[key])
            return made

    NamedTuple = type.__new__(_NamedTupleMaker, "NamedTuple", (), {})
