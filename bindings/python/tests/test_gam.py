"""The front end."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import gamhal
from gamhal.gam import GAM, factor, linear, re, s, te

NEW = {"x": [0.123, 0.5, 1.1], "z": [0.9, 0.333, -0.05], "g": ["a", "b", "c"], "p": [3, 0, 19], "u": [0.2, 0.7, 1]}
MIXED = [factor("g"), s("x", by="g", k=8), s("z", by="u", k=8), re("p")]


@pytest.fixture
def data():
    """Made by integer arithmetic, so that R has the same numbers."""
    i = np.arange(600)
    x, z, u, g, p = i * 37 % 101 / 100, i * 53 % 89 / 88, i * 11 % 17 / 16, i % 3, i * 7 % 20
    noise = (i * i * 7919 + i * 104729) % 1009 / 1009
    eta = 1 + np.sin(5 * x) * (1 + (g == 1)) / 2 + u * np.cos(4 * z) + 0.3 * np.sin(p * 2.3)
    count = np.floor(np.exp(eta) * 2 * noise)
    return pd.DataFrame(dict(x=x, z=z, u=u, g=np.array(["a", "b", "c"])[g], p=p, y=eta + noise - 0.5, count=count))


# From mgcv 1.8-41's gam(method = "REML"), with bs = "ps", and np = FALSE in te: the edf, the scale and the intercept,
# then the linear predictor at NEW, and its standard errors.
@pytest.mark.parametrize(
    ("terms", "y", "family", "wanted"),
    [
        (
            MIXED,
            "y",
            "gaussian",
            [39.10375, 0.08479653, 1.113001, 1.309105, 1.594503, 1.39378, 0.06809634, 0.06978394, 0.2592798],
        ),
        (
            MIXED,
            "count",
            "poisson",
            [36.34515, 1, 1.00154, 1.270739, 1.247198, 1.265335, 0.1222418, 0.1395973, 0.5954649],
        ),
        (
            [te("x", "z", k=(6, 5)), linear("u")],
            "y",
            "gaussian",
            [13.56777, 0.2109869, 1.10815, 1.01089, 1.434958, 0.9178013, 0.07201267, 0.04717708, 0.3304964],
        ),
    ],
)
def test_against_mgcv(device, data, terms, y, family, wanted):
    model = GAM(terms, family=family, method="reml", device=device).fit(data, y)
    summary, (link, errors) = model.summary(), model.predict(NEW, standard_errors=True, response=False)
    assert_allclose(
        [summary.edf, summary.scale, summary.coefficients["intercept"].estimate, *link, *errors], wanted, 1e-3
    )
    mean, mean_errors = model.predict(NEW, standard_errors=True)
    assert_allclose(mean, np.exp(link) if family == "poisson" else link)
    assert_allclose(mean_errors, errors * mean if family == "poisson" else errors)


def test_parametric_terms_are_least_squares(device, data):
    summary = GAM([linear("u"), factor("g")], device=device).fit(data, data["y"]).summary()
    x = np.column_stack([np.ones(600), data["u"], data["g"] == "b", data["g"] == "c"])
    beta, (squares,) = np.linalg.lstsq(x, data["y"], rcond=None)[:2]
    errors = np.sqrt(squares / 596 * np.diag(np.linalg.inv(x.T @ x)))
    assert list(summary.coefficients) == ["intercept", "linear(u)", "factor(g)=b", "factor(g)=c"]
    wanted = np.column_stack([beta, errors, beta / errors, 2 * stats.t.sf(abs(beta / errors), 596)])
    assert_allclose(list(summary.coefficients.values()), wanted, rtol=1e-8)
    assert GAM([], device=device).fit(data, "y").predict(NEW) == pytest.approx([data["y"].mean()] * 3)


def test_the_summary_of_smooths(device, data, rng):
    data["noise"] = rng.random(600).round(2)
    summary = GAM([*MIXED, s("noise", lambda_=1e9)], device=device).fit(data, "y").summary()
    assert list(summary.smooths) == ["s(x):g=a", "s(x):g=b", "s(x):g=c", "s(z):u", "re(p)", "s(noise)"]
    assert summary.smooths["s(x):g=b"].p_value < 1e-16
    assert summary.smooths["re(p)"].standard_deviation == pytest.approx(0.3 / np.sqrt(2), rel=0.15)
    # A smooth that is penalized to a straight line has the test of a linear term.
    line = GAM([*MIXED, linear("noise")], device=device).fit(data, "y").summary().coefficients["linear(noise)"]
    assert summary.smooths["s(noise)"][:4] == (
        9,
        pytest.approx(1, 1e-4),
        pytest.approx((1e9,)),
        pytest.approx(line.p_value, 1e-3),
    )
    assert all(name in str(summary) for name in [*summary.smooths, *summary.coefficients, "600 observations"])


def test_effects_add_up_and_are_centred(device, data):
    terms = [factor("g"), te("x", "z", k=4, by="g"), s("u", k=5), re("p", by="u")]
    model = GAM(terms, device=device).fit(data, "y")
    total = model.result.coefficients[0] + model.effect("s(u)", data["u"]).values
    assert total.mean() == pytest.approx(model.result.coefficients[0], abs=1e-12)
    for k, level in enumerate("abc"):
        surface = model.effect("te(x,z):g", data["x"], data["z"], level=level).values
        assert surface.mean() == pytest.approx(0, abs=1e-12)
        total += (data["g"] == level) * (surface + model.effect("factor(g)").values[k])
    assert_allclose(model.predict(data.drop(columns="p"), exclude="re(p):u"), total, atol=1e-10)
    total += data["u"] * model.effect("re(p):u").values[data["p"]]
    assert_allclose(model.predict(data), total, atol=1e-10)
    assert_allclose(model.result.linear_predictor, total, atol=1e-10)
    assert_allclose(model.predict(NEW, exclude=[term.name for term in terms]), model.result.coefficients[0])
    assert model.predict(data[:0]).shape == (0,)


def test_a_cyclic_smooth(device, rng):
    hour = rng.uniform(0, 24, 2000)
    model = GAM([s("hour", period=(0, 24))], device=device).fit(
        {"hour": hour}, np.cos(hour * np.pi / 12) + rng.normal(0, 0.1, 2000)
    )
    at = np.array([0, 24, 3, 27, -21, 12])
    assert_allclose(model.predict({"hour": at}), np.cos(at * np.pi / 12), atol=0.03)
    assert_allclose(model.predict({"hour": at}), model.predict({"hour": at % 24}), atol=1e-12)


def test_a_covariates_units_do_not_matter(device, data):
    plain = GAM([s("x")], device=device).fit(data, "y").predict(data)
    data["x"] = 1.7e9 + 3600 * data["x"]
    assert_allclose(GAM([s("x")], device=device).fit(data, "y").predict(data), plain, atol=1e-6)


def test_bins_round_the_fit_but_not_the_prediction(device, data):
    model = GAM([s("x", k=5)], bins=6, device=device).fit(data, "y")
    assert len(np.unique(model.result.linear_predictor)) == 6
    x = np.linspace(0, 1, 3000)
    assert_allclose(model.predict({"x": x}), model.result.coefficients[0] + model.effect("s(x)", x).values)


def test_weights_and_offsets(device, data):
    data["exposure"], data["trials"] = np.log(1 + data["u"]), 1 + data["p"]
    counts = GAM([], family="poisson", device=device).fit(data, "count", offset="exposure")
    assert_allclose(counts.predict(data), (1 + data["u"]) * data["count"].sum() / (1 + data["u"]).sum(), 1e-6)
    counts.fit(data, "count", offset=data["exposure"])
    with pytest.raises(ValueError, match="needs one too"):
        counts.predict(data)
    shares = GAM([], family="binomial", device=device).fit(data, data["y"] > 1, weights="trials")
    assert shares.predict(NEW)[0] == pytest.approx(np.average(data["y"] > 1, weights=data["trials"]))


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: {name: d[name].to_numpy() for name in d},
        lambda d: d.to_dict("list"),
        lambda d: d.to_records(),
        lambda d: d.convert_dtypes(),
        lambda d: d.set_index(d.index[::-1]),
        lambda d: d.assign(g=pd.Categorical(d["g"], ["c", "unused", "a", "b"]), p=pd.Categorical(d["p"])),
    ],
)
def test_any_table_works(device, data, convert):
    wanted = GAM(MIXED, device=device).fit(data, "y").predict(NEW)
    assert_allclose(GAM(MIXED, device=device).fit(convert(data), "y").predict(NEW), wanted, atol=1e-4)


def test_numbered_levels_as_by(device, data):
    data["kind"] = data.index % 3
    named = GAM([s("x", by="g")], device=device).fit(data, "y").predict(data)
    assert_allclose(GAM([s("x", by=factor("kind"))], device=device).fit(data, "y").predict(data), named)


@pytest.mark.parametrize("name", ["x", "z", "u", "g", "p", "y"])
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
@pytest.mark.parametrize("table", [dict, pd.DataFrame])
def test_a_missing_value_names_its_column(device, data, name, missing, table):
    columns = data.to_dict("list")
    columns[name][7] = columns[name][9] = missing
    with pytest.raises(ValueError, match=f"column '{name}' has 2 missing values, the first at position 7"):
        GAM(MIXED, device=device).fit(table(columns), "y")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"g": ["a", "d", "c"]}, "column 'g' has levels that the fit did not see: 'd'"),
        ({"p": ["3", "0", "19"]}, "column 'p' has levels that the fit did not see: '0', '19', '3'"),
        ({"g": ["a", 1, "c"]}, "column 'g' mixes"),
        ({"x": [0, np.inf, 1]}, "column 'x' has 1 infinite value, the first at position 1"),
        ({"x": np.ma.array([0, 1, 1], mask=[0, 0, 1])}, "column 'x' has 1 missing value"),
        ({"x": ["0", "1", "2"]}, "column 'x' must hold numbers"),
        ({"x": np.zeros(3, "M8[D]")}, "column 'x' has the type datetime64"),
        ({"u": [1, 2]}, "column 'u' has 2 rows, but column 'g' has 3"),
        ({"z": np.ones((3, 2))}, "column 'z' has the shape"),
    ],
)
def test_wrong_new_data_names_its_column(device, data, change, message):
    model = GAM(MIXED, device=device).fit(data, "y")
    with pytest.raises(ValueError, match=message):
        model.predict(NEW | change)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit([s("w")]), "no column 'w'"),
        (lambda fit: fit([s("one")]), "column 'one' is constant"),
        (lambda fit: fit([factor("one")]), "column 'one' has only one level"),
        (lambda fit: fit([s("x"), s("x", k=5)]), r"has s\(x\) twice"),
        (lambda fit: fit(["x"]), "'x' is no term"),
        (lambda fit: fit([s("x")]).effect("s(z)", [0]), r"no term 's\(z\)'"),
        (lambda fit: fit([s("x", by="g")]).effect("s(x):g", [0]), "needs a level"),
        (lambda fit: s("x", k=3), r"k of s\(x\) is 3"),
        (lambda fit: s("x", period=24), "its start and its end"),
        (lambda fit: s("x", lambda_=-1), "at least 0"),
        (lambda fit: te("x"), "two or more"),
        (lambda fit: te("x", "z", k=(4, 4, 4)), "k has 3 values"),
        (lambda fit: GAM([s("x")]).predict(NEW), "not been fitted"),
    ],
)
def test_wrong_models(device, data, call, message):
    with pytest.raises(ValueError, match=message):
        call(lambda terms: GAM(terms, device=device).fit(data.assign(one=1), "y"))


def test_a_repeated_column_is_dropped_with_a_warning(device, data):
    with pytest.warns(gamhal.FitWarning, match=r"linear\(twice\)"):
        summary = (
            GAM([linear("u"), linear("twice")], device=device).fit(data.assign(twice=2 * data["u"]), "y").summary()
        )
    assert summary.coefficients["linear(twice)"][:2] == (0, 0) and "Warning" in str(summary)


def test_overlapping_smooths_lose_a_column(device, data):
    with pytest.warns(gamhal.FitWarning, match=r"te\(x,z\)"):
        model = GAM([s("x"), te("x", "z", k=4)], device=device).fit(data, "y")
    assert len(model.result.dropped) == 1
    assert model.result.deviance < 1.01 * GAM([te("x", "z", k=4)], device=device).fit(data, "y").result.deviance
    assert model.summary().smooths["te(x,z)"].p_value < 1e-16


def test_the_plot_has_each_term_with_its_band(device, data):
    plt.switch_backend("agg")
    data["w"] = data.index % 7
    model = GAM([s("x", by="g"), factor("g"), te("z", "u", k=4), linear("w"), re("p")], device=device).fit(data, "y")
    figure = model.plot(coverage=0.9)
    figure.canvas.draw()
    panels = {axes.get_title(): axes for axes in figure.axes if axes.get_title()}
    assert list(panels) == [term.name for term in model.terms]
    x, y = panels["s(x):g"].lines[1].get_data()
    values, errors, _ = model.effect("s(x):g", x, level="b")
    assert_allclose(y, values)
    band = panels["s(x):g"].collections[1].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx((values + stats.norm.ppf(0.95) * errors).max())
    assert [axes.get_title() for axes in model.plot("re(p)").axes] == ["re(p)"]
    plt.close("all")
