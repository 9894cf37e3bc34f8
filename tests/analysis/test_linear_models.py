"""The models of a contrast agree with statsmodels, in each kind of study design."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests

from wasserlearn.analysis.contrasts import Contrast
from wasserlearn.analysis.linear_models import ContrastModel, adjust_p_values
from wasserlearn.data.study_design import StudyDesign

INDICES = np.arange(36)


def build_model(predictor, design, rng):
    return ContrastModel(Contrast("", np.arange(len(design)), predictor.astype(float)), design, rng)


@pytest.mark.parametrize(
    ("subjects", "predictor", "terms"),
    [
        (INDICES, INDICES % 3 == 0, "C(batch) + age + C(sex)"),
        (INDICES, np.sqrt(INDICES), "C(batch) + age + C(sex)"),
        (INDICES // 3, INDICES // 3 % 2, "C(batch) + age"),
        (INDICES // 2, INDICES % 2, "C(subject) + age"),
        (INDICES // 6, INDICES % 2, "C(subject) + age"),
    ],
    ids=["classes", "number", "replicates", "pairs", "replicated pairs"],
)
def test_estimates_match_statsmodels(rng, subjects, predictor, terms):
    table = pd.DataFrame({"subject": subjects, "x": 1.0 * predictor, "batch": INDICES // 12})
    table = table.assign(age=rng.uniform(20, 80, 36), sex=rng.integers(2, size=36))
    values = rng.normal(size=(36, 2)) + (table.x + table.age / 30).to_numpy()[:, None]
    values[subjects == 1, 1] = np.nan
    covariates = {name: table[name].to_numpy(str) for name in ("age", "sex") if name in terms}
    design = StudyDesign(subjects, table.batch.to_numpy(), covariates)

    estimates = build_model(predictor, design, rng).fit(values)

    for column in range(2):
        units = table.assign(y=values[:, column]).dropna().groupby(["subject", "x"]).mean()
        expected = smf.ols(f"y ~ x + {terms}", units.reset_index()).fit()
        assert [field[column] for field in estimates[:4]] == pytest.approx(
            [expected.params.x, *expected.conf_int().loc["x"], expected.pvalues.x]
        )


def test_adjustment_is_holms_when_there_are_too_few_permutations(rng):
    predictor = np.arange(6) % 2
    values = rng.normal(size=(6, 8)) + np.outer(predictor, [30, 20, *[0] * 6])
    estimates = build_model(predictor, StudyDesign.make_independent(6), rng).fit(values)

    adjusted, holm = adjust_p_values(estimates), multipletests(estimates.p_values, method="holm")[1]

    assert adjusted[:2] == pytest.approx(holm[:2]) and (adjusted >= holm - 1e-12).all()


def test_one_outlier_in_a_small_class_is_not_significant(rng):
    predictor = np.arange(60) < 3
    values = rng.normal(size=(60, 20)) + 50 * np.eye(60)[:, 2:22]  # each column has one outlier
    estimates = build_model(predictor, StudyDesign.make_independent(60), rng).fit(values)

    assert 20 * estimates.p_values[0] < 0.001 and adjust_p_values(estimates).min() > 0.05
