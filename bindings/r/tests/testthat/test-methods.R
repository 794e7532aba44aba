fits <- both(count ~ f + s(x) + te(z, u, k = 4) + s(g, bs = "re"), quasipoisson, sim)
same <- function(method, tolerance = 2e-3) expect_equal(method(fits$ours), method(fits$theirs), tolerance = tolerance)

test_that("the result is mgcv's kind of object", {
  expect_identical(class(fits$ours), class(fits$theirs))
  same(coef)
  same(residuals)
  same(vcov)
  same(function(model) vcov(model, freq = TRUE))
  same(function(model) crossprod(model$R))
  same(function(model) model[c("sp", "edf", "edf1")])
  expect_identical(fits$ours$scale, fits$ours$sig2)
  expect_output(print(fits$ours), "fREML score")
})

test_that("summary and anova agree with mgcv", {
  same(function(model) summary(model)[c("p.table", "s.table", "r.sq", "dev.expl")])
  same(function(model) anova(model)$pTerms.table)
})

test_that("AIC and comparisons of models agree with mgcv", {
  small <- both(y ~ s(x), data = sim)
  large <- both(y ~ s(x) + s(z) + s(g, bs = "re"), data = sim)
  expect_equal(AIC(small$ours, large$ours), AIC(small$theirs, large$theirs), tolerance = 1e-3, ignore_attr = TRUE)
  expected <- anova(small$theirs, large$theirs, test = "F")
  expect_equal(anova(small$ours, large$ours, test = "F"), expected, tolerance = 1e-3)
  expect_equal(vcov(large$ours, unconditional = TRUE), vcov(large$theirs, unconditional = TRUE), tolerance = 2e-3)
})

test_that("predictions for new data agree with mgcv", {
  rows <- simulated(40)
  for (type in c("response", "terms")) same(function(model) predict(model, rows, type = type, se.fit = TRUE))
  same(function(model) predict(model, rows, exclude = "s(g)", discrete = FALSE))
})

test_that("plot and gam.check work", {
  pdf(NULL)
  on.exit(dev.off())
  same(function(model) plot(model, pages = 1)[[1]][c("fit", "se")])
  expect_output(mgcv::gam.check(fits$ours, k.rep = 10), "full convergence.*Model rank =  39 / 39.*k-index")
})

# Of the standard deviations. What gam.vcomp prints and returns depends on mgcv's release.
intervals <- function(model) {
  capture.output(found <- mgcv::gam.vcomp(model))
  log(unclass(if (is.list(found)) found$vc else found)[, c("lower", "upper")])
}

test_that("gam.vcomp and sp.vcov agree with mgcv", {
  same(intervals, 0.01)
  same(function(model) unname(mgcv::sp.vcov(model)), 0.01)
  for (pair in list(
    both(count ~ s(x) + s(g, bs = "re"), poisson, sim),
    both(y ~ s(x, id = 1) + s(u, sp = 3) + s(z, id = 1) + s(g, bs = "re"), data = sim, gamma = 2, weights = w)
  )) {
    expect_equal(pair$ours$outer.info$hess, pair$theirs$outer.info$hess, tolerance = 0.01)
  }
  expect_null(mgcv::sp.vcov(ours(y ~ s(x), data = sim, sp = 1)))
})

test_that("with theta estimated, the intervals are close to those of gam", {
  formula <- count ~ s(x) + s(g, bs = "re")
  found <- ours(formula, mgcv::nb(), sim)
  expected <- mgcv::gam(formula, mgcv::nb(), sim, method = "REML")
  expect_equal(intervals(found), intervals(expected), tolerance = 0.02)
  expect_equal(diag(mgcv::sp.vcov(found)), diag(mgcv::sp.vcov(expected)), tolerance = 0.05)
})

test_that("R is a root of the Gram matrix even with more columns than rows", {
  model <- ours(y ~ s(x) + s(z) + te(u, w), data = sim[1:35, ])
  expect_equal(crossprod(model$R), crossprod(model.matrix(model)), ignore_attr = TRUE)
})

test_that("a saved model predicts", {
  expect_identical(predict(unserialize(serialize(fits$ours, NULL)), sim[1:5, ]), predict(fits$ours, sim[1:5, ]))
})

test_that("the library's warnings are R's", {
  sim$twice <- 2 * sim$z
  expect_warning(model <- ours(y ~ z + twice + s(x), data = sim), "twice", class = "gamhal_warning")
  expect_identical(model$rank, length(coef(model)) - 1L)
  expect_identical(coef(model)[["twice"]], 0)
  sim$count[sim$f == "c"] <- 0
  expect_warning(model <- ours(count ~ f + s(x), poisson, sim), "infinity", class = "gamhal_warning")
  expect_lt(summary(model)$s.pv, 1e-6)
})
