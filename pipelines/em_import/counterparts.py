"""For each Enterprise Miner tool, the nodes that do its work, in order. Those that set roles are in roles.py."""

from collections.abc import Callable

from pipelines.em_import import models, modify, rows
from pipelines.em_import.diagram import Spec, Tool
from pipelines.em_import.models import model

type Counterpart = Callable[[Tool], list[Spec]]


def _shown(*specs: Spec) -> Counterpart:
    """For a tool whose settings choose what is shown or stored, and change no result."""

    def counterpart(tool: Tool) -> list[Spec]:
        for settings in (tool.settings, tool.attributes, tool.files):
            settings.clear()
        return list(specs)

    return counterpart


COUNTERPARTS: dict[str, Counterpart] = {
    "Partition": rows.partition,
    "HPDMPartition": rows.partition,
    "Sample": rows.sample,
    "Filter": rows.filter_,
    "Append": lambda tool: [{"type": "append"}],
    **dict.fromkeys(["StatExplore", "HPDMExplore", "GraphExplore", "MultiPlot", "DMDB"], _shown({"type": "explore"})),
    "Cluster": modify.cluster,
    "Profile": _shown(),  # `cluster` profiles its own segments
    "Replace": modify.replace,
    "Impute": modify.impute,
    "HPDMImpute": modify.impute,
    "Transform": modify.transform,
    "HPDMTransform": modify.transform,
    "Binning": modify.binning,
    "IGN": modify.grouping,
    "VariableSelection": modify.selection,
    "PrincipalComponents": lambda tool: [{"type": "pca"}],
    "Regression": model("regression", models.stepwise),
    "HPDMReg": model("regression", models.stepwise),
    "LARS": model("regression", models.lasso),
    "DecisionTree": model("tree", models.pruning, depth="Maxdepth", leaf_size="LeafSize"),
    "HPTree": model("tree", depth="MaxDepth", leaf_size="HLeafSize"),
    "NeuralNetwork": model("neural", hidden="Hidden", seed="InitialSeed"),
    "HPDMNeural": model("neural", hidden="Hidden"),
    "AutoNeural": model("neural", models.searched),
    "Boost": model("boosting", trees="Iterations", depth="MaxDepth", learning_rate="Shrinkage", seed="Seed"),
    "HPDMForest": model("forest", trees="MaxTrees", depth="MaxDepth", leaf_size="LeafSize", seed="Seed"),
    "HPDMSVM": model("svm", c="Penalty"),
    "MBR": model("knn", k="NumberOfNeighbors"),
    "Scorecard": model("scorecard", models.scaling, points="scorecardPoints", odds="odds"),
    "RejectInference": models.reject_inference,
    "Ensemble": models.ensemble,
    "Cutoff": models.cutoff,
    "ModelCompare": models.comparison,
    "Score": lambda tool: [{"type": "score"}],
    "EMSave": _shown({"type": "save"}),
    "Reporter": _shown(),
    "ControlPoint": _shown(),
}
# What to write in place of a tool that has no counterpart.
WAYS_OUT = {
    "SASCode": "SAS Code cannot run here. Most of it can be written as a `formula`, `where` or `oversample` node.",
    "Merge": "Write a `join` node.",
}
