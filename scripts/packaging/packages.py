"""Make wheels, an npm package and .debs from a release's archives, and print their names.

Each carries the archive's own binary. The same archives give the same bytes.
"""

from __future__ import annotations

import argparse
import base64
import gzip
import hashlib
import io
import json
import platform
import re
import sys
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from manuals import manuals

NAME = "loopx-rs"
SUMMARY = "Installer of agent skills that keeps every edit"
DESCRIPTION = (
    "Installs the command `loopx`. Run `loopx add SOURCE` to add skills to a project,\n"
    "and `loopx --help` for the rest. It is independent of the Python package `loopx`,\n"
    "which has a command of the same name.\n"
)
HERE = Path(__file__).parent
LICENSE = (HERE.parent.parent / "LICENSE").read_bytes()
# The start of 1980, the earliest time that a zip file can hold.
EPOCH = 315532800

# Each path in a package, with its content and its mode.
Files = dict[str, tuple[bytes, int]]


@dataclass(frozen=True)
class Target:
    system: str
    cpu: str
    binary: bytes

    @property
    def file_name(self) -> str:
        return "loopx.exe" if self.system == "windows" else "loopx"

    def by_cpu(self, intel: str, arm: str) -> str:
        return intel if self.cpu == "x86_64" else arm

    @property
    def is_static(self) -> bool:
        return b"/ld-" not in self.binary[:4096]


@dataclass(frozen=True)
class Release:
    version: str
    homepage: str | None
    level: int


def targets_in(folder: Path) -> list[Target]:
    targets = []
    for path in sorted(folder.iterdir()):
        named = re.fullmatch(r"loopx-(linux|macos|windows)-(\w+)\.(tar\.gz|zip)", path.name)
        if not named:
            continue
        if named[3] == "zip":
            with zipfile.ZipFile(path) as zipped:
                binary = zipped.read("loopx.exe")
        else:
            with tarfile.open(path) as archive:
                binary = (archive.extractfile("loopx") or io.BytesIO()).read()
        targets.append(Target(named[1], named[2], binary))
    return targets


def tar_gz(files: Files, level: int, *, with_folders: bool = False) -> bytes:
    folders = {path[:at] for path in files for at, it in enumerate(path) if it == "/"}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for path in sorted({*files, *(folders if with_folders else ())}):
            content, mode = files.get(path, (b"", 0o755))
            entry = tarfile.TarInfo(path)
            entry.type = tarfile.REGTYPE if path in files else tarfile.DIRTYPE
            entry.size, entry.mode, entry.mtime = len(content), mode, EPOCH
            entry.uname = entry.gname = "root"
            archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(packed.getvalue(), level, mtime=0)


def python_version(version: str) -> str:
    """`1.2.3-rc.1` as `1.2.3rc1`. Any other prerelease also sorts before its release."""
    number, _, pre = version.partition("+")[0].partition("-")
    if known := re.fullmatch(r"(?:(a)lpha|(b)eta|(rc))\.?(\d+)", pre):
        return f"{number}{known[1] or known[2] or known[3]}{int(known[4])}"
    return f"{number}.dev0+{'.'.join(re.findall('[a-z0-9]+', pre.lower()))}" if pre else number


def wheel_tags(target: Target) -> list[str]:
    if target.system == "windows":
        return [target.by_cpu("win_amd64", "win_arm64")]
    if target.system == "macos":
        return [target.by_cpu("macosx_10_12_x86_64", "macosx_11_0_arm64")]
    kinds = ["manylinux_2_17", "musllinux_1_1"] if target.is_static else ["linux"]
    return [f"{kind}_{target.cpu}" for kind in kinds]


def wheel(release: Release, target: Target) -> tuple[str, bytes]:
    version, tags = python_version(release.version), wheel_tags(target)
    stem = f"{NAME.replace('-', '_')}-{version}"
    info = f"{stem}.dist-info"
    metadata = f"Metadata-Version: 2.4\nName: {NAME}\nVersion: {version}\nSummary: {SUMMARY}\n"
    metadata += "License-Expression: MIT\nLicense-File: LICENSE\n"
    metadata += f"Project-URL: Homepage, {release.homepage}\n" if release.homepage else ""
    metadata += f"Description-Content-Type: text/markdown\n\n{DESCRIPTION}"
    about = f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\n"
    about += "".join(f"Tag: py3-none-{tag}\n" for tag in tags)
    files: Files = {
        f"{stem}.data/scripts/{target.file_name}": (target.binary, 0o755),
        f"{info}/licenses/LICENSE": (LICENSE, 0o644),
        f"{info}/METADATA": (metadata.encode(), 0o644),
        f"{info}/WHEEL": (about.encode(), 0o644),
    }
    record = ""
    for path, (content, _) in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{path},sha256={digest},{len(content)}\n"
    files[f"{info}/RECORD"] = (f"{record}{info}/RECORD,,\n".encode(), 0o644)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, (content, mode) in files.items():
            entry = zipfile.ZipInfo(path)
            entry.create_system, entry.external_attr = 3, (0o100000 | mode) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, release.level)
    return f"{stem}-py3-none-{'.'.join(tags)}.whl", packed.getvalue()


