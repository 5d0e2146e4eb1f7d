"""A skill's folder as it was when a run began, so that no later edit changes the run or adds code to it."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from milepost.store.digests import digest
from milepost.store.env_files import is_env_file
from milepost.workspace.disk import disk_errors
from milepost.workspace.snapshots.scanner import is_installed

_NOT_THE_SKILLS = (".git", "__pycache__")


def place_in(store: Path, argument: str) -> Path:
    return store / "skills" / digest(os.fsencode(argument), 6)


def pin(folder: Path, place: Path) -> None:
    """Only the first call copies anything."""
    if place.exists():
        return
    partial = place.with_suffix(".partial")
    with disk_errors("keep a copy of the skill"):
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        for path, is_linked in list(_entries(folder)):
            (target := partial / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            if is_linked:
                target.symlink_to(path)
            else:
                shutil.copy(path, target)
        partial.rename(place)


def is_unchanged(folder: Path, place: Path) -> bool:
    try:
        now, then = (
            {path.relative_to(top) for path, is_linked in _entries(top) if not is_linked}
            for top in (folder, place)
        )
        filecmp.clear_cache()
        return now == then and all(filecmp.cmp(folder / name, place / name, shallow=False) for name in now)
    except OSError:
        return False


def _entries(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Each with whether it is only linked to: secrets are not stored, and installed packages are large."""
    for path in folder.iterdir():
        if path.name in _NOT_THE_SKILLS:
            continue
        if not path.is_dir():
            yield path, is_env_file(path.name) or not path.is_file()
        elif path.is_symlink() or is_installed(os.fsencode(path)):
            yield path, True
        else:
            yield from _entries(path)
