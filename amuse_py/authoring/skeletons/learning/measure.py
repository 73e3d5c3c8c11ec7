from amuse_py.plugin import Floats, Measure, Outcome


class Skeleton(Measure):
    """The Jaccard index, TP / (TP + FP + FN)."""

    name = "skeleton"
    needs_scores = False

    def per_class(self, outcome: Outcome) -> Floats:
        hits, false_alarms, misses, _ = outcome.counts
        return hits / (hits + false_alarms + misses)
