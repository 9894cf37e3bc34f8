import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wasserlearn.data.outcomes.classification import Classification
from wasserlearn.data.study_design import StudyDesign, build_study_design

SEEDS = st.integers(0, 10**6)


def make_random_study(rng):
    """Return a design with some groups in several batches, and labels mixed within some groups."""
    groups = rng.integers(12, size=30)
    batches = np.where(rng.random(30) < 0.9, groups % 2, 2)
    codes = np.where(rng.random(30) < 0.8, rng.integers(3, size=12)[groups], 0)
    return StudyDesign(groups, batches), Classification.from_codes(codes, 3)


@given(SEEDS)
def test_folds_partition_the_samples_without_splitting_a_group(seed):
    rng = np.random.default_rng(seed)
    design, outcome = make_random_study(rng)
    folds = design.split_groups(outcome.get_fold_strata(design), 5, rng)
    assert sorted(np.concatenate(folds)) == list(range(30))
    assert sum(len(set(design.groups[fold])) for fold in folds) == design.group_count


@given(SEEDS)
def test_permutations_exchange_whole_groups_within_batches(seed):
    rng = np.random.default_rng(seed)
    design, outcome = make_random_study(rng)
    groups, batches, codes = design.groups, design.batches, outcome.codes

    sources = design.make_permuter(outcome.targets).sample_permutation(rng)

    for group in set(groups):
        is_member = groups == group
        (source_group,) = set(groups[sources[is_member]])
        assert set(batches[is_member]) == set(batches[groups == source_group])
        assert set(codes[sources[is_member]]) == set(codes[groups == source_group])


@given(SEEDS)
def test_batch_folds_and_training_masks_keep_groups_whole(seed):
    rng = np.random.default_rng(seed)
    design, _ = make_random_study(rng)
    for test_indices, excluded_indices in design.split_by_batch():
        training_groups = np.delete(design.groups, excluded_indices)
        assert not set(training_groups) & set(design.groups[test_indices])
    is_training = design.sample_training_mask(np.ones(30, bool), 0.5, rng)
    assert len(set(design.groups[is_training])) == round(design.group_count / 2)
    assert not set(design.groups[is_training]) & set(design.groups[~is_training])


def test_explicit_arguments_override_the_inferred_columns():
    metadata = {"Donor": np.array(list("aabbcc")), "batch": np.array(list("xyxyxy"))}
    inferred = build_study_design(6, metadata)
    explicit = build_study_design(6, metadata, groups=[5, 5, 5, 7, 7, 7], base=inferred)

    assert (inferred.group_column, inferred.groups.tolist()) == ("Donor", [0, 0, 1, 1, 2, 2])
    assert (inferred.batch_column, inferred.batch_names.tolist()) == ("batch", ["x", "y"])
    assert explicit.groups.tolist() == [0, 0, 0, 1, 1, 1]
    assert explicit.batches.tolist() == [0, 1] * 3
    assert not inferred.without_column("batch").batches.any()
