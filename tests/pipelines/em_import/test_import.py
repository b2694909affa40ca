from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np
import pytest
import yaml

from nodes.faults import Fault
from nodes.sample.dealing import deal_as_sas
from pipelines.em_import import import_diagram
from pipelines.em_import.counterparts import COUNTERPARTS
from pipelines.execution.runner import run_in_memory
from tests.tables import loans

DECISIONS = """<EmTargetAttributes><bad>
<DecData><Data>
<Obs bad="1" DECPRIOR="0.05" DECISION1="0" DECISION2="9"/><Obs bad="0" DECPRIOR="0.95" DECISION1="1" DECISION2="0"/>
</Data></DecData>
<DecMeta><Data>
<Obs _TYPE_="MATRIX" LEVEL="LOSS" USE="Y"/><Obs _TYPE_="TARGET" VARIABLE="bad" LEVEL="BINARY" EVENT="1"/>
<Obs _TYPE_="DECPRIOR" VARIABLE="DECPRIOR" USE="Y"/>
<Obs _TYPE_="DECISION" VARIABLE="DECISION1" LABEL="refuse" USE="Y"/>
<Obs _TYPE_="DECISION" VARIABLE="DECISION2" LABEL="lend" USE="Y"/>
</Data></DecMeta></bad></EmTargetAttributes>"""


def tool(component, *variables, inside="<Empty/>", title=None, **settings):
    node = Element("NODE", COMPONENT=component, ID=title or component, DESCRIPTION=title or component)
    properties = SubElement(node, "PROPERTIES", {key: str(value) for key, value in settings.items()})
    properties.append(fromstring(inside))
    attributes = SubElement(properties, "EmVariableAttributes")
    for name, attribute, value in variables:
        SubElement(attributes, "DELTA", Variable=name, AttributeName=attribute, AttributeValue=value)
    return node


def data(*variables, **more):
    return tool(
        "FileImport", ("bad", "ROLE", "TARGET"), *variables, Role="TRAIN", IFileName=r"J:\a b\loans.csv", **more
    )


SPLIT = tool("Partition", TrainPct=70, ValidatePct=30, TestPct=0, RandomSeed=7)


@pytest.fixture
def imported(tmp_path):
    """Import chains of tools, and leave the flow beside its data."""

    def of(*chains):
        root = Element("_ROOT_")
        space = SubElement(root, "Workspace")
        SubElement(space, "NODES").extend(list(dict.fromkeys(node for chain in chains for node in chain)))
        for first, second in (pair for chain in chains for pair in pairwise(chain)):
            SubElement(space, "CONNECTION", FROM=first.get("ID"), TO=second.get("ID"))
        (tmp_path / "diagram.xml").write_bytes(tostring(root, "utf-8"))
        text, left_out = import_diagram(tmp_path / "diagram.xml")
        (tmp_path / "flow.yaml").write_text(text, "utf-8")
        loans(600).to_csv(tmp_path / "loans.csv", index=False)
        return yaml.safe_load(text)["nodes"], "\n".join(left_out)

    return of


@pytest.mark.parametrize("name", ["PredictiveModeling", "HPPredictiveModeling"])
def test_the_home_equity_diagrams_run_once_the_path_is_set(name, public):
    flow = yaml.safe_load(import_diagram(public / "em_diagrams" / f"{name}.xml")[0])
    (source,) = (node for node in flow["nodes"].values() if node["type"] == "source")
    source["path"] = public / "hmeq.csv"
    outcome = run_in_memory(flow, 1)
    assert len(outcome.candidates) == 3
    assert (outcome.table.partition == deal_as_sas(np.arange(5960), outcome.table.y, [0.7, 0.3, 0], 12345)).all()


def test_the_scorecard_diagram_keeps_its_roles_and_its_reversed_scale(public):
    text, left_out = import_diagram(public / "em_diagrams" / "ReverseScorecard.xml")
    nodes = yaml.safe_load(text)["nodes"]
    source = nodes["cs_accepts"]
    assert (source["target"], source["weight"], source["levels"]["REGN"], left_out) == ("GB", "_freq_", "nominal", [])
    assert [nodes[name]["double"] for name in nodes["compare"]["from"]] == [20, -20]


def test_sas_code_and_changed_settings_are_named_and_the_edges_close_over_them(imported):
    tree = tool("DecisionTree", ("job", "ORDER", "DESC"), Maxdepth=3, Maxbranch=4, SigLevel="0.20", Novel="x", Nrules=9)
    formulas = "<EmFileProperties><FORMULA><Data><Obs/></Data></FORMULA></EmFileProperties>"
    shape = tool("Transform", DefaultMethod="BEST", inside=formulas)
    nodes, left_out = imported([data(Password="secret"), tool("SASCode", title="Redraw"), SPLIT, shape, tree])
    shares = {"train": 0.7, "validation": 0.3, "seed": 7}
    assert nodes["partition"] == {"type": "partition", "from": "file_import", "method": "sas"} | shares
    assert nodes["decision_tree"] == {"type": "model", "from": "partition", "method": "tree", "depth": 3}
    code, transform, settings = left_out.splitlines()
    assert code.startswith('"Redraw" (SASCode): the whole node. SAS Code')
    assert transform.endswith(": DefaultMethod=BEST; its FORMULA table or code.")
    assert settings.endswith(": Maxbranch=4; Novel=x; ORDER of job (DESC).")


