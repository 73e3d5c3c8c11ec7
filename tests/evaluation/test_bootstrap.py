import numpy as np

from tests.support import overall, write_vectors


def test_repeating_each_groups_track_does_not_narrow_the_interval(run, tmp_path):
    """Resampling tracks in place of groups would make it five times narrower."""
    rng, widths = np.random.default_rng(0), []
    labels = np.arange(40) % 2
    x = rng.normal(size=(40, 2)) + labels[:, None]
    for copies in (1, 25):
        rows = np.arange(40).repeat(copies)
        noisy = x[rows] + rng.normal(0, 1e-3, (len(rows), 2))
        vectors = write_vectors(tmp_path / "v.csv", noisy, label=labels[rows], artist=rows)
        (score,) = overall(
            run(
                {"type": "dataset", "vectors": vectors, "group": "artist"},
                {"type": "training", "classifier": "naive_bayes"},
                {"type": "validation"},
            )
        )
        widths.append(score["high"] - score["low"])
    assert widths[1] > 0.7 * widths[0]
