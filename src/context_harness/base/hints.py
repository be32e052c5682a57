"""What hooks need of `typing`, without importing it, which would make a hook a sixth slower.

A type checker sees the real names. Modules that no quick hook loads use `typing` itself.
"""

__all__ = ["TYPE_CHECKING", "Any", "Literal", "NamedTuple", "NoReturn", "Protocol", "Self", "get_args"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal, NamedTuple, NoReturn, Protocol, Self, get_args
else:
    from operator import itemgetter
    from types import GenericAlias

    Any = NoReturn = Protocol = Self = object

    class Literal:
        __class_getitem__ = classmethod(GenericAlias)

    def get_args(hint):
        return hint.__args__

    class NamedTuple(tuple):
        """The standard one compiles a constructor for each class, and a hook defines more classes than it uses."""

        def __init_subclass__(cls):
            cls._fields = cls.__match_args__ = tuple(cls.__annotations__)
            cls._field_defaults = {name: vars(cls)[name] for name in cls._fields if name in vars(cls)}
            for position, name in enumerate(cls._fields):
                setattr(cls, name, property(itemgetter(position)))

        def __new__(cls, /, *values, **named):
            if rest := cls._fields[len(values) :]:
                defaults = cls._field_defaults
                values += tuple([named.pop(name) if name in named else defaults[name] for name in rest])
            if named or len(values) > len(cls._fields):
                raise TypeError(f"{cls.__name__} takes only {', '.join(cls._fields)}, each once")
            return tuple.__new__(cls, values)

        @classmethod
        def _make(cls, values):
            return cls(*values)

        def _replace(self, /, **changes):
            values = [changes.pop(name, value) for name, value in zip(self._fields, self, strict=True)]
            return type(self)(*values, **changes)

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def __getnewargs__(self):
            return tuple(self)

        def __repr__(self):
            return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._asdict().items())})"
