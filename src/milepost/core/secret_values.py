"""Which values of variables are secrets, and the forms that they take in output."""

import re
from collections.abc import Iterator

import msgspec

_SHORTEST = 8
_SHORTEST_WORDS = 12
_SHORTEST_LINE = 16  # Of a number too, and of a URL's user that is really a token.
_WORDS = {"KEY", "KEYS", "PASS", "PWD", "PW", "PAT", "AUTH", "AUTHORIZATION", "SALT", "COOKIE", "TOKENS"}
_ENDINGS = (
    *("TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS"),
    *("APIKEY", "SECRETKEY", "ACCESSKEY", "PRIVATEKEY", "SSHPASS"),
)
_ABOUT_A_SECRET = (
    "FILE PATH DIR SOCK URL URI ENDPOINT HOST DOMAIN NAME ID USER USERNAME EMAIL TYPE METHOD MODE PROVIDER"
    " BACKEND STORE ALGORITHM PREFIX ISSUER AUDIENCE SCOPE SCOPES REGION COMMAND"
)
_OTHER_KEYS = ("PUBLIC_KEY", "PUBLISHABLE_KEY", "CONFIG_KEY", "CACHE_KEY", "SORT_KEY", "PARTITION_KEY")
_DEFAULT_PASSWORDS = ("password", "pass", "secret", "postgres", "root", "test", "example")
_IN_URL = r"://([^\s:/@]*)(?::([^\s/]*))?@"
_IN_SETTINGS = r"(?i)(?:password|pwd|token|secret|api_?key|accountkey)=([^\s&;\"']+)"
_PLACEHOLDER = r"(?i)your[-_ ].*|change[-_ ]?(?:me|this)\D*|<.*>|\$\{.*\}|\$\(.*\)|(?-i:\$[A-Z_]+)"
_PATH = (
    r"(?:~|\.\.?|/(?:[a-z]+|Users|Library|Volumes))/.*|(?:/[a-z_.-]+)+/?"
    r"|[\w./-]+\.(?:pem|key|json|txt|crt|p12|ya?ml)"
)


def secrets_in(name: str, value: str, withheld: bool = False) -> Iterator[str]:
    """The value if it is a secret, and the secrets inside it."""
    value = value.strip()
    if len(value) < _SHORTEST:
        return
    found = list(_passwords(value))
    if withheld or _names_a_secret(name) or ("WEBHOOK" in name.upper() and value.startswith("https://")):
        found += [value.removeprefix("Bearer "), *_parts(value)]
    yield from (secret for secret in found if secret not in name and not _is_ordinary(secret))


def forms_of(secret: str) -> set[bytes]:
    """As it is, in a URL, and in JSON, which an agent's stream may quote in JSON twice more."""
    forms = {secret}
    if not (secret.isascii() and secret.replace("-", "").replace("_", "").isalnum()):
        import json
        from urllib.parse import quote

        forms |= {secret.replace("/", "\\/"), repr(secret)[1:-1], quote(secret, "", errors="replace")}
        for _ in range(3):
            forms |= {json.dumps(form, ensure_ascii=only)[1:-1] for form in forms for only in (True, False)}
    return {form.encode(errors="surrogateescape") for form in forms}


def _names_a_secret(name: str) -> bool:
    if not (name.isupper() or name.islower()):
        name = re.sub("(?<=[a-z])(?=[A-Z])", "_", name)
    name = name.upper().replace("-", "_").replace(".", "_")
    words = name.split("_")
    return (
        any(
            word in _WORDS or word.endswith(_ENDINGS)
            for word in (word.rstrip("0123456789") for word in words)
        )
        and words[-1] not in _ABOUT_A_SECRET.split()
        and not any(other in name for other in _OTHER_KEYS)
    )


def _passwords(value: str) -> Iterator[str]:
    """Those in a URL or a connection string. Few values are either, which spares compiling the patterns."""
    for user, password in re.findall(_IN_URL, value) if "@" in value else ():
        if "%" in password:
            from urllib.parse import unquote

            yield unquote(password)
        if not password:
            yield user * (len(user) >= _SHORTEST_LINE)
        elif not _is_ordinary(password):
            yield password
        elif password not in (user, *_DEFAULT_PASSWORDS) and not re.fullmatch(_PLACEHOLDER, password):
            yield f"{user}:{password}"  # By itself it would match too much.
    if "=" in value:
        yield from re.findall(_IN_SETTINGS, value)


def _parts(value: str) -> list[str]:
    """The secret fields of a JSON object. Else each line, since a diff or a log puts its own text between."""
    if value.startswith("{"):
        try:
            fields = msgspec.json.decode(value.encode(errors="replace"))
        except (msgspec.DecodeError, RecursionError):
            fields = {}
        if fields:
            return [secret for name, field in fields.items() for secret in secrets_in(name, str(field))]
    lines = map(str.strip, value.replace("\\n", "\n").split("\n"))
    return [line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith("-----")]


def _is_ordinary(value: str) -> bool:
    """Such a value turns up in output for other reasons, and masking it would garble that."""
    bare = "".join(character for character in value if character not in "-_.,: ")
    is_words = bare.isalpha() and (bare[1:].islower() or bare.isupper())
    return (
        len(value) < (_SHORTEST_LINE if bare.isdigit() else _SHORTEST_WORDS if is_words else _SHORTEST)
        or len(set(bare)) < 3
        or bool(re.fullmatch(_PLACEHOLDER, value))
        or (("/" in value or "." in value) and bool(re.fullmatch(_PATH, value)))
    )
