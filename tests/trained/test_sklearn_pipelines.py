"""Fitted pipelines give ONNX Runtime's answers, as skl2onnx and onnxmltools convert them."""

import lightgbm
import numpy as np
import onnxmltools
import pandas as pd
import pytest
import skl2onnx
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType as BoosterInput
from skl2onnx.common import data_types
from sklearn import ensemble, linear_model, naive_bayes, neighbors, preprocessing, svm, tree
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.feature_extraction import DictVectorizer, FeatureHasher
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import redshank
from redshank._bench.accuracy import relative_error
from redshank._bench.worker import import_engine

TOLERANCE = 1e-4
TRAINING_ROWS = 300
FEATURES = 8
BIRDS = np.array(["redshank", "dunlin", "curlew"])
PROSE = "the a Tide mud wader probes Flock calls of over Éider naïve x 42 high-water"

pytestmark = pytest.mark.filterwarnings("ignore")
each_class_count = pytest.mark.parametrize("classes", [2, 3])


def each_of(*estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda e: " ".join(repr(e).split()))


def assert_matches_ort(model, *feeds):
    content = model.SerializeToString()
    session = redshank.InferenceSession(content)
    oracle = import_engine("onnxruntime").InferenceSession(content)

    for feed in feeds:
        assert relative_error(session.run(None, feed), oracle.run(None, feed)) < TOLERANCE


def batches(rows):
    """Feeds of rows that were held out: one, a few, and all."""
    return [{"X": rows[TRAINING_ROWS:][:count]} for count in (1, 5, None)]


def table(classes=2, missing=0.0):
    rows, labels = make_classification(
        TRAINING_ROWS + 200, FEATURES, n_informative=5, n_classes=classes, random_state=0
    )
    rows[np.random.default_rng(0).random(rows.shape) < missing] = np.nan
    return rows.astype(np.float32), labels


def quantity(rows):
    return np.nansum(np.sin(rows) * np.arange(FEATURES), axis=1)


def fit(estimator, rows, answers, **arguments):
    seeds = {name: 0 for name in estimator.get_params() if name.endswith("random_state")}
    estimator.set_params(**seeds)
    return estimator.fit(rows[:TRAINING_ROWS], answers[:TRAINING_ROWS], **arguments)


def check_estimator(estimator, rows, answers, **options):
    model = skl2onnx.to_onnx(fit(estimator, rows, answers), rows[:1], **options)
    assert_matches_ort(model, *batches(rows))


@each_class_count
@pytest.mark.parametrize("names", [BIRDS, np.array([7, -1, 3])], ids=["strings", "integers"])
@each_of(
    linear_model.LogisticRegression(),
    linear_model.RidgeClassifier(),
    linear_model.SGDClassifier(loss="log_loss"),
    svm.LinearSVC(),
    svm.SVC(),
    *(svm.SVC(kernel=kernel, probability=True) for kernel in ("linear", "poly", "rbf", "sigmoid")),
    svm.NuSVC(),
    neighbors.KNeighborsClassifier(weights="distance"),
    naive_bayes.GaussianNB(),
    naive_bayes.BernoulliNB(),
    tree.DecisionTreeClassifier(max_depth=6),
    ensemble.RandomForestClassifier(21, min_samples_leaf=3),
    ensemble.ExtraTreesClassifier(21, max_depth=7),
    ensemble.GradientBoostingClassifier(n_estimators=20),
    ensemble.HistGradientBoostingClassifier(max_iter=20),
    ensemble.AdaBoostClassifier(n_estimators=5),
    ensemble.BaggingClassifier(svm.SVC(probability=True), 3, max_features=0.6),
    ensemble.StackingClassifier(
        [("bayes", naive_bayes.GaussianNB()), ("tree", tree.ExtraTreeClassifier())]
    ),
    CalibratedClassifierCV(method="isotonic", cv=2),
    MLPClassifier(16, max_iter=20),
)
def test_classifiers(estimator, names, classes):
    rows, labels = table(classes)
    check_estimator(estimator, rows, names[labels])


@each_of(
    linear_model.LinearRegression(),
    linear_model.PoissonRegressor(),
    svm.LinearSVR(),
    *(svm.SVR(kernel=kernel) for kernel in ("linear", "poly", "rbf", "sigmoid")),
    neighbors.KNeighborsRegressor(),
    ensemble.RandomForestRegressor(20),
    ensemble.GradientBoostingRegressor(n_estimators=20),
    ensemble.HistGradientBoostingRegressor(max_iter=20),
)
def test_regressors(estimator):
    rows, _ = table()
    check_estimator(estimator, rows, np.abs(quantity(rows)))


@each_of(linear_model.Ridge(), ensemble.ExtraTreesRegressor(10))
def test_regressors_of_two_targets(estimator):
    rows, labels = table()
    check_estimator(estimator, rows, np.stack([quantity(rows), labels], axis=1))


@each_of(
    linear_model.LogisticRegression(),
    neighbors.KNeighborsRegressor(),
    naive_bayes.GaussianNB(),
)
def test_pipelines_in_float64(estimator):
    rows, labels = table()
    pipeline = make_pipeline(preprocessing.StandardScaler(), estimator)
    # ZipMap takes only float32.
    options = {id(estimator): {"zipmap": False}} if is_classifier(estimator) else None

    check_estimator(pipeline, rows.astype(np.float64), labels, options=options)


@each_of(
    svm.OneClassSVM(),
    ensemble.IsolationForest(n_estimators=5),
    KMeans(3),
    GaussianMixture(2, reg_covar=0.1),
)
def test_unsupervised_models(estimator):
    check_estimator(estimator, *table(), target_opset={"": 18, "ai.onnx.ml": 3})


