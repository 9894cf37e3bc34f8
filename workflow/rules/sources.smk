# Resolving a `source` of the config, which is a path or a URL, to a local file.

import hashlib
from urllib.parse import unquote, urlsplit

from wasserlearn._workflow.hashing import compute_stat_hash
from wasserlearn.io.formats import KNOWN_SUFFIXES, UNKNOWN_SUFFIX, UNSUPPORTED_FORMATS


def is_url(source):
    return source.startswith(("http://", "https://"))


def get_download_key(url):
    """Return "<hash of the URL>/<file name>", the download's path under downloads/."""
    url_hash = hashlib.sha256(url.encode()).hexdigest()[:8]
    last_segment = unquote(urlsplit(url).path).rsplit("/", 1)[-1]
    file_name = re.sub(r"[^\w.-]", "_", last_segment).lstrip(".") or "data"
    if Path(file_name).suffix.lower() not in KNOWN_SUFFIXES | UNSUPPORTED_FORMATS.keys():
        file_name += UNKNOWN_SUFFIX
    return f"{url_hash}/{file_name}"


def get_source_path(source):
    if is_url(source):
        return f"results/sources/{get_download_key(source)}"
    return str(Path(source).expanduser())


def get_source_version(source):
    """Return a value that changes with an optional source.

    Snakemake compares only a directory's own modification time, which misses edits to its files.
    """
    if not source or is_url(source):
        return source
    return compute_stat_hash(get_source_path(source))


URLS_BY_KEY = {
    get_download_key(entry[key]): entry[key]
    for entry in [*STUDIES.values(), *SPACES.values()]
    for key in ("source", "mesh_source")
    if entry.get(key) and is_url(entry[key])
}


rule download:
    """The output is a symlink into downloads/, so that no rerun deletes the file itself."""
    output:
        "results/sources/{key}",
    log:
        "results/logs/download/{key}.log",
    localrule: True
    conda:
        CONDA_ENVIRONMENT
    threads: 1
    params:
        url=lambda wildcards: URLS_BY_KEY[wildcards.key],
        sha256=lambda wildcards: config["checksums"].get(URLS_BY_KEY[wildcards.key]),
        code_hash=get_code_hash("download"),
    script:
        "../scripts/download.py"
