import re

import numpy as np
import pytest
import yaml

from nodes.faults import Fault
from nodes.sample.dealing import deal_as_sas
from pipelines.em_import import import_diagram
from pipelines.em_import.counterparts import COUNTERPARTS
from pipelines.execution.runner import run_in_memory
from tests.diagrams import SPLIT, data, diagram, file_table, table_for, tool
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


TARGETS = {
    **dict.fromkeys(["ClusterNodePredict", "EnsembleFullFlow", "HPPredictiveModeling", "PredictiveModeling"], "BAD"),
    **dict.fromkeys(["course_data_prep", "course_logistic", "course_networks", "course_trees"], "bad_loan"),
    **dict.fromkeys(["RejectInference", "ReverseScorecard"], "GB"),
    **dict.fromkeys(["course_donors", "donors_many_models"], "TargetB"),
    **{"RFtuning": "label", "course_credit_risk": "TARGET", "course_enrollment": "Enroll"},
    **{"course_organics": "ORGYN", "promotion": "TargetBuy"},
}


@pytest.fixture
def flows(tmp_path):
    """Import chains of tools, and leave the flows beside their data."""

    def of(*chains):
        (tmp_path / "diagram.xml").write_bytes(diagram(*chains))
        loans(600).to_csv(tmp_path / "loans.csv", index=False)
        found = import_diagram(tmp_path / "diagram.xml")
        for each in found:
            (tmp_path / f"flow{each.suffix}.yaml").write_text(each.text, "utf-8")
        return [(yaml.safe_load(each.text)["nodes"], "\n".join(each.left_out)) for each in found]

    return of


@pytest.fixture
def imported(flows):
    def of(*chains):
        [only] = flows(*chains)
        return only

    return of


@pytest.mark.parametrize(("name", "target"), TARGETS.items())
def test_each_real_diagram_keeps_its_target_and_runs(name, target, public, tmp_path):
    path, file = public / "em_diagrams" / f"{name}.xml", tmp_path / "table.csv"
    if target == "BAD":
        file = public / "hmeq.csv"
    else:
        table_for(path).to_csv(file, index=False)
    for each in import_diagram(path):
        flow = yaml.safe_load(each.text)
        for node in flow["nodes"].values():
            node |= {"path": file} if "path" in node else {}
            node |= {"trees": 10} if "trees" in node else {}
        outcome = run_in_memory(flow, 1)
        assert outcome.table.target.name == target and outcome.assessment.champion
        assert not re.search("SelectionTable|Viya|NEWVALUES|MAX_NORM", each.text)
    if name.endswith("PredictiveModeling"):
        assert (outcome.table.partition == deal_as_sas(np.arange(5960), outcome.table.y, [0.7, 0.3, 0], 12345)).all()


def test_the_scorecard_diagram_keeps_its_roles_and_its_reversed_scale(public):
    [flow] = import_diagram(public / "em_diagrams" / "ReverseScorecard.xml")
    nodes, left_out = yaml.safe_load(flow.text)["nodes"], flow.left_out
    source = nodes["cs_accepts"]
    assert (source["target"], source["weight"], source["levels"]["REGN"], left_out) == ("GB", "_freq_", "nominal", [])
    assert [nodes[name]["double"] for name in nodes["compare"]["from"]] == [20, -20]


def test_sas_code_and_changed_settings_are_named_and_the_edges_close_over_them(imported):
    tree = tool("DecisionTree", ("job", "ORDER", "DESC"), Maxdepth=3, Maxbranch=4, SigLevel="0.20", Novel="x", Nrules=9)
    shape = tool("Transform", DefaultMethod="MULTIPLE", inside=file_table("INTERACTION", {}))
    nodes, left_out = imported([data(Password="secret"), tool("SASCode", title="Redraw"), SPLIT, shape, tree])
    shares = {"train": 0.7, "validation": 0.3, "seed": 7}
    assert nodes["partition"] == {"type": "partition", "from": "file_import", "method": "sas"} | shares
    assert nodes["decision_tree"] == {"type": "model", "from": "partition", "method": "tree", "depth": 3}
    code, transform, settings = left_out.splitlines()
    assert code.startswith('"Redraw" (SASCode): the whole node. SAS Code')
    assert transform.endswith(": DefaultMethod=MULTIPLE; its INTERACTION table or code.")
    assert settings.endswith(": Maxbranch=4; Novel=x; ORDER of job (DESC).")


