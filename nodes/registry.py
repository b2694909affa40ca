"""Every node type. Adding a node is one file and one line here; a type is imported when a flow first names it."""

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
    "explore": "nodes.explore.explore:Explore",
    "save": "nodes.explore.save:Save",
    "formula": "nodes.modify.formula:Formula",
    "roles": "nodes.modify.roles:Roles",
    "replace": "nodes.modify.replace:Replace",
    "filter": "nodes.modify.filter:Filter",
    "impute": "nodes.modify.impute:Impute",
    "transform": "nodes.modify.transform:Transform",
    "bin": "nodes.modify.bin:Bin",
    "pool": "nodes.modify.pool:Pool",
    "select": "nodes.modify.select:Select",
    "pca": "nodes.modify.pca:Pca",
    "model": "nodes.model.model:Model",
    "ensemble": "nodes.model.ensemble:Ensemble",
    "decision": "nodes.assess.decision:Decision",
    "assess": "nodes.assess.assess:Assess",
    "score": "nodes.score.score:Score",
}


def node_class(name: str) -> type[Node]:
    return resolve_name(TYPES[name])
