"""What a job's programs need on a node, as one tar file.

    shipped/...               what -files and -archives staged
    launch/home/me/job/...    what the commands name, each under its whole path, so `../x` works

A node takes the copy of the launch folder for the launch folder itself.
"""

import os
import tarfile
from collections.abc import Iterable
from pathlib import Path

from streaming.formats import stores
from streaming.job.errors import UsageError
from streaming.job.plan import Plan
from streaming.job.settings import PipesProgram
from streaming.tasks.cast import words_of
from streaming.tasks.shipping import named_paths
from streaming.tasks.site import Site

SHIPPED = "shipped"


def copy_of(path: Path) -> Path:
    """Where an absolute path of the driver's is in the parcel."""
    return Path("launch", *path.parts[1:])


def pack(site: Site, inputs: Iterable[str], parcel: Path) -> None:
    plan = site.plan
    # A word may only happen to name one of these, as awk's `in` may. Nodes see the input anyway.
    data = {Path(location) for location in inputs} | {site.staging, site.scratch}
    data |= {folder for path in data for folder in path.parents}
    # A script looks for the modules that were shipped with it where it lies itself.
    beside = {
        _absolute(plan, shipment.source): Path(SHIPPED, shipment.name)
        for shipment in plan.shipments
        if not shipment.unpack and stores.is_local(stores.resolve(shipment.source, plan.directory))
    }
    added: set[Path] = set()
    with (
        stores.failures("pack the job's files for the nodes", UsageError),
        tarfile.open(parcel, "w") as tar,
    ):
        if site.places.shipped:
            _add(tar, site.places.shipped, Path(SHIPPED))
        for path in sorted(_named(plan) | beside.keys()):
            if plan.directory.is_relative_to(path) or not added.isdisjoint(path.parents):
                continue
            added.add(path)
            if path in beside:
                _link(tar, copy_of(path), os.path.relpath(beside[path], copy_of(path).parent))
            elif path in data:
                _link(tar, copy_of(path), str(path))
            else:
                _add(tar, path.resolve(), copy_of(path))


def unpack(parcel: Path, folder: Path) -> None:
    with tarfile.open(parcel) as tar:
        tar.extraction_filter = lambda member, _: member  # `pack` made it
        tar.extractall(folder)
    parcel.unlink()


def _named(plan: Plan) -> set[Path]:
    """The files and folders that the commands name by a relative path."""
    words = words_of(plan)
    words += [spec.path for spec in (plan.mapper, plan.reducer) if isinstance(spec, PipesProgram)]
    paths = {_absolute(plan, word) for word in named_paths(words) if not os.path.isabs(word)}
    return set(filter(os.path.exists, paths))


def _absolute(plan: Plan, path: str) -> Path:
    return Path(os.path.normpath(plan.directory / path))


def _add(tar: tarfile.TarFile, path: Path, name: Path) -> None:
    """A link to a file by its absolute path would lead nowhere on a node, so the file goes."""
    if path.is_symlink() and path.readlink().is_absolute() and path.is_file():
        path = path.resolve()
    tar.add(path, str(name), recursive=False)
    if path.is_dir() and not path.is_symlink():
        for child in path.iterdir():
            _add(tar, child, name / child.name)


def _link(tar: tarfile.TarFile, name: Path, target: str) -> None:
    member = tarfile.TarInfo(str(name))
    member.type, member.linkname = tarfile.SYMTYPE, target
    tar.addfile(member)