@each_of(
    preprocessing.StandardScaler(),
    preprocessing.MinMaxScaler(),
    preprocessing.RobustScaler(),
    preprocessing.Binarizer(threshold=0.5),
    preprocessing.Normalizer("l1"),
    preprocessing.Normalizer("l2"),
    preprocessing.KBinsDiscretizer(encode="onehot-dense"),
    preprocessing.PolynomialFeatures(),
    SelectKBest(k=3),
    PCA(3),
)
def test_numeric_steps(estimator):
    rows, labels = table(missing=0.1)
    check_estimator(make_pipeline(SimpleImputer(), estimator), rows, labels)


@each_of(
    preprocessing.OneHotEncoder(handle_unknown="ignore"),
    preprocessing.OneHotEncoder(drop="first"),
    preprocessing.OrdinalEncoder(),
)
@pytest.mark.parametrize(
    "last", [linear_model.LogisticRegression(), ensemble.RandomForestClassifier(11, max_depth=5)]
)
def test_categorical_steps(estimator, last):
    rows, labels = table(3, missing=0.1)
    places = np.array(["mudflat", "saltmarsh", "", "étang"])
    frame = pd.DataFrame(
        {
            "mass": rows[:, 0],
            "wing": rows[:, 1],
            "place": places[(labels + (rows[:, 2] > 0)) % 4].astype(object),
            "flock": (rows[:, 3] > 0) * 10 + labels % 2,
        }
    )
    numbers = make_pipeline(SimpleImputer(strategy="median"), preprocessing.StandardScaler())
    words = make_pipeline(SimpleImputer(missing_values="", strategy="most_frequent"), estimator)
    columns = make_column_transformer(
        (numbers, ["mass", "wing"]), (words, ["place"]), (estimator, ["flock"])
    )

    model = skl2onnx.to_onnx(fit(make_pipeline(columns, last), frame, BIRDS[labels]), frame[:1])

    held_out = frame[TRAINING_ROWS:]
    assert_matches_ort(model, {name: held_out[name].to_numpy()[:, None] for name in frame})


def sentences(labels):
    words = PROSE.split()
    generator = np.random.default_rng(0)
    texts = [
        " ".join(generator.choice(words[2 * label :], generator.integers(1, 12))) + "."
        for label in labels
    ]
    return np.array([*texts[:-2], "", "Nothing known here"], object)


@pytest.mark.parametrize("last", [linear_model.LogisticRegression(), naive_bayes.MultinomialNB()])
@each_of(
    CountVectorizer(),
    CountVectorizer(ngram_range=(1, 3), lowercase=False),
    CountVectorizer(binary=True, stop_words=["the", "of"]),
    CountVectorizer(analyzer="char", ngram_range=(1, 2)),
    TfidfVectorizer(),
    TfidfVectorizer(ngram_range=(2, 2), norm="l1", token_pattern=r"\S+"),
    TfidfVectorizer(sublinear_tf=True),
)
def test_text_steps(estimator, last):
    _, labels = table(3)
    texts = sentences(labels)
    pipeline = fit(make_pipeline(estimator, last), texts, BIRDS[labels])

    # ONNX Runtime needs a locale that the system has.
    model = skl2onnx.to_onnx(
        pipeline,
        initial_types=[("X", data_types.StringTensorType([None, 1]))],
        options={id(estimator): {"locale": "C.UTF-8"}},
    )

    assert_matches_ort(model, *batches(texts[:, None]))


def test_hashed_words():
    words = BIRDS[table(3)[1]].astype(object)[:, None]
    hasher = FeatureHasher(16, input_type="string", dtype=np.float32).fit(words)

    model = skl2onnx.to_onnx(hasher, initial_types=[("X", data_types.StringTensorType([None, 1]))])

    assert_matches_ort(model, *batches(words))


def test_dictionaries_of_features():
    rows, labels = table()
    records = [{f"f{i}": float(x) for i, x in enumerate(row) if x > 0} for row in rows]
    pipeline = make_pipeline(DictVectorizer(sparse=False), linear_model.LogisticRegression())
    record_type = data_types.DictionaryType(
        data_types.StringTensorType([1]), data_types.FloatTensorType([1])
    )

    model = skl2onnx.to_onnx(fit(pipeline, records, labels), initial_types=[("X", record_type)])

    assert_matches_ort(model, {"X": records[-1]}, {"X": records[-2] | {"unknown": 1.0}})


def check_booster(booster, rows, answers, **arguments):
    is_lightgbm = isinstance(booster, lightgbm.LGBMModel)
    convert = onnxmltools.convert_lightgbm if is_lightgbm else onnxmltools.convert_xgboost
    fit(booster.set_params(n_estimators=20, n_jobs=1), rows, answers, **arguments)

    model = convert(booster, initial_types=[("X", BoosterInput([None, FEATURES]))])

    assert_matches_ort(model, *batches(rows))


@each_class_count
@pytest.mark.parametrize("booster", [lightgbm.LGBMClassifier, xgboost.XGBClassifier])
def test_boosted_classifiers_with_missing_values(booster, classes):
    check_booster(booster(verbosity=0), *table(classes, missing=0.2))


@pytest.mark.parametrize("booster", [lightgbm.LGBMRegressor, xgboost.XGBRegressor])
def test_boosted_regressors_with_missing_values(booster):
    rows, _ = table(missing=0.2)
    check_booster(booster(verbosity=0), rows, quantity(rows))


def test_lightgbm_with_categorical_splits():
    rows, _ = table(missing=0.1)
    rows[:, -1] = np.floor(np.abs(rows[:, -1]) * 4)
    booster = lightgbm.LGBMRegressor(min_data_per_group=5, cat_smooth=1, verbosity=-1)

    check_booster(booster, rows, quantity(rows), categorical_feature=[FEATURES - 1])
