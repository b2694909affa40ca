"""Every node type and learner. Adding one is a file and a line here; it is imported when it is first needed."""

from pkgutil import resolve_name

from nodes.base import Node

TYPES = {
    "source": "nodes.read.source:Source",
    "where": "nodes.sample.where:Where",
    "join": "nodes.sample.join:Join",
    "append": "nodes.sample.append:Append",
    "partition": "nodes.sample.partition:Partition",
    "sample": "nodes.sample.sample:Sample",
    "oversample": "nodes.sample.oversample:Oversample",
    "undersample": "nodes.sample.undersample:Undersample",
    "reweight": "nodes.sample.reweight:Reweight",
    "reject_inference": "nodes.model.reject_inference:RejectInference",
    "explore": "nodes.explore.explore:Explore",
    "cluster": "nodes.modify.cluster:Cluster",
    "save": "nodes.explore.save:Save",
    "formula": "nodes.modify.formula:Formula",
    "roles": "nodes.modify.roles:Roles",
    "replace": "nodes.modify.replace:Replace",
    "filter": "nodes.modify.filter:Filter",
    "impute": "nodes.modify.impute:Impute",
    "transform": "nodes.modify.transform:Transform",
    "bin": "nodes.modify.bin:Bin",
    "pool": "nodes.modify.pool:Pool",
    "encode": "nodes.modify.encode:Encode",
    "select": "nodes.modify.select:Select",
    "pca": "nodes.modify.pca:Pca",
    "model": "nodes.model.model:Model",
    "ensemble": "nodes.model.ensemble:Ensemble",
    "decision": "nodes.assess.decision:Decision",
    "assess": "nodes.assess.assess:Assess",
    "score": "nodes.score.score:Score",
}
LEARNERS = {
    "regression": "nodes.model.learners.regression:Regression",
    "tree": "nodes.model.learners.tree:Tree",
    "neural": "nodes.model.learners.neural:Neural",
    "boosting": "nodes.model.learners.boosting:Boosting",
    "auto": "nodes.model.learners.auto:Auto",
    "xgboost": "nodes.model.learners.xgboost:XGBoost",
    "forest": "nodes.model.learners.forest:Forest",
    "svm": "nodes.model.learners.svm:Svm",
    "knn": "nodes.model.learners.knn:Knn",
    "scorecard": "nodes.model.learners.scorecard:Scorecard",
    "rusboost": "nodes.model.learners.rusboost:RusBoost",
    "underbagging": "nodes.model.learners.underbagging:Underbagging",
    "balanced_forest": "nodes.model.learners.balanced_forest:BalancedForest",
    "easy_ensemble": "nodes.model.learners.easy_ensemble:EasyEnsemble",
    "estimator": "nodes.model.learners.estimator:Estimator",
}

RIVALS = {"saved": "nodes.score.rivals:Saved", "column": "nodes.score.rivals:ScoreColumn"}  # methods that fit nothing


def node_class(name: str) -> type[Node]:
    """The class of a node type."""
    return resolve_name(TYPES[name])
