"""Non-ASCII names in CSV files and on stdout."""

import codecs
import os
from pathlib import Path

import pytest

from tests.helpers import cli, read_rows, write_sequence, write_walks


def has_bom(path):
    return Path(path).read_bytes().startswith(codecs.BOM_UTF8)


@pytest.mark.parametrize(("name", "directory"), [("Tür", "clips"), ("door", "Tür"), ("door", "clips")])
def test_the_event_table_has_a_bom_for_non_ascii_clip_paths(name, directory):
    write_walks(f"{name}.mkv", 3, 12, seconds=18)
    cli("events", f"{name}.mkv", "-m", "mog2", "-o", "e.csv", "--clips", directory)
    rows = read_rows("e.csv")
    assert [row["event"] for row in rows] == ["1", "2"]
    assert rows[0]["clip"] == f"{directory}/{name}_event0001.mp4"
    assert has_bom("e.csv") == ("Tür" in (name, directory))


@pytest.mark.parametrize(
    ("line", "zone", "unit", "expected_files"),
    [("Tür", "left", "µm", ["c.csv", "s.csv"]), ("door", "Süd", "m", ["s.csv"]), ("door", "left", "m", [])],
)
def test_only_track_tables_with_non_ascii_names_have_a_bom(line, zone, unit, expected_files):
    write_walks("Tür.mkv", 3, seconds=7)
    names = [f"--line={line}=50%,0 50%,100%", f"--zone={zone}=0,0,50%,100%", f"--units=2px/{unit}"]
    outputs = "--crossings c.csv --summary s.csv -o t.txt -o t.csv".split()
    cli("track", "Tür.mkv", "-m", "mog2", *names, *outputs)
    assert list(filter(has_bom, outputs[1::2])) == expected_files
    assert read_rows("c.csv")[0]["line"] == line
    assert read_rows("s.csv")[0]["unit"] == unit


@pytest.mark.parametrize("name", ["Tür", "door"])
def test_batch_and_score_tables_have_a_bom_for_non_ascii_names(name):
    write_sequence(name)
    cli("batch", name, "-m", "mog2", "-o", "out")
    cli("evaluate", f"{name}/groundtruth", name, "--csv", "s.csv", "--per-frame", "f.csv")
    for path, column in (("out/summary.csv", "input"), ("s.csv", "name"), ("f.csv", "sequence")):
        assert has_bom(path) == (name == "Tür")
        assert name in read_rows(path)[0][column]


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [("cp1252", r"Tür\u7384"), ("cp1252:surrogateescape", r"Tür\u7384"), ("utf-8", "Tür玄")],
)
def test_stdout_escapes_what_it_cannot_encode(encoding, expected):
    write_sequence("Tür玄")
    environment = {**os.environ, "PYTHONIOENCODING": encoding}
    result = cli("compare", "Tür玄", "-m", "mog2", env=environment, encoding=encoding.split(":")[0])
    assert expected in result.stdout
