"""From `PROVIDER:NAME` and an environment to a model."""

from collections.abc import Mapping
from urllib.parse import urljoin, urlsplit

from milepost.core.errors import InputError
from milepost.steps.models.client import ApiModel
from milepost.steps.models.families import CacheRules, family_of
from milepost.steps.models.protocol import Habits
from milepost.steps.models.providers import PROVIDERS, Provider, provider_at
from milepost.steps.models.wire import Endpoint

DEFAULT_KEYS = tuple(variable for own in PROVIDERS.values() if own.default for variable in own.key_variables)
"""With one of these set, no model need be named."""
NO_MODEL = (
    f"The built-in agent has no model. Set one of {', '.join(DEFAULT_KEYS)}, "
    "or name a local server with --model openai:NAME --base-url URL."
)


def load_model(
    name: str | None,
    base_url: str | None,
    env: Mapping[str, str],
    *,
    temperature: float | None = None,
    max_output: int | None = None,
    effort: str | None = None,
    silence: float = 300,
    timeout: float = 1800,
) -> ApiModel:
    """Calls no server. Keys come only from `env`.

    `max_output` is in tokens. A request ends after `silence` seconds without a byte, or `timeout` in all.
    """
    name = name or default_model(env, base_url)
    if not name:
        raise InputError(NO_MODEL)
    if max_output is not None and max_output < 1:
        raise InputError(f"The output limit is {max_output}. Give a number of tokens above 0.")
    named, model = _parse(name)
    address = base_url or env.get(named.url_variable or "") or named.url
    if not address:
        raise InputError(f"The model {name} needs its server. Set {named.url_variable}, or give --base-url.")
    url, key = _url(address), _key(named, env)
    provider = provider_at(url, named)
    if not key and named.key_variables and url == named.url:
        raise InputError(f"The model {name} needs a key. Set {' or '.join(named.key_variables)}.")
    if provider is PROVIDERS["azure"] and not url.endswith("/v1"):  # Its portal shows the resource's address.
        url = urljoin(url, "/openai/v1")
    endpoint = Endpoint(
        provider=provider,
        family=family_of(model),
        model=model,
        url=url,
        key=key,
        key_variables=named.key_variables,
        temperature=temperature,
        max_output=max_output,
        effort=effort,
        silence=silence,
        timeout=timeout,
    )
    return ApiModel(name, endpoint)


def default_model(env: Mapping[str, str], base_url: str | None = None) -> str | None:
    """The default model of the first provider whose key is set."""
    # A server that is named by its URL alone most likely speaks OpenAI's protocol.
    for prefix in ("openai", *PROVIDERS) if base_url else PROVIDERS:
        if PROVIDERS[prefix].default and _key_variable(PROVIDERS[prefix], env):
            return f"{prefix}:{PROVIDERS[prefix].default}"
    return None


def habits_for(name: str) -> Habits:
    """Those of `PROVIDER:NAME` at the provider's own URL. It needs no key."""
    provider, model = _parse(name)
    return family_of(model).habits(provider, None)


def cache_rules(name: str) -> CacheRules:
    """Those of `PROVIDER:NAME` at the provider's own URL. An unknown model gets the defaults."""
    return family_of(_parse(name)[1]).cache


def _parse(name: str) -> tuple[Provider, str]:
    prefix, _, model = name.partition(":")
    if prefix not in PROVIDERS or not model.strip():
        raise InputError(
            f"The model {name!r} is not PROVIDER:NAME. The providers are {', '.join(PROVIDERS)}; "
            "for any other compatible server, use --model openai:NAME --base-url URL."
        )
    return PROVIDERS[prefix], model


def _key_variable(provider: Provider, env: Mapping[str, str]) -> str | None:
    return next((variable for variable in provider.key_variables if env.get(variable, "").strip()), None)


def _key(provider: Provider, env: Mapping[str, str]) -> str | None:
    if not (variable := _key_variable(provider, env)):
        return None
    key = env[variable].strip()
    # The HTTP library would refuse it too, but would quote it in its error.
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a character that no key has. Set it again.")
    return key


def _url(text: str) -> str:
    try:
        parts = urlsplit(text)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return text.rstrip("/")
    except ValueError:
        pass
    raise InputError(f"The base URL {text!r} is not an HTTP URL, such as http://localhost:8080/v1.")
