"""Fetches Debian source packages for the host's release, from the host's mirror."""

import getpass
import platform
import tempfile
from pathlib import Path

from common import run

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def unpack(package: str, folder: Path) -> None:
    """Leaves the upstream source of `package` in `folder`, which must not exist yet."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    query = ["--no-release-info", "--format", "$(REPO_URI)", f"Release: {release}"]
    mirror = run("apt-get", "indextargets", *query).split()[0]
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        work = Path(name)
        (work / "lists/partial").mkdir(parents=True)
        (work / "sources.list").write_text(
            f"deb-src [signed-by={KEYRING}] {mirror} {release} main\n"
        )
        # Package lists of its own, since most hosts have none for source packages.
        options = [
            f"-oDir::State::lists={work}/lists",
            "-oDir::State::status=/dev/null",
            f"-oDir::Cache={work}",
            f"-oDir::Etc::sourcelist={work}/sources.list",
            "-oDir::Etc::sourceparts=-",
            f"-oAPT::Sandbox::User={getpass.getuser()}",
        ]
        run("apt-get", "-qq", *options, "update")
        run("apt-get", "-qq", *options, "source", "--download-only", package, cwd=work)
        # Debian's patches assume Debian's build rules and installation paths.
        run("dpkg-source", "--skip-patches", "-x", next(work.glob("*.dsc")), folder)
