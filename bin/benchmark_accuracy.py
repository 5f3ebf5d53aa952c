"""Trains and scores the models of docs/results.md with the installed `dparse` command.

    python bin/benchmark_accuracy.py DATA OUT ewt-raw ewt-pblm

DATA holds the folders ewt/, fiction/, web/ and spanish/. Name a track's raw run before its others, which
are compared with it, and its encoder run before its taught one. Arguments after `--` go to `dparse train`.
"""

import gzip
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

# Treebank, dev file, unlabeled text, and the sets that are scored.
TRACKS = {
    "ewt": (
        "ewt/train.conllu.gz",
        "ewt/dev.conllu.gz",
        "fiction/brown-klmnp.txt.gz",
        {"test": ["ewt/test.conllu.gz"], "fiction": ["fiction/dev.conllu.gz", "fiction/test.conllu.gz"]},
    ),
    "web": (
        "web/source-train.conll09.gz",
        "web/source-dev.conll09.gz",
        "web/target-unlabeled.txt.gz",
        {"source": ["web/source-test.conll09.gz"], "target": ["web/target-test.conll09.gz"]},
    ),
    "spanish": ("spanish/dev.conllu.gz", None, None, {"test": ["spanish/test.conllu.gz"]}),
}
SYSTEMS = {
    "raw": "",
    "pblm": "--adapter pblm",
    "control": "--adapter pblm --set pblm.pretraining_epochs=0",
    "paper": "--adapter pblm --set pblm.both_directions=false --set pblm.subwords=false --set pblm.tune=false"
    " --set pblm.context_layers=0 --set pblm.hidden=0 --set pblm.ranking=mutual-information",
    "encoder": "--adapter encoder",
    "self": "--self-train",
    "taught": "--teacher {teacher}",
}
# The docs' tables were measured with this much pruning.
PRUNING = "--set tagger.prune=0.08 --set parser.prune=0.08"
FIGURES = ("las", "uas", "sem_f1", "macro_f1", "roleset_accuracy", "upos_accuracy", "xpos_accuracy")


def dparse(*arguments: object) -> str:
    return subprocess.run(
        ["dparse", *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def train(data: Path, out: Path, run: str, extra: list[str]) -> None:
    track, system = run.split("-")
    treebank, dev, text, _ = TRACKS[track]
    command = ["dparse", "train", "--train", str(data / treebank), "-o", str(out / f"{run}.dparse")]
    command += ["--dev", str(data / dev)] if dev else []
    command += ["--unlabeled", str(data / text)] if text and system not in ("raw", "encoder") else []
    command += [
        word.format(teacher=out / f"{track}-encoder.dparse")
        for word in f"{PRUNING} {SYSTEMS[system]}".split()
    ] + extra
    print(shlex.join(command), flush=True)
    started = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        sys.exit(f"{run}: training failed")
    print(
        f"{run}: {(time.monotonic() - started) / 60:.1f} min,",
        f"{(usage.ru_utime + usage.ru_stime) / 60:.1f} min of CPU time,",
        f"{usage.ru_maxrss / 1e6:.1f} GB of memory,",
        f"a model of {(out / f'{run}.dparse').stat().st_size / 1e6:.1f} MB",
    )


def evaluate(data: Path, out: Path, run: str) -> None:
    track, system = run.split("-")
    for name, files in TRACKS[track][3].items():
        gold, parsed = out / f"{track}.{name}.gold", out / f"{run}.{name}.parsed"
        gold.write_bytes(b"".join(gzip.decompress((data / file).read_bytes()) for file in files))
        dparse("parse", "-m", out / f"{run}.dparse", gold, "-o", parsed)
        scores = json.loads(dparse("score", gold, parsed, "--json"))
        keys = [key for key in FIGURES if scores[key] and (scores["sem_f1"] or key != "macro_f1")]
        print(f"{run} on {name}:", ", ".join(f"{key} {scores[key]:.2f}" for key in keys))
        if system != "raw":
            changes = json.loads(
                dparse("compare", gold, out / f"{track}-raw.{name}.parsed", parsed, "--json")
            )
            for key in (key for key in ("las", "sem_f1", "macro_f1") if key in keys):
                print(f"  {key} against raw: {changes[key]['difference']:+.2f}, p {changes[key]['p']:.4f}")
        if scores["sem_f1"] and system == "raw":
            found = parsed.with_suffix(".predicted")
            dparse("parse", "-m", out / f"{run}.dparse", gold, "-o", found, "--predicates", "predict")
            sem_f1 = json.loads(dparse("score", gold, found, "--json"))["sem_f1"]
            print(f"  with predicted predicates: sem_f1 {sem_f1:.2f}")


def main(arguments: list[str]) -> None:
    end = [*arguments, "--"].index("--")
    if end < 3:
        sys.exit(__doc__)
    data, out = map(Path, arguments[:2])
    out.mkdir(parents=True, exist_ok=True)
    for run in arguments[2:end]:
        train(data, out, run, arguments[end + 1 :])
        evaluate(data, out, run)
        sys.stdout.flush()


if __name__ == "__main__":
    main(sys.argv[1:])