def test_every_counterpart_gives_a_flow_that_runs(imported, tmp_path):
    preparing = [
        tool("Append"),
        tool("Metadata", ("lines", "NEWLEVEL", "ORDINAL")),
        SPLIT,
        *(
            tool(name, Anything="Y")
            for name in ("StatExplore", "HPDMExplore", "GraphExplore", "MultiPlot", "DMDB", "EMSave")
        ),
        tool("Cluster", NumberClusterMethod="USER", MaxC=3, ClusvarRole="INPUT"),
        tool("Profile"),
        tool("HPDMTransform", ("ratio", "METHOD", "MAX_NORM")),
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
    learners += " LARS AutoNeural"
    blend, compare = tool("Ensemble"), tool("ModelCompare", SelectionCriteria="_ASE_")
    chains = [[data(), *preparing], [data(title="More"), preparing[0]]]
    chains += [[preparing[-1], tool(name), blend, compare] for name in learners.split()]
    chains += [
        [compare, score := tool("Score")],
        [tool("FileImport", Role="SCORE", IFileName="new.csv", title="N"), score],
    ]
    assert COUNTERPARTS.keys() - {node.get("COMPONENT") for chain in chains for node in chain} == {
        "Cutoff",
        "Reporter",
        "HPDMPartition",
        "RejectInference",
    }
    nodes, _ = imported(*chains)
    assert nodes["sample"] == {"type": "undersample", "from": "hpdm_transform", "share": 0.4}
    assert nodes["transform"]["columns"] == {"amount": "log"} and nodes["impute"]["flags"]
    loans(50, seed=1).to_csv(tmp_path / "new.csv", index=False)
    outcome = run_in_memory(tmp_path / "flow.yaml", 1)
    assert len(outcome.candidates) == 14 and len(outcome.steps[-1].files["scores.csv"]) == 50


def test_priors_a_loss_matrix_and_a_models_own_inputs_are_carried_over(imported, tmp_path):
    source = data(("owner", "ROLE", "SEGMENT"), inside=DECISIONS)
    nodes, left_out = imported([source, SPLIT, tool("Regression", ("job", "USE", "N"))])
    assert nodes["file_import"]["prior"] == {"1": 0.05, "0": 0.95} and not left_out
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


def test_a_target_is_found_by_its_profile_or_its_name_and_a_stale_profile_is_passed_over(imported):
    def source(*variables, **more):
        return imported([tool("FileImport", *variables, Role="TRAIN", **more), SPLIT, tool("Regression")])[0][
            "file_import"
        ]

    assert source(inside=DECISIONS)["target"] == "bad"
    assert source(("owner", "ROLE", "TARGET"), inside=DECISIONS).items() >= {"target": "owner"}.items()
    named = source(("TargetB", "LEVEL", "BINARY"), ("TargetD", "ROLE", "REJECTED"), ("number", "ROLE", "KEY"))
    assert named.items() >= {"target": "TargetB", "reject": ["TargetD"], "id": ["number"]}.items()


def test_each_target_and_each_partition_gets_a_flow(flows, tmp_path):
    source, other = data(), tool("Partition", title="Other", TrainPct=50, ValidatePct=50)
    amounts = tool(
        "Metadata", ("ratio", "NEWROLE", "TARGET"), ("ratio", "NEWLEVEL", "INTERVAL"), ("bad", "NEWROLE", "REJECTED")
    )
    compare = tool("ModelCompare", SelectionCriteria="_ASE_")
    found = flows(
        [source, other, tool("DecisionTree", Maxbranch=3), compare],
        [source, tool("Impute"), tool("MBR"), compare],
        [source, SPLIT, tool("Regression"), compare],
        [SPLIT, tool("LARS"), compare],
        [SPLIT, amounts, tool("HPTree"), compare],
    )
    notes = [left_out for _, left_out in found]
    assert (
        notes[0] == "" and sum("Maxbranch" in each for each in notes) == sum("was added" in each for each in notes) == 1
    )
    outcomes = [run_in_memory(path, 1) for path in sorted(tmp_path.glob("flow*.yaml"))]
    assert len(outcomes[0].candidates) == 2
    assert {(each.table.target.name, *sorted(model.name for model in each.candidates)) for each in outcomes} == {
        ("bad", "lars", "regression"),
        ("bad", "decision_tree"),
        ("bad", "mbr"),
        ("ratio", "hp_tree"),
    }
    assert all("bad" not in each.table.inputs for each in outcomes)


def test_limits_and_levels_set_by_hand_act_as_they_do_there(imported, tmp_path):
    rows = loans(600)
    first, second = rows.job.dropna().unique()[:2]
    by_hand = [
        ("ratio", "CALCMETHOD", "MANUAL"),
        ("ratio", "INTERVALMIN", "0.1"),
        ("ratio", "REPLACEMETHOD", "MISSING"),
    ]
    new = file_table(
        "NEWVALUES",
        {"NAME": "job", "LEVEL": "", "REPLACE_VALUE": "U"},
        {"NAME": "job", "LEVEL": first, "REPLACE_VALUE": second},
    )
    limits = [("lines", "CALCMETHOD", "MANUAL"), ("lines", "INTERVALMAX", "4"), ("REP_ratio", "KEEPMISSING", "N")]
    levels = file_table("CLASSFILTER", {"VARIABLE": "REP_job", "VALUE": "U", "FILTER": "Y"})
    later = tool("Filter", ("lines", "CALCMETHOD", "MANUAL"), ("lines", "INTERVALMIN", "1"), title="Later")
    chain = [tool("Replace", *by_hand, inside=new), tool("Filter", *limits, inside=levels), SPLIT, later]
    nodes, left_out = imported([data(), *chain, tool("Regression")])
    table = run_in_memory(tmp_path / "flow.yaml", 1).table
    kept = (rows.ratio >= 0.1) & ~(rows.lines > 4) & rows.job.notna()
    assert table.row.tolist() == (np.flatnonzero(kept) + 1).tolist() and first not in set(table["job"])
    assert nodes["later"]["limits"] == {"lines": {"min": 1}} and not left_out


def test_columns_that_enterprise_miner_makes_or_renames_are_ours(imported, tmp_path):
    formulas = file_table(
        "FORMULA", {"NAME": "LOG_each", "FORMULA": "log(Loan_amount / lines)"}, {"NAME": "odd", "FORMULA": "ranuni(1)"}
    )
    used = ["LOG_each", "odd", "_dataobs_", "GRP_STD_IMP_ratio", "M_Loan_amount"]
    chain = [
        tool("Transform", inside=formulas, title="Formulas"),
        tool("Impute", Indicator="UNIQUE", IndicatorRole="INPUT"),
        tool("Transform", ("lines", "METHOD", "LOG"), DefaultMethod="STANDARDIZE"),
        tool("Binning"),
        tool("Regression", *((name, "USE", "N") for name in [*used, "lines"]), ("GRP_LOG_lines", "USE", "Y")),
    ]
    nodes, left_out = imported([data(), SPLIT, *chain])
    assert nodes["regression_roles"]["reject"] == ["LOG_each", "ratio", "M_Loan_amount"]
    assert nodes["regression_roles"]["input"] == ["lines"] and "odd = ranuni(1)" in left_out
    loans(600).rename(columns={"amount": "Loan amount"}).to_csv(tmp_path / "loans.csv", index=False)
    assert set(run_in_memory(tmp_path / "flow.yaml", 1).candidates[0].fitted.needs) == {
        "Loan amount",
        "lines",
        "job",
        "owner",
    }


def test_a_cutoff_and_a_criterion_are_carried_over(imported):
    regression = tool("HPDMReg", SelectMethod="STEPWISE", SelectCriterion="SBC", SLEntry=0.05)
    nodes, left_out = imported(
        [data(), SPLIT, regression, tool("Cutoff", CutoffMethod="USERINPUT", CutoffUserInput=0.2)]
    )
    assert nodes["hpdm_reg"].keys() == {"type", "from", "method", "selection", "criterion"}
    assert (nodes["hpdm_reg"]["criterion"], nodes["hpdm_reg_decision"]["cutoff"], left_out) == ("sbc", 0.2, "")


def test_a_target_that_no_source_names_comes_from_the_comparison_or_is_asked_for(imported, tmp_path):
    chain = [tool("FileImport", Role="TRAIN", IFileName="loans.csv"), SPLIT, tool("Regression")]
    assert imported([*chain, tool("ModelCompare", TargetName="bad")])[0]["file_import"]["target"] == "bad"
    nodes, left_out = imported(chain)
    assert "regression" in nodes and "Set `target`" in left_out
    with pytest.raises(Fault, match="a model needs a target"):
        run_in_memory(tmp_path / "flow.yaml", 1)


def test_a_diagram_of_code_and_clusters_runs_with_no_target(imported, tmp_path):
    code = (
        "<EmFileProperties><EDITORCODE><Data>n = lines; if lines = 0 then n = .;</Data></EDITORCODE></EmFileProperties>"
    )
    cluster = tool("Cluster", ("lines", "USE", "N"), NumberClusterMethod="USER", MaxC=3, ClusvarRole="SEGMENT")
    source = tool("FileImport", Role="TRAIN", IFileName="loans.csv")
    _, left_out = imported([source, tool("HPDMTransform", inside=code), cluster, tool("Profile"), tool("Score")])
    *_, formula, segments = run_in_memory(tmp_path / "flow.yaml", 1).steps
    assert formula.tables["Formulas"].missing.tolist() == [(loans(600).lines == 0).sum()]
    assert segments.tables["Segment sizes"].rows.sum() == 600 and left_out.endswith("no model reaches it.")
