"""Trees as nested cases."""

from nodes.stats.trees import Trees
from pipelines.export.terms import Term, Test, case, constant, total


def tree_sums(scorer: Trees, inputs: list[Term]) -> list[Term]:
    """A term for each of the `trees` scorer's outputs."""
    roots, feature, threshold, missing_left, left, right, value = (
        each.tolist()
        for each in (
            scorer.roots,
            scorer.feature,
            scorer.threshold,
            scorer.missing_left,
            scorer.left,
            scorer.right,
            scorer.value,
        )
    )
    order = list(roots)
    for node in order:
        order += (left[node], right[node]) if feature[node] >= 0 else ()
    size = [1] * len(feature)
    for node in reversed(order):
        size[node] += size[left[node]] + size[right[node]] if feature[node] >= 0 else 0

    def goes(node: int, leftward: bool) -> Test:
        x, cut = inputs[feature[node]], constant(threshold[node])
        test = ("<=", x, cut) if leftward else ("<", cut, x)
        return ("or", test, ("missing", x)) if bool(missing_left[node]) == leftward else test

    def below(node: int) -> Term:
        # Only the smaller side nests, so nesting grows with the logarithm of a tree's size, however deep it is.
        branches = []
        while feature[node] >= 0:
            leftward = size[left[node]] <= size[right[node]]
            small, large = (left[node], right[node]) if leftward else (right[node], left[node])
            branches.append((goes(node, leftward), below(small)))
            node = large
        return case(branches, constant(value[node]))

    outputs = scorer.outputs
    return [total([below(root) for root in roots[output::outputs]]) for output in range(outputs)]
