"""What a name alone says. Logs are called anything, so these are lists of what is surely something else."""

from __future__ import annotations

from firstfault.model.lazy import lazy_pattern
from firstfault.model.text import Text
from firstfault.sources import limits, reasons

_SUFFIXES = {
    suffix: reason
    for reason, suffixes in {
        reasons.CODE: "py pyi pyx pyc ipynb sh bash zsh csh bat ps1 sbatch slurm c cc cpp cxx h hpp cu cuh cce ptx "
        "go rs java js ts css lua proto cmake mk patch diff jinja j2",
        reasons.CHECKPOINT: "pt pth ckpt safetensors distcp pdparams pdopt pdiparams pdmodel pdstates onnx gguf h5 "
        "om mindir nemo",
        reasons.DATA: "csv tsv parquet arrow npy npz tfrecord tfrecords mindrecord lmdb mdb tiktoken wav flac mp3 "
        "prom mp4 avi mkv webm",
        reasons.DOCUMENT: "png jpg jpeg gif bmp webp tif tiff svg pdf doc docx xls xlsx ppt pptx html htm rst tex",
        reasons.BINARY: "so whl egg jar deb rpm sif sqsh cubin wandb nsys-rep swp",
        reasons.CONFIG: "toml ini cfg conf properties lock",
    }.items()
    for suffix in suffixes.split()
}
_NAMES = {
    name: reason
    for reason, names in {
        reasons.CODE: "makefile dockerfile cmakelists.txt requirements.txt .gitignore .gitattributes .bashrc .env "
        ".bash_history",
        reasons.DATA: "tokenizer.json tokenizer_config.json special_tokens_map.json added_tokens.json vocab.json "
        "vocab.txt merges.txt model.safetensors.index.json pytorch_model.bin.index.json",
        reasons.DOCUMENT: "readme readme.md readme.txt readme_cn.md readme_zh.md readme_en.md license license.md "
        "license.txt changelog.md contributing.md",
        reasons.CONFIG: "hostfile latest latest_checkpointed_iteration.txt",
    }.items()
    for name in names.split()
}
_TOOLING = {
    *(".git", ".hg", ".svn", ".github", ".idea", ".vscode", ".ssh", "__MACOSX", ".ipynb_checkpoints"),
    *(".venv", ".tox", ".conda", "site-packages", "dist-packages", "node_modules"),
    *("__pycache__", ".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".triton", ".nv", "kernel_meta"),
}
_TOOLING_ENDS = (".egg-info", ".dist-info")
_COMPRESSED = ("gz", "bz2", "xz", "zst")
_LOG_WORD = lazy_pattern(r"(?:^|[._-])(?:[a-z]*log|out|err|stdout|stderr)\.")
_SCRIPTS = {"sh", "bash", "sbatch", "slurm", "toml", "ini", "cfg", "conf"}

TABLES = ("csv", "tsv")
NOTEBOOK = "ipynb"
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


def suffix_of(name: str) -> str:
    """In lower case, and looking through compression: `a/b.JSON.gz` gives `json`."""
    stem, dot, suffix = name.rpartition("/")[2].lower().rpartition(".")
    if suffix in _COMPRESSED:
        stem, dot, suffix = stem.rpartition(".")
    return suffix if dot else ""


def kind_of(name: str) -> bytes:
    """The same for names that differ only in their numbers."""
    return name.encode(errors="replace").translate(None, b"0123456789")


def why_not_file(name: str) -> Text | None:
    reason = _NAMES.get(name.lower()) or _SUFFIXES.get(suffix_of(name))
    # glog and others end a log's name with the program's or the host's: log.train.py, stderr.node1.cc
    return None if reason is reasons.CODE and name.count(".") > 1 and _LOG_WORD.search(name) else reason


def is_script(name: str) -> bool:
    """Whether it may say what the job ran with."""
    base = name.rpartition("/")[2]
    return (base == "hostfile" or suffix_of(base) in _SCRIPTS) and why_not_file(base) is not None


class SecondLooks:
    """A few of the files that their names rule out are opened all the same. One for each argument or archive."""

    def __init__(self) -> None:
        self._tables = limits.TABLES
        self._scripts = limits.SCRIPTS

    def grants(self, name: str) -> bool:
        if suffix_of(name) in (*TABLES, NOTEBOOK):  # may be an export
            self._tables -= 1
            return self._tables >= 0
        self._scripts -= (script := is_script(name))
        return script and self._scripts >= 0


def why_not_folder(name: str) -> Text | None:
    return reasons.TOOLING if name in _TOOLING or name.endswith(_TOOLING_ENDS) else None


def why_not_path(path: str) -> tuple[str, Text] | None:
    """For a path in an archive or bucket: the part of it to skip, and why."""
    *folders, name = path.split("/")
    for depth, folder in enumerate(folders, 1):
        if reason := why_not_folder(folder):
            return "/".join(folders[:depth]), reason
    reason = why_not_file(name)
    return (path, reason) if reason else None
