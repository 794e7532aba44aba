for (basis in c("tp", "ts", "ds", "cr", "cs", "cc", "ps", "cp", "bs", "gp")) {
  test_that(paste("the basis", basis, "agrees with mgcv"), {
    agrees(y ~ s(x, bs = basis) + s(z, bs = basis, k = 6), data = sim)
  })
}

terms <- list(
  adaptive = y ~ s(x, bs = "ad", k = 15, m = 3),
  isotropic = y ~ s(x, z, k = 20),
  sphere = y ~ s(I(160 * x - 80), I(300 * z - 150), bs = "sos", k = 20),
  te = y ~ te(x, z, k = c(5, 4)),
  ti = y ~ s(x) + s(z) + ti(x, z, k = 4),
  t2 = y ~ t2(x, z, k = 4),
  "three-way tensor" = y ~ te(x, z, u, d = c(2, 1), k = c(10, 4)),
  "random effect" = y ~ s(x) + s(g, bs = "re"),
  "random slope" = y ~ s(x) + s(u, g, bs = "re"),
  "factor smooth" = y ~ s(u, f, bs = "fs", k = 5) + s(x),
  "sum-to-zero" = y ~ s(u, k = 5) + s(f, u, bs = "sz", k = 5) + s(x),
  "linked sum-to-zero with by" = y ~ s(f, u, bs = "sz", k = 5, id = 1, by = factor(z > 0.5)) + s(x),
  "factor by" = y ~ f + s(u, by = f, k = 6) + s(x),
  "ordered by" = y ~ f + s(u, k = 6) + s(u, by = ordered(f), k = 6),
  "numeric by" = y ~ s(x, by = w) + te(z, u, by = hits, k = 4),
  id = y ~ s(x, id = 1) + s(z, id = 1) + s(u, by = f, k = 6, id = 2),
  unpenalized = y ~ s(x, fx = TRUE, k = 6) + te(z, u, k = 4, fx = c(TRUE, FALSE)),
  parametric = y ~ f * u + poly(z, 2) + first + s(x),
  "no intercept" = y ~ f - 1 + s(x)
)
for (name in names(terms)) {
  test_that(paste("a term that is", name, "agrees with mgcv"), {
    agrees(terms[[name]], data = sim)
  })
}

test_that("where the score has several minima, the fit is mgcv's at one that is no worse", {
  nested <- y ~ s(x, k = 6) + te(x, z, k = 4)
  uneven <- y ~ s(exp(12 * x), bs = "cr", k = 12)
  for (formula in c(nested, uneven)) {
    fits <- both(formula, data = sim)
    at_ours <- mgcv::bam(formula, data = sim, discrete = TRUE, sp = fits$ours$sp)
    expect_equal(fits$ours[c("coefficients", "edf", "Vp")], at_ours[c("coefficients", "edf", "Vp")], tolerance = 1e-5)
    expect_lte(at_ours$gcv.ubre[[1]], fits$theirs$gcv.ubre[[1]])
  }
})

test_that("a model with no penalty is least squares", {
  model <- ours(y ~ s(x, fx = TRUE, k = 6), data = sim)
  expected <- lm(sim$y ~ model.matrix(model) - 1)
  expect_equal(coef(model), coef(expected), ignore_attr = TRUE)
  expect_equal(vcov(model), vcov(expected), ignore_attr = TRUE)
})

test_that("a Markov random field agrees with mgcv", {
  neighbours <- lapply(setNames(1:12, 1:12), function(i) intersect(c(i - 1, i + 1), 1:12))
  agrees(y ~ s(x) + s(g, bs = "mrf", xt = list(nb = neighbours)), data = sim)
})

test_that("a soap film agrees with mgcv", {
  boundary <- list(list(x = c(-0.2, 1.2, 1.2, -0.2, -0.2), z = c(-0.2, -0.2, 1.2, 1.2, -0.2)))
  knots <- expand.grid(x = c(0.2, 0.5, 0.8), z = c(0.2, 0.5, 0.8))
  agrees(y ~ s(x, z, bs = "so", k = 8, xt = list(bnd = boundary, nmax = 40)), data = sim, knots = knots)
})

test_that("matrix arguments are summed", {
  set.seed(2)
  data <- list(lag = matrix(1:5, 400, 5, byrow = TRUE), heat = matrix(runif(2000), 400), w = matrix(runif(2000), 400))
  data$y <- rowSums(sin(3 * data$heat) * sqrt(data$lag) * data$w) + rnorm(400, 0, 0.3)
  agrees(y ~ s(heat), data = data)
  agrees(y ~ s(heat, by = w), data = data)
  agrees(y ~ te(heat, lag, k = 4, by = w), data = data)
  agrees(y ~ s(heat, lag, k = 12, by = w), data = data)
})
