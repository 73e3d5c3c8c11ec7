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
        ("csv", "0.0,1,1.5,A:min\n1.5,2,2.5,fast part\n"),
        ("csv", "0.0,1,1.5,A:min\n1.5,7,2.5,fast part\n"),
        ("csv", "0,1.5,1.5,A:min\n1.5,4,2.5,fast part\n"),
        ("txt", "0\t1.5\t0.9\tA:min\n1.5\t4\t0.8\tfast part\n"),
        ("txt", "0\t1.5\tA:min\t0.9\n1.5\t4\tfast part\t1\n"),
        ("csv", "label,start,end\nA:min,0,1.5\nfast part,1.5,4\n"),
        ("csv", "label,start,end\nA:min,0,1.5\nfast part,1.5,4\nTotal,1.5,5.5\n"),
        ("csv", "label,start,finish\n-,s,s\nA:min,0,1.5\nfast part,1.5,4\n"),
        ("csv", "A:min,0,1.5\nfast part,1.5,4\n"),
        ("csv", "Take 2;;\n;;\nEnd;Name;Start\n0:01,5;A:min;0:00\n;;\n0:04.000;fast part;0:01.5"),
        ("csv", "file,t_start,t_end,event\na.wav,0,1.5,A:min\na.wav,1.5,4,fast part\n"),
        ("csv", "start_ms,end_ms,label\n0,1500,A:min\n1500,4000,fast part\n"),
        ("csv", "Anfang;Ende;Teil\r0;1,5;A:min\r1,5;4;fast part\r"),
        ("csv", "#,Name,Start,End,Length\nR1,A:min,0,1.5,1.5\nR2,fast part,1.5,4,2.5\n"),
        ("csv", "Name\tStart\tDuration\tType\nA:min\t0\t1.5\tCue\nfast part\t1.5\t2.5\tCue\n"),
        ("csv", "start,end,label_id,label\n0,1.5,7,A:min\n1.5,4,8,fast part\n"),
        ("lab", "0 15000000 A:min -23.5 x\n15000000 40000000 fast part -9\n"),
        ("jams", jams(segment=[(a, b, {"label": x, "level": 0}) for a, b, x in REGIONS])),
        ("json", json.dumps([{"label": x, "start": a, "end": b} for a, b, x in REGIONS])),
        ("jams", jams(beat=[(1, 1, 1)], chord=REGIONS)),
    ],
)
def test_regions_become_segments(files, listed, suffix, text):
    files({f"m/rock/a.{suffix}": text}, "m/rock/a.wav", "m/rock/b.wav")
    dataset = listed(folder="m", annotations=f"{{stem}}.{suffix}")
    assert segments(dataset) == REGIONS
    assert dataset.metadata["source_label"] == ["rock", "rock"]
    assert "1 tracks without an annotated region: rock/b.wav" in dataset.notes[-1]


def test_headings_in_camel_case_name_regions_that_overlap(files, listed):
    files({"m/a.csv": "timeStart,timeEnd,label\n0,3,voice\n1,2,drums\n"}, "m/a.wav")
    dataset = listed(folder="m", annotations="{stem}.csv")
    assert segments(dataset) == [(0, 3, "voice"), (1, 2, "drums")]


def test_one_region_of_sonic_visualiser_has_a_duration(files, listed):
    files({"m/a.csv": "0.0,1,12.0,verse"}, "m/a.wav")
    assert segments(listed(folder="m", annotations="{stem}.csv")) == [(0, 12, "verse")]


@pytest.mark.parametrize("text", ["0 1 2\n1 2 1\n2 3 2\n", "0,1,2\n1,2,1\n2,3,2\n"])
def test_labels_may_be_numbers(files, listed, text):
    files({"m/a.txt": text}, "m/a.wav")
    found = segments(listed(folder="m", annotations="{stem}.txt"))
    assert found == [(0, 1, "2"), (1, 2, "1"), (2, 3, "2")]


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
        ("a.lab", "0 1 x\n1 soon y\n", "a.lab, row 2, column '2': 'soon' is not a number"),
        ("a.lab", "0 1 x\n5 2 y\n", "a.lab, row 2: a region cannot run from 5 s to 2 s"),
        ("a.lab", "time,S1,S2\n0,0.8,0.1\n0.5,0.9,0.2\n1,0.9,0.7\n", "a.lab holds curves"),
        ("a.csv", "0.01,440.0\n0.02,441.5\n0.03,445.0\n", "a.csv holds curves"),
        ("a.txt", "0.52\n0.93\n1.71\n", "a.txt holds curves or points"),
        ("a.csv", "1,0.5,2,verse\n2,2,3.5,chorus\n", "three columns of numbers. Add a header"),
        ("a.csv", "verse,0m10s,0m20s\n", "a.csv holds no times that can be read"),
        ("a.csv", "a.wav,0,1,x\nb.wav,0,2,y\n", "regions of several files: a.wav, b.wav"),
        ("a.csv", "name,start,end,part\na,0,1,x\na,1,2,y\n", "several columns of text: name, part"),
        ("a.csv", "start;fin;label\n0;3;voice\n1;2;drums\n", "'fin' may hold the ends"),
        ("a.csv", "start,end,label\n-0:10,0:20,intro\n", "cannot run from -10 s"),
        ("a.csv", "start,end,label\n", "no annotation file has a region"),
        ("a.lab", "", "no annotation file has a region"),
        ("a.jams", "[]", "a.jams is no JAMS file"),
        ("b.lab", "0 1 x", "no track has an annotation file, such as a.lab"),
    ],
)
def test_a_faulty_annotation_is_named(files, listed, name, text, message):
    files({f"m/{name}": text}, "m/a.wav")
    with pytest.raises(InvalidInputError, match=message):
        listed(folder="m", annotations="{stem}" + name[1:])
