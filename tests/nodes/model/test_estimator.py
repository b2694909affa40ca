import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline

from nodes.context import Context
from nodes.faults import Fault
from nodes.model.learners.estimator import Estimator
from tests.tables import loans, table_of


def fit(estimator, table=None, context=None, **options):
    table = table or table_of(loans(), validation=0.3)
    return Estimator(method="estimator", estimator=estimator, **options).run(context or Context(), table)


def test_it_gives_the_estimators_own_answers():
    frame = loans()[["ratio", "lines", "owner"]].assign(y=lambda x: np.sin(x["ratio"]) + x["lines"])
    own = LinearRegression().fit(frame.iloc[:, :3], frame["y"]).predict(frame.iloc[:, :3])
    np.testing.assert_allclose(fit(LinearRegression(), table_of(frame, "y")).scores, own, atol=1e-9)


@pytest.mark.parametrize(
    "estimator", [LinearDiscriminantAnalysis, RidgeClassifier(), OutputCodeClassifier(RidgeClassifier(), code_size=4)]
)
def test_probabilities_margins_and_bare_labels_all_become_true_probabilities(estimator):
    scores, y = fit(estimator).scores, loans()["bad"]
    assert roc_auc_score(y, scores) > 0.55
    assert scores[:280].mean() == pytest.approx(y[:280].mean(), abs=0.005)


@pytest.mark.parametrize("takes_weights", [True, False])
def test_weights_and_copies_are_never_ignored(takes_weights):
    table, context = table_of(loans()), Context()
    table = table.replace(frequency=np.where(table.y == 1, 2, 1))
    estimator = DummyClassifier() if takes_weights else make_pipeline(DummyClassifier())
    fitted = fit(estimator, table, context, class_weight={"1": 3.3})
    odds = np.exp(fitted.predictor.outputs(table.frame))
    assert odds == pytest.approx(80 * 2 * 3.3 / 320, rel=0.04)
    assert any("resampled" in notice.text for notice in context.notices) != takes_weights


def test_text_parameters_are_converted_and_the_seed_is_the_flows():
    typed = {"n_estimators": "3", "bootstrap": "true", "max_features": "sqrt", "max_depth": "null"}
    given = ExtraTreesClassifier(3, bootstrap=True)
    named = fit("sklearn.ensemble:ExtraTreesClassifier", parameters=typed).scores
    np.testing.assert_array_equal(named, fit(given).scores)
    assert not np.array_equal(named, fit(given, context=Context(seed=1)).scores)
    assert not hasattr(given, "estimators_")


@pytest.mark.parametrize(
    ("estimator", "parameters", "message"),
    [
        ("sklearn.tree:Nothing", {}, "cannot make the estimator"),
        ("sklearn.tree:DecisionTreeClassifier", {"dept": "3"}, "dept"),
        ("sklearn.tree:DecisionTreeClassifier", {"max_depth": "-3"}, "could not be fitted.*max_depth"),
        ("sklearn.tree:DecisionTreeRegressor", {}, "needs a classifier"),
        ("pathlib:Path", {}, "cannot make the estimator"),
    ],
)
def test_faults(estimator, parameters, message):
    with pytest.raises(Fault, match=message):
        fit(estimator, parameters=parameters)
