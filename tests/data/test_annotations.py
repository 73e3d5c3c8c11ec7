import json

import pytest

from amuse_py.plugin import InvalidInputError

REGIONS = [(0, 1.5, "A:min"), (1.5, 4, "fast part")]


def jams(**namespaces):
    annotations = [
        {"namespace": name, "data": [{"time": a, "duration": b - a, "value": v} for a, b, v in own]}
        for name, own in namespaces.items()
    ]
    return json.dumps({"annotations": annotations})


def segments(dataset):
    return [
        (t.start, t.end, x) for t, x in zip(dataset.tracks, dataset.metadata["label"], strict=True)
    ]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (
            "txt",
            "0.000000\t1.500000\tA:min\r\n\\\t100\t200\r\n1.5\t4\tfast part\r\n2\t2\tpoint\r\n",
        ),
        ("txt", "0,000000\t1,500000\tA:min\n1,5\t4,0\tfast part\n".encode("utf-16")),
        ("txt", "0.0\tA:min\n1.5\tfast part\n4.0\tEnd"),
        ("lab", "0 1.5 A:min\n\n1.5e0  4.0 fast part\n"),
        ("lab", "0 15000000 A:min\n15000000 40000000 fast part\n"),
        ("csv", 'start,end,label\n0,1.5,A:min\n1.5,4,"fast part"\n'),
        ("txt", '"0";"1,5";"A:min"\n"1,5";"4";"fast part"\n'),
        ("csv", "onset,duration,by,label\n0,1.5,me,A:min\n1.5,2.5,me,fast part\n"),
        ("lab", "0.000\t1.500\t\tA:min\n1.500\t4.000\t\tfast part\n"),
        ("lab", "0\t1.5 A:min\n1.5\t4 fast part\n"),
        ("lab", "0\t1.5\tA:min\n1.5 4 fast part\n"),
        ("csv", "TIME,VALUE,DURATION,LABEL\n0,7,1.5,A:min\n1.5,9,2.5,fast part\n"),
        ("csv", "start,label,end\n0,A:min,1.5\n1.5,fast part,4\n"),
        ("csv", "time,label\n0,A:min\n1.5,fast part\n4,End\n"),
        ("csv", "time,value,label\n0,7,A:min\n1.5,9,fast part\n4,9,End\n"),
        ("jams", jams(beat=[(1, 1, 1)], chord=REGIONS)),
    ],
)
def test_regions_become_segments(files, listed, suffix, text):
    files({f"m/rock/a.{suffix}": text}, "m/rock/a.wav", "m/rock/b.wav")
    dataset = listed(folder="m", annotations=f"{{stem}}.{suffix}")
    assert segments(dataset) == REGIONS
    assert dataset.metadata["source_label"] == ["rock", "rock"]
    assert "1 tracks without an annotated region: rock/b.wav" in dataset.notes[-1]


def test_a_namespace_chooses_among_annotations(files, listed):
    files({"labels/rock/a.jams": jams(chord=REGIONS, key=[(0, 4, "C")])}, "m/rock/a.wav")
    keys = {"folder": "m", "annotations": "labels/{folder}/{stem}.jams"}
    with pytest.raises(InvalidInputError, match='"namespace": chord, key'):
        listed(**keys)
    assert segments(listed(**keys, namespace="key")) == [(0, 4, "C")]


def test_labels_without_times_are_a_list_for_the_whole_track(files, listed):
    files({"m/a.txt": "gel\t\nvoi\t\n"}, "m/a.wav")
    assert segments(listed(folder="m", annotations="{stem}.txt")) == [(0, float("inf"), "gel;voi")]


def test_one_label_track_as_a_table(files, listed):
    files({"show.txt": "0\t1.5\tA:min\n1.5\t4\tfast part\n"}, "show.wav")
    dataset = listed(table="show.txt", header=["start", "end", "label"], path="show.wav")
    assert segments(dataset) == REGIONS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.lab", "0 1 x\n1 soon y\n", "a.lab, line 2: 'soon' is no time"),
        ("a.lab", "0 1 x\n5 2 y\n", "a.lab, line 2: a region cannot run from 5 s to 2 s"),
        ("a.lab", "", "no annotation file has a region"),
        ("a.jams", "[]", "a.jams is no JAMS file"),
        ("b.lab", "0 1 x", "no track has an annotation file, such as a.lab"),
    ],
)
def test_a_faulty_annotation_is_named(files, listed, name, text, message):
    files({f"m/{name}": text}, "m/a.wav")
    with pytest.raises(InvalidInputError, match=message):
        listed(folder="m", annotations="{stem}" + name[1:])
