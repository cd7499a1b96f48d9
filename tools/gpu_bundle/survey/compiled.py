"""The archive of everything that was compiled while packing."""

import tarfile

from survey.bundle import Bundle

ARCHIVE = "compiled.tar.xz"
KERNELS = "kernels.bundle"


def pack(bundle: Bundle, keys: set[str]) -> None:
    """Takes these keys from the cache, with whatever else lies in `bundle.compiled`."""
    parts = [bundle.scratch / f"{key}.bundle" for key in sorted(keys)]
    for part in parts:
        bundle.dynjit("cache", "export", part, part.stem, f"--arch={bundle.architecture}")
    bundle.env["DYNJIT_CACHE_DIR"] = str(bundle.scratch / "chosen")
    for part in parts:
        bundle.dynjit("cache", "import", part)
    if parts:
        bundle.dynjit("cache", "export", bundle.compiled / KERNELS)
    with tarfile.open(bundle.folder / ARCHIVE, "w:xz", preset=3) as archive:
        archive.add(bundle.compiled, ".")


def unpack(bundle: Bundle) -> None:
    if not (bundle.folder / ARCHIVE).exists():
        return
    with tarfile.open(bundle.folder / ARCHIVE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Older Pythons lack it, newer ones warn.
        archive.extractall(bundle.compiled)
    if (bundle.compiled / KERNELS).exists():
        bundle.dynjit("cache", "import", bundle.compiled / KERNELS)
