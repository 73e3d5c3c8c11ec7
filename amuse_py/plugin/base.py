"""What every plugin is: a named, frozen pydantic model whose fields are its parameters."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol, Self, TypeVar, cast

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from amuse_py.plugin.errors import AmuseError, InvalidInputError, suggest
from amuse_py.plugin.paths import existing

T = TypeVar("T")
P = TypeVar("P", bound="Plugin")


class PluginLookup(Protocol):
    """What validation needs of the registry."""

    def find(self, base: type[P], name: str, typed: bool = True) -> type[P]: ...

    def make(self, base: type[P], spec: Any, folder: Path = ...) -> P: ...


@dataclass(frozen=True)
class Scope:
    """What names and paths in parameters refer to; pydantic's validation context."""

    registry: PluginLookup
    folder: Path = Path()
    typed: bool = True
    """Whether a person wrote the values, and so could correct them."""


class Parameters(BaseModel):
    """A parameter set. A docstring under a field is its description in the reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        # Hundreds of plugins are defined at start-up, and a task builds only those it names.
        defer_build=True,
    )

    @model_validator(mode="wrap")
    @classmethod
    def _read(
        cls, value: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        return cls.read(value, handler, cast(Scope, info.context))

    @classmethod
    def read(cls, value: Any, handler: ModelWrapValidatorHandler[Self], scope: Scope) -> Self:
        """Validate `value`. An unknown key's error gets the nearest valid key."""
        try:
            return handler(value)
        except ValidationError as error:
            raise ValidationError.from_exception_data(
                cls.__name__, [cls._explained(problem) for problem in error.errors()]
            ) from None

    @classmethod
    def _explained(cls, problem: ErrorDetails) -> InitErrorDetails:
        kind, message = problem["type"], problem["msg"]
        if kind == "extra_forbidden":
            hint = suggest(
                str(problem["loc"][-1]), [f.alias or k for k, f in cls.model_fields.items()]
            )
            kind = "unknown_key"
            message = f"unknown key. {hint if cls.model_fields else 'It takes no parameters.'}"
        cause = PydanticCustomError(kind, "{message}", {"message": message})
        return {"type": cause, "loc": problem["loc"], "input": problem["input"]}

    def __hash__(self) -> int:
        """pydantic's own would fail on a parameter that is a list or a dict."""
        values = (getattr(self, key) for key in type(self).model_fields)
        return hash((type(self), *(v for v in values if isinstance(v, str | int | float))))

    def spec(self) -> dict[str, Any]:
        """These parameters as a task file would give them, with every default spelt out."""
        return {key: _plain(value) for key, value in self}

    def parts(self) -> Iterator[Any]:
        """This object and every value nested in it: plugins, paths, numbers."""
        yield self
        for _, value in self:
            yield from _parts(value)


class Plugin(Parameters):
    """The base of every kind of plugin.

    A field typed with a kind, such as `classifier: Classifier`, takes `"name"` or
    `{"name": "name", ...}` and holds the plugin of that name.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    """What task files call it."""
    implied: ClassVar[str | None] = None
    """The plugin that a kind takes to be meant by parameters without a name."""

    @classmethod
    def unavailable(cls) -> str | None:
        """Why this plugin cannot run here and how to mend that; None if it can."""
        return None

    def prefetch(self) -> None:
        """Download what this needs, such as weights, unless it is there; or raise `AmuseError`.

        `check`, `exec` and `classify` call this before any worker starts.
        """

    @classmethod
    def summary(cls) -> str:
        """The first paragraph of the docstring."""
        return " ".join((inspect.getdoc(cls) or "").split("\n\n")[0].split())

    @classmethod
    def read(cls, value: Any, handler: ModelWrapValidatorHandler[Self], scope: Scope) -> Self:
        if hasattr(cls, "name") or isinstance(value, Plugin):
            return super().read(value, handler, scope)
        parameters = {"name": value} if isinstance(value, str) else value
        if is_estimator(value):
            parameters = {"name": "sklearn", "object": value}
        name = parameters.get("name", cls.implied) if isinstance(parameters, Mapping) else None
        if isinstance(value, list):
            raise ValueError(f'give one {cls.kind}. To try several, write {{"each": [...]}}.')
        if not isinstance(name, str):
            raise ValueError(f'a {cls.kind} is given as "name" or {{"name": "name", ...}}')
        try:
            plugin = scope.registry.find(cls, name, scope.typed)
        except AmuseError as error:
            raise ValueError(str(error)) from None
        parameters = {key: item for key, item in parameters.items() if key != "name"}
        return plugin.model_validate(parameters, context=scope)

    def spec(self) -> dict[str, Any]:
        return {"name": self.name, **super().spec()}


def is_estimator(value: Any) -> bool:
    """Whether a value is a scikit-learn estimator, and so a classifier or regressor."""
    return (
        hasattr(value, "get_params") and hasattr(value, "predict") and not isinstance(value, type)
    )


def named(default: Any, **limits: Any) -> Any:
    """A field whose default is a plugin's name, looked up like one that a task gives."""
    return Field(default, validate_default=True, **limits)


def prefetch_all(values: Iterable[Any]) -> None:
    """Let each plugin among the values, or nested in them, download what it needs."""
    for plugin in dict.fromkeys(
        p for value in values for p in _parts(value) if isinstance(p, Plugin)
    ):
        try:
            plugin.prefetch()
        except AmuseError as error:
            raise InvalidInputError(*error.args) from None


def _plain(value: Any) -> Any:
    match value:
        case Parameters():
            return value.spec()
        case Path():
            return str(value)
        case tuple() | list():
            return [_plain(item) for item in value]
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
    return value


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, Parameters):
        yield from value.parts()
    elif isinstance(value, tuple | list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _parts(item)
    else:
        yield value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def input_path(value: Any, info: ValidationInfo) -> Path:
    value = str(value) if type(value) is int else value
    if not isinstance(value, str | Path) or not value:
        raise ValueError("a path is given as text")
    return existing(value, info.context.folder if info.context else Path())


Many = Annotated[tuple[T, ...], BeforeValidator(_listed)]
"""A list parameter for which one item will do."""

InputPath = Annotated[Path, BeforeValidator(input_path)]
"""A path relative to the task file. The file's content is part of the cache key."""