def npm_package(release: Release, targets: list[Target]) -> tuple[str, bytes]:
    """One package for all targets, so that it installs from its file, with no registry."""
    systems = {"linux": "linux", "macos": "darwin", "windows": "win32"}
    manifest = {
        "name": NAME,
        "version": release.version,
        "description": SUMMARY,
        "license": "MIT",
        "bin": {"loopx": "bin/loopx"},
        "scripts": {"postinstall": "node install.js"},
        "engines": {"node": ">=18"},
        "preferUnplugged": True,
        **({"homepage": release.homepage} if release.homepage else {}),
    }
    files: Files = {
        "package/package.json": (json.dumps(manifest, indent=2).encode() + b"\n", 0o644),
        "package/LICENSE": (LICENSE, 0o644),
        "package/README.md": (f"# {NAME}\n\n{DESCRIPTION}".encode(), 0o644),
        "package/bin/loopx": ((HERE / "npm/bin/loopx.js").read_bytes(), 0o755),
        "package/binary.js": ((HERE / "npm/binary.js").read_bytes(), 0o644),
        "package/install.js": ((HERE / "npm/install.js").read_bytes(), 0o644),
    }
    for target in targets:
        folder = f"{systems[target.system]}-{target.by_cpu('x64', 'arm64')}"
        files[f"package/native/{folder}/{target.file_name}"] = (target.binary, 0o755)
    return f"{NAME}-{release.version}.tgz", tar_gz(files, release.level)


def deb(release: Release, target: Target, shared: dict[str, bytes]) -> tuple[str, bytes]:
    version, cpu = release.version.replace("-", "~"), target.by_cpu("amd64", "arm64")
    files: Files = {f"./usr/share/{path}": (content, 0o644) for path, content in shared.items()}
    files[f"./usr/share/doc/{NAME}/copyright"] = (LICENSE, 0o644)
    files["./usr/bin/loopx"] = (target.binary, 0o755)
    fields = {
        "Package": NAME,
        "Version": version,
        "Architecture": cpu,
        "Maintainer": "The loopx-rs project",
        "Installed-Size": sum(len(content) // 1024 + 1 for content, _ in files.values()),
        "Depends": None if target.is_static else "libc6",
        "Recommends": "git",
        "Section": "utils",
        "Priority": "optional",
        "Homepage": release.homepage,
        "Description": "\n ".join([SUMMARY, *DESCRIPTION.splitlines()]),
    }
    control = "".join(f"{key}: {value}\n" for key, value in fields.items() if value)
    sums = "".join(f"{hashlib.md5(it).hexdigest()}  {at[2:]}\n" for at, (it, _) in files.items())
    controls = {"./control": (control.encode(), 0o644), "./md5sums": (sums.encode(), 0o644)}
    packed = b"!<arch>\n"
    for name, content in [
        ("debian-binary", b"2.0\n"),
        ("control.tar.gz", tar_gz(controls, release.level, with_folders=True)),
        ("data.tar.gz", tar_gz(files, release.level, with_folders=True)),
    ]:
        header = f"{name:16}{EPOCH:<12}{0:<6}{0:<6}{100644:<8}{len(content):<10}`\n"
        packed += header.encode() + content + b"\n" * (len(content) % 2)
    # GitHub renames a release's file that has a tilde.
    return f"{NAME}_{release.version}_{cpu}.deb", packed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("version")
    parser.add_argument("--repo", default="", help="the GitHub repository, OWNER/NAME")
    parser.add_argument("--level", type=int, default=9, help="how hard to compress")
    options = parser.parse_args()
    homepage = f"https://github.com/{options.repo}" if options.repo else None
    release, targets = Release(options.version, homepage, options.level), targets_in(options.folder)
    packages = [*(wheel(release, target) for target in targets), npm_package(release, targets)]

    for_linux = [target for target in targets if target.system == "linux"]
    runnable = [it for it in for_linux if sys.platform == "linux" and it.cpu == platform.machine()]
    if runnable:
        shared = manuals(runnable[0].binary, options.folder)
        packages += [deb(release, target, shared) for target in for_linux]
    elif for_linux:
        print("note: no .deb, since its man pages need a binary that runs here", file=sys.stderr)
    for name, content in packages:
        (options.folder / name).write_bytes(content)
        print(name)


if __name__ == "__main__":
    main()
