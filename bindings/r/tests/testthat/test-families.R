families <- list(
  count = list(poisson(), poisson("sqrt"), quasipoisson(), quasi("log", "mu"), mgcv::Tweedie(1.4)),
  size = list(gaussian("log"), Gamma(), Gamma("log"), inverse.gaussian("log"), mgcv::Tweedie(2)),
  "cbind(hits, 5 - hits)" = list(binomial(), binomial("probit"), binomial("cloglog"), quasibinomial()),
  "factor(hits > 2)" = list(binomial()),
  "I(hits > 2)" = list(binomial())
)
for (response in names(families)) {
  for (family in families[[response]]) {
    test_that(paste(response, family$family, family$link, "agrees with mgcv"), {
      agrees(as.formula(paste(response, "~ s(x, k = 8) + s(z, k = 6)")), family, sim)
    })
  }
}

test_that("the negative binomial agrees with mgcv", {
  fits <- agrees(count ~ s(x) + s(z), mgcv::nb(), sim)
  expect_equal(fits$ours$family$getTheta(TRUE), fits$theirs$family$getTheta(TRUE), tolerance = 1e-3)
  expect_match(fits$ours$family$family, "^Negative Binomial\\([0-9.]+\\)$")
  agrees(count ~ s(x) + s(z), mgcv::negbin(3), sim, scale = 1)
  expect_equal(ours(count ~ s(x), mgcv::nb(3), sim)$family$getTheta(TRUE), 3)
})

test_that("a Gram matrix that negative weights make indefinite does not lose the fit", {
  set.seed(1)
  sim$count <- rnbinom(600, size = 1, mu = 10 + 5 * sin(6 * sim$x))
  model <- ours(count ~ s(x) + s(g, bs = "re") + s(z, k = 30), mgcv::nb(link = "identity"), sim)
  values <- eigen(crossprod(model.matrix(model), model$weights * model.matrix(model)))$values
  expect_lt(min(values), -1e-6)
  expect_equal(eigen(crossprod(model$R))$values, pmax(values, 0), tolerance = 1e-4)
  expect_lt(summary(model)$s.pv[1], 1e-6)
})

test_that("a family may be a name or a function", {
  expected <- coef(ours(count ~ s(x), poisson(), sim))
  expect_identical(coef(ours(count ~ s(x), "poisson", sim)), expected)
  expect_identical(coef(ours(count ~ s(x), poisson, sim)), expected)
})

test_that("other families and links are refused by name", {
  refused(ours(count ~ s(x), mgcv::tw(), sim), "family Tweedie")
  refused(ours(y ~ s(x), mgcv::scat(), sim), "family scaled t")
  refused(ours(y ~ s(x), mgcv::gaulss(), sim), "family gaulss")
  refused(ours(first ~ s(x), binomial("cauchit"), sim), "link cauchit")
  refused(ours(count ~ s(x), mgcv::negbin(3), sim), "scale = 1")
  refused(ours(count ~ s(x), mgcv::nb(), sim, scale = 2), "scale must be 1")
  refused(ours(count ~ s(x), mgcv::nb(-3), sim), "negative theta")
  refused(ours(y ~ s(x), 3, sim), "family must be")
  refused(ours(f ~ s(x), poisson, sim), "numeric vector")
  refused(ours(cbind(y, y) ~ s(x), gaussian, sim), "numeric vector")
  refused(ours(y ~ s(x), poisson, sim), "row [0-9]+")
})