def test_every_counterpart_gives_a_flow_that_runs(imported, tmp_path):
    preparing = [
        tool("Append"),
        tool("Metadata", ("lines", "NEWLEVEL", "ORDINAL")),
        SPLIT,
        tool("StatExplore", Anything="Y"),
        tool("Sample", Method="DEFAULT", StratifyCriterion="LEVELBASED", LevelSampleProportion=40),
        tool("Filter", IntervalFilterMethod="MADS", MADSCutoff=12, ClassFilterMethod="MINPCT", MinPercent=0.01),
        tool("Replace", CalcMethod="PERCENTS", PercentsCutoff=1, ReplaceMethod="MISSING"),
        tool("Impute", ("REP_amount", "METHOD", "CONSTANT"), DefaultNum=5, Indicator="UNIQUE", IndicatorRole="INPUT"),
        tool("HPDMImpute", MethodInterval="MEDIAN"),
        tool("Transform", ("IMP_REP_amount", "METHOD", "LOG"), DefaultClassMethod="GROUP", GroupCutoff=0.1),
        tool("Drop", ("owner", "DROP", "Y")),
        tool("VariableSelection", TargetModel="RSQUARE", MinR2=0.001),
        tool("PrincipalComponents"),
        tool("Binning", BinMethod="BUCKET", NumBins=6),
        tool("IGN", VarSelMethod="INFOVAL", InfoValCutoff=0.02, MaxBranch=4),
        tool("ControlPoint"),
    ]
    learners = "Regression HPDMReg DecisionTree HPTree NeuralNetwork HPDMNeural Boost HPDMForest HPDMSVM MBR Scorecard"
    blend, compare = tool("Ensemble"), tool("ModelCompare", SelectionCriteria="_ASE_")
    chains = [[data(), *preparing], [data(title="More"), preparing[0]]]
    chains += [[preparing[-1], tool(name), blend, compare] for name in learners.split()]
    chains += [
        [compare, score := tool("Score")],
        [tool("FileImport", Role="SCORE", IFileName="new.csv", title="N"), score],
    ]
    assert COUNTERPARTS.keys() - {node.get("COMPONENT") for chain in chains for node in chain} == {
        "DataSource",
        "HPDMPartition",
        "RejectInference",
    }
    nodes, _ = imported(*chains)
    assert nodes["sample"] == {"type": "undersample", "from": "stat_explore", "share": 0.4}
    assert nodes["transform"]["columns"] == {"amount": "log"} and nodes["impute"]["flags"]
    loans(50, seed=1).to_csv(tmp_path / "new.csv", index=False)
    outcome = run_in_memory(tmp_path / "flow.yaml", 1)
    assert len(outcome.candidates) == 12 and len(outcome.steps[-1].files["scores.csv"]) == 50


def test_priors_a_loss_matrix_and_a_models_own_inputs_are_carried_over(imported, tmp_path):
    source = data(("owner", "ROLE", "SEGMENT"), inside=DECISIONS)
    nodes, left_out = imported([source, SPLIT, tool("Regression", ("job", "USE", "N"))])
    assert nodes["file_import"]["prior"] == {"1": 0.05, "0": 0.95} and "ROLE of owner (SEGMENT)" in left_out
    fitted = run_in_memory(tmp_path / "flow.yaml", 1).candidates[0].fitted
    assert fitted.decision.cutoff == pytest.approx(1 / (1 + 9)) and set(fitted.needs) == {"ratio", "amount", "lines"}


def test_text_from_the_diagram_stays_text(imported):
    titles = ["회귀\nseed: 1", "Yes", "yes", "010"]
    nodes, left_out = imported([data(), *(tool("Impute", title=title, Odd="a\u2028b: c") for title in titles)])
    assert list(nodes) == ["file_import", "회귀_seed_1", "yes", "yes_2", "010"] and len(left_out.splitlines()) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "{file}">]><a>&e;</a>', "DOCTYPE"),
        ('<!DOCTYPE a [<!ENTITY e "ee"><!ENTITY f "&e;&e;">]><a>&f;</a>', "DOCTYPE"),
        ("BAD,LOAN", "cannot be read as XML"),
        ("<html/>", "no Enterprise Miner diagram"),
        ('<a><Workspace><NODES><NODE ID="a"/></NODES><CONNECTION FROM="a" TO="a"/></Workspace></a>', "damaged"),
        ('<a><Workspace><NODES><NODE ID="a"/></NODES></Workspace></a>', "no training data"),
    ],
)
def test_what_is_no_diagram_is_refused(text, message, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    (tmp_path / "diagram.xml").write_text(text.format(file=(tmp_path / "private.txt").as_uri()))
    with pytest.raises(Fault, match=message):
        import_diagram(tmp_path / "diagram.xml")


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"InferenceMethod": "FUZZY", "RateIncrease": 2}, {"method": "fuzzy", "increase": 2}),
        ({"InferenceMethod": "PARCELING", "NumScoreBuckets": 25}, {"method": "parceling", "bands": 25}),
        ({"InferenceMethod": "HARDCUTOFF", "CutOffScore": 580}, {"method": "hard_cutoff", "cutoff": 1 / 16}),
    ],
)
def test_reject_inference_takes_the_accepts_from_their_one_partition(imported, tmp_path, settings, options):
    infer, card = tool("RejectInference", RejectRate=0.4, **settings), tool("Scorecard", scorecardPoints=600, odds=30)
    again = tool("Partition", title="Again"), tool("IGN", title="Regroup"), tool("Scorecard", title="All")
    rejects = tool("FileImport", Role="SCORE", IFileName="declined.csv", title="R")
    nodes, _ = imported([data(), SPLIT, tool("IGN"), card, infer, *again], [rejects, infer])
    assert (
        nodes["reject_inference"].items() >= (options | {"from": ["partition", "declined"], "reject_rate": 0.4}).items()
    )
    loans(80, seed=1).drop(columns="bad").to_csv(tmp_path / "declined.csv", index=False)
    assert len(run_in_memory(tmp_path / "flow.yaml", 1).candidates) == 2
