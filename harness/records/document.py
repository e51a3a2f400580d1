"""A record that is also the dict of its JSON."""

import copy
from functools import cache
from typing import Any, ClassVar, NoReturn, Self, dataclass_transform, get_origin, get_type_hints

import yaml
from pydantic import GetCoreSchemaHandler, TypeAdapter
from pydantic_core import core_schema

from harness.records.base import Json


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class Document(dict[str, Any]):
    """Its fields are typed, read-only attributes. A field with a default may be absent, and unknown keys are kept.

    Release 1 returned plain dicts, so whatever works on one works on this, assigning to a key included.
    """

    _defaults: ClassVar[Json] = {}

    def __init_subclass__(cls) -> None:
        own = [name for name in cls.__annotations__ if not name.startswith("_")]
        cls._defaults = cls._defaults | {name: vars(cls)[name] for name in own if name in vars(cls)}
        for name in own:
            setattr(cls, name, property(lambda self, name=name: self._field(name)))  # type: ignore[misc]

    def _field(self, name: str) -> Any:
        return self[name] if name in self or name not in self._defaults else copy.copy(self._defaults[name])

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"The attributes of a {type(self).__name__} are read-only. Use replace({name}=...).")

    @classmethod
    def of(cls, values: Any) -> Self:
        """Checks the values against the fields, and raises pydantic's ValidationError."""
        return _adapter(cls).validate_python(values)  # type: ignore[no-any-return]

    def replace(self, **changes: Any) -> Self:
        return self.of(self | changes)

    @classmethod
    def json_schema(cls) -> Json:
        return _adapter(cls).json_schema()

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        fields = {
            name: core_schema.typed_dict_field(handler.generate_schema(hint), required=name not in cls._defaults)
            for name, hint in get_type_hints(cls).items()
            if get_origin(hint) is not ClassVar
        }

        def build(given: Json, validate: Any) -> Document:
            """Makes a document that keeps the given order and numbers, so that it is stored as it was read."""
            checked = validate(given)
            return cls(
                {name: checked[name] if isinstance(value, dict | list) else value for name, value in given.items()}
            )

        plain = core_schema.typed_dict_schema(fields, extra_behavior="allow", strict=True)
        return core_schema.no_info_wrap_validator_function(build, plain, ref=cls.__name__)


@cache
def _adapter(kind: type[Document]) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


for _dumper in (yaml.SafeDumper, yaml.Dumper):
    _dumper.add_multi_representer(Document, yaml.SafeDumper.represent_dict)
