from amuse_py.taskfile.axes import Axes


def expanded(step):
    return [(dict(v.axes), v.value) for v in Axes().expand(step, ("steps", 0))]


def test_axes_multiply_and_take_the_name_of_their_key():
    variants = expanded({"frame": {"each": [512, 1024]}, "window": {"seconds": {"each": [2, 4]}}})
    assert len(variants) == 4
    assert variants[1] == (
        {"frame": "512", "seconds": "4"},
        {"frame": 512, "window": {"seconds": 4}},
    )


def test_axes_with_one_explicit_name_move_together():
    step = {
        "a": {"each": {"x": 1, "y": 2}, "as": "size"},
        "b": [{"each": {"y": 20, "x": 10}, "as": "size"}],
    }
    assert expanded(step) == [
        ({"size": "x"}, {"a": 1, "b": [10]}),
        ({"size": "y"}, {"a": 2, "b": [20]}),
    ]


def test_an_axis_inside_an_option_belongs_to_that_option_alone():
    step = {"classifier": {"each": ["c45", {"name": "knn", "neighbours": {"each": [1, 3]}}]}}
    assert [labels for labels, _ in expanded(step)] == [
        {"classifier": "c45"},
        {"classifier": "knn", "neighbours": "1"},
        {"classifier": "knn", "neighbours": "3"},
    ]


def test_labels_show_parameters_only_where_names_do_not_suffice():
    options = [
        {"name": "knn", "k": 1},
        {"name": "knn", "k": 3},
        {"name": "svm", "c": 2},
        ["a", "b"],
        [],
    ]
    labels = [labels["x"] for labels, _ in expanded({"x": {"each": options}})]
    assert labels == ["knn(k=1)", "knn(k=3)", "svm", "a+b", "none"]
