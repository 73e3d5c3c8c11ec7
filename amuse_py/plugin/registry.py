"""Finds the installed plugins and looks them up by kind and name."""

import inspect
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import EntryPoint, distribution, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import pluggy
from pydantic import ValidationError

from amuse_py.plugin.base import Parameters, Plugin, Scope
from amuse_py.plugin.errors import AmuseError, InvalidInputError, abridge, explain, suggest

if TYPE_CHECKING:
    from amuse_py.plugin.kinds.ready_models import ReadyModel

GROUP = "amuse_py"
hookimpl = pluggy.HookimplMarker(GROUP)
P = TypeVar("P", bound=Plugin)
M = TypeVar("M", bound=Parameters)


class Hooks:
    @pluggy.HookspecMarker(GROUP)
    def amuse_plugins(self) -> Iterable[type[Plugin]]:
        """The plugin classes that a package offers, of any kinds."""
        return ()

    @pluggy.HookspecMarker(GROUP)
    def amuse_java_features(self) -> Mapping[str, Sequence[Any]]:
        """The features, as tasks name them, that `import-amuse` uses for each id of Java AMUSE."""
        return {}

    @pluggy.HookspecMarker(GROUP)
    def amuse_models(self) -> Mapping[str, "ReadyModel | Path"]:
        """Ready models by the names that `classify` and `load_model` take. A path is a file."""
        return {}


class Registry:
    """The plugins of one run."""

    def __init__(self) -> None:
        self._plugins: dict[str, dict[str, list[type[Plugin]]]] = defaultdict(dict)
        self.broken: dict[str, str] = {}
        """Why each package that could not be loaded failed."""
        self._hooks: list[Any] = []
        self._waiting: list[EntryPoint] = []
        self._lock = threading.RLock()

    @classmethod
    def installed(cls) -> Self:
        """Every plugin behind an `amuse_py` entry point. A broken package stops no other.

        Our own packages share no name, so while there are no others, each is loaded when needed,
        in the order of the entry points' names.
        """
        registry = cls()
        entries = sorted(entry_points(group=GROUP), key=lambda entry: entry.name)
        registry._waiting = entries
        ours = distribution("amuse-py").entry_points
        if not {entry.value for entry in entries} <= {entry.value for entry in ours}:
            registry._load()
        return registry

    def _load(self, kind: str = "", name: str = "") -> None:
        """Load the packages that wait, or only until there is a plugin of this kind and name."""
        with self._lock:
            while self._waiting and name not in self._plugins.get(kind, ()):
                entry = self._waiting[0]
                try:
                    self._register(entry.load())
                except (Exception, SystemExit) as error:
                    self.broken[entry.value] = f"{type(error).__name__}: {error}"
                del self._waiting[0]

    def register(self, module: object) -> None:
        """Add the plugins that the `amuse_plugins` hook of `module` returns."""
        self._load()
        self._register(module)

    def _register(self, module: object) -> None:
        manager = pluggy.PluginManager(GROUP)
        manager.add_hookspecs(Hooks)
        manager.register(module)
        manager.check_pending()
        if not (offers := manager.hook.amuse_plugins()):
            raise TypeError("it needs a function amuse_plugins, under @hookimpl, that gives a list")
        self._add([plugin for offer in offers for plugin in offer])
        self._hooks.append(manager.hook)

    def add(self, *plugins: type[Plugin]) -> None:
        """Add all of these, or none if one is faulty."""
        self._load()
        self._add(plugins)

    def _add(self, plugins: Sequence[type[Plugin]]) -> None:
        for plugin in plugins:
            _require_usable(plugin)
        for plugin in plugins:
            namesakes = self._plugins[plugin.kind].setdefault(plugin.name, [])
            if plugin not in namesakes:
                namesakes.append(plugin)

    def loaded(self) -> Iterator[type[Plugin]]:
        """The plugins that are loaded so far, among them all that are not our own."""
        return (p for named in self._plugins.values() for same in named.values() for p in same)

    def kinds(self) -> list[str]:
        self._load()
        return sorted(kind for kind, plugins in self._plugins.items() if plugins)

    def of_kind(self, kind: str) -> list[type[Plugin]]:
        self._load()
        return [plugin for _, same in sorted(self._plugins[kind].items()) for plugin in same]

    def find(self, base: type[P], name: str, typed: bool = True) -> type[P]:
        """The one usable plugin of `base`'s kind with this name. A `typed` one may be misspelt."""
        self._load(base.kind, name)
        plugins = self._plugins[base.kind]
        match plugins.get(name, []):
            case []:
                kinds = [kind for kind, others in self._plugins.items() if name in others]
                hint = f"'{name}' is a {kinds[0]}. " if kinds else ""
                hint = f"{hint}{suggest(name, plugins)} " if typed else ""
                raise AmuseError(f"no {base.kind} is called '{name}'. {hint}{self.advice()}")
            case [plugin]:
                if reason := plugin.unavailable():
                    raise AmuseError(f"'{name}' cannot run here: {reason}")
                if not issubclass(plugin, base):
                    raise AmuseError(f"'{name}' cannot be used here: it is no {base.__name__}.")
                return plugin
            case namesakes:
                both = " and ".join(_origin(plugin) for plugin in namesakes)
                raise AmuseError(f"{both} are both called '{name}'. Uninstall or rename one.")

    def advice(self) -> str:
        """What to do about an unknown name, and each broken package that may be the cause."""
        return "If it is a plugin's, install that, or give its file with --plugin." + "".join(
            f" The plugin package {package} could not be loaded ({reason})."
            for package, reason in self.broken.items()
        )

    def java_features(self) -> dict[str, Sequence[Any]]:
        """The counterparts of Java AMUSE's feature ids that any package knows."""
        self._load()
        offers = (offer for hooks in self._hooks for offer in hooks.amuse_java_features())
        return {id: specs for offer in offers for id, specs in offer.items()}

    def models(self) -> dict[str, "ReadyModel | Path"]:
        """The ready models that any package offers."""
        self._load()
        offers = (offer for hooks in self._hooks for offer in hooks.amuse_models())
        return {name: model for offer in offers for name, model in offer.items()}

    def make(self, base: type[P], spec: Any, folder: Path = Path()) -> P:
        """The plugin that a task file means by `spec`: `"name"` or `{"name": ..., ...}`."""
        return base.model_validate(spec, context=Scope(self, folder))

    def parameters(self, model: type[M], **values: Any) -> M:
        """A parameter set with these values and otherwise its defaults, or else every problem."""
        try:
            return model.model_validate(values, context=Scope(self))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, p['loc']))}: {explain(p)}" for p in error.errors())
            raise InvalidInputError(*problems) from None


def _require_usable(plugin: object) -> None:
    if not (isinstance(plugin, type) and issubclass(plugin, Plugin)):
        raise TypeError(f"{plugin!r} is not a plugin class")
    title = plugin.__qualname__
    if not (hasattr(plugin, "name") and hasattr(plugin, "kind")):
        raise TypeError(f"{title} needs a `name` and a kind as its base")
    if inspect.isabstract(plugin):
        raise TypeError(f"{title} needs to define {abridge(sorted(plugin.__abstractmethods__))}")
    if taken := [key for key in plugin.model_fields if hasattr(plugin, key)]:
        raise TypeError(f"{title} cannot have a parameter '{taken[0]}', a name that its base uses")


def _origin(plugin: type[Plugin]) -> str:
    file = getattr(sys.modules.get(plugin.__module__), "__file__", None)
    return f"{plugin.__module__}.{plugin.__qualname__}" + (f" ({file})" if file else "")
