"""The secrets that this process has come across. They are only ever in its memory."""

import os
import time
from collections.abc import Iterable, Sequence

from milepost.core.masking import Mask, MaskedStream
from milepost.core.secret_values import forms_of, secrets_in
from milepost.store.env_files import EnvFiles

_STREAM_SECONDS = 0.2


class Secrets:
    """One that was replaced in its file stays known, since it may still work."""

    def __init__(self) -> None:
        self._withheld: set[str] = set()
        self._folders: list[str] = []
        self._watched: object = None
        self._files = EnvFiles()
        self._seen: set[tuple[str, str]] = set()
        self._forms: dict[bytes, str] = {}

    def watch(self, folders: Sequence[str], withhold: Sequence[str]) -> "Secrets":
        """Take in the environment, and from now on the `.env` files in `folders`."""
        if self._watched != (watched := (folders, withhold)):
            self._watched, self._folders = watched, list(dict.fromkeys(filter(None, folders)))
            self._withheld = {entry.rpartition(":")[2] for entry in withhold}
            self._seen.clear()
            self.learn(variable for variable in os.environ.items() if not _is_shells_folder(*variable))
        return self

    def learn(self, variables: Iterable[tuple[str, str]]) -> None:
        for name, value in variables:
            if (name, value) in self._seen:
                continue
            self._seen.add((name, value))
            for secret in secrets_in(name, value, name in self._withheld):
                # A local database's password is often the project's name.
                if not any(secret in folder for folder in self._folders):
                    self._forms = dict.fromkeys(forms_of(secret), name) | self._forms

    def learn_files(self, folder: str) -> None:
        for path in self._files.under(folder):
            self.learn(self._files.read(path))

    def mask(self) -> Mask:
        """For the files as they are now."""
        for folder in self._folders:
            self.learn_files(folder)
        return Mask(self._forms)

    def stream(self) -> MaskedStream:
        """It looks at the files a few times a second, not for every chunk."""
        due = 0.0

        def recent() -> Mask:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + _STREAM_SECONDS
                return self.mask()
            return Mask(self._forms)

        return MaskedStream(recent)


def _is_shells_folder(name: str, value: str) -> bool:
    """Nearly every process has it, and its name would have it examined as a password."""
    return name == "PWD" and os.path.isabs(value) and os.path.isdir(value)
