test_that("weights and offsets agree with mgcv", {
  agrees(y ~ s(x) + s(z), data = sim, weights = w)
  agrees(count ~ s(x) + offset(log(w)), poisson, sim)
  agrees(count ~ s(x), poisson, sim, offset = log(w))
  agrees(hits / 5 ~ s(x), binomial, sim, weights = rep(5, 600))
})

test_that("missing rows and subsets agree with mgcv", {
  holed <- sim
  holed$x[c(3, 50)] <- NA
  holed$y[9] <- NA
  expect_equal(nobs(agrees(y ~ s(x), data = holed)$ours), 597)
  excluded <- agrees(y ~ s(x), data = holed, na.action = na.exclude)$ours
  expect_identical(which(is.na(residuals(excluded))), c(3L, 9L, 50L), ignore_attr = TRUE)
  expect_error(ours(y ~ s(x), data = holed, na.action = na.fail), "missing values")
  agrees(y ~ f + s(x), data = sim, subset = f != "a")
})

test_that("rho agrees with mgcv", {
  agrees(y ~ s(x) + s(z), data = sim, rho = 0.4)
  fits <- agrees(y ~ s(x) + s(z), data = sim, rho = -0.3, AR.start = first, weights = w)
  expect_equal(fits$ours$std.rsd, fits$theirs$std.rsd, tolerance = 1e-3)
})

test_that("select, gamma, scale, knots and drop.intercept agree with mgcv", {
  agrees(y ~ s(x) + s(w) + te(z, u, k = 4), data = sim, select = TRUE)
  agrees(count ~ s(x) + s(z), poisson, sim, gamma = 2)
  agrees(y ~ s(x) + s(z), data = sim, gamma = 2)
  agrees(y ~ s(x) + s(z), data = sim, scale = 3)
  agrees(count ~ s(x) + s(z), poisson, sim, scale = -1)
  agrees(count ~ s(x) + s(z), poisson, sim, scale = 2)
  agrees(y ~ s(x, bs = "cc"), data = sim, knots = list(x = c(-0.5, 1.5)))
  agrees(y ~ f + s(x), data = sim, drop.intercept = TRUE)
})

test_that("fixed smoothing parameters are kept", {
  fits <- agrees(y ~ s(x) + s(z) + s(u), data = sim, sp = c(0.5, -1, 0))
  expect_equal(fits$ours$full.sp, fits$theirs$full.sp, tolerance = 1e-3)
  agrees(y ~ s(x, sp = 2) + te(z, u, k = 4, sp = c(-1, 3)), data = sim)
  fits <- agrees(count ~ s(x) + s(z), poisson, sim, sp = c(0.1, 2))
  expect_equal(coef(fits$ours), coef(fits$theirs), tolerance = 1e-6)
})

test_that("a parametric penalty agrees with mgcv", {
  data <- c(sim, list(dummies = model.matrix(~ g - 1, sim)))
  agrees(y ~ dummies + s(x), data = data, paraPen = list(dummies = list(diag(12))))
  linked <- list(dummies = list(diag(rep(0:1, 6)), diag(rep(1:0, 6)), L = matrix(1:2)))
  refused(ours(y ~ dummies + s(x), data = data, paraPen = linked), "the L of")
})

test_that("a model can be set up first, by either package", {
  expected <- ours(count ~ s(x) + s(z), poisson, sim)
  parts <- c("coefficients", "deviance", "aic", "residuals")
  setup <- ours(count ~ s(x) + s(z), poisson, sim, fit = FALSE)
  expect_equal(ours(G = setup)[parts], expected[parts])
  setup <- mgcv::bam(count ~ s(x) + s(z), poisson, sim, discrete = TRUE, fit = FALSE)
  expect_equal(ours(G = setup, family = poisson, discrete = TRUE)[parts], expected[parts])
  expect_equal(ours(G = setup, sp = c(3, -1))$full.sp[[1]], 3)
  refused(ours(G = setup, data = sim), "data cannot be given")
  refused(ours(G = setup, discrete = 50), "discrete cannot be given")
  refused(ours(G = setup, family = binomial), "family differs")
  refused(ours(G = mgcv::bam(y ~ s(x), data = sim, fit = FALSE)), "G must come from")
})

test_that("coef and maxit steer the search", {
  expected <- ours(count ~ s(x), poisson, sim)
  expect_equal(fitted(ours(count ~ s(x), poisson, sim, coef = coef(expected))), fitted(expected), tolerance = 1e-4)
  expect_error(ours(count ~ s(x), poisson, sim, coef = rep(1e4, 10)), "start", class = "gamhal_not_finite")
  refused(ours(count ~ s(x), poisson, sim, coef = 1:3), "coef must have 10")
  expect_error(ours(count ~ s(x), poisson, sim, control = list(maxit = 1)), class = "gamhal_not_converged")
})

test_that("arguments are found where the caller has them, and update refits", {
  inside <- function(...) {
    response <- sim$y
    covariate <- sim$x
    bam <- sim$w
    gamhal::bam(response ~ s(covariate), weights = bam, ...)
  }
  model <- gamhal::bam(y ~ s(x), data = sim, weights = w, nthreads = 2, method = "REML", device = device)
  expect_equal(coef(inside(device = device)), coef(model), ignore_attr = TRUE)
  refused(ours(y ~ s(x), data = sim, nthreads = 0), "nthreads")
  refused(ours(y ~ s(x), data = sim, control = list(nthreads = 2)), "nthreads")
  expect_identical(update(model, . ~ . + s(z))$optimizer[1], "gamhal")
})

test_that("what is not supported is refused by name", {
  unsupported <- list(
    method = "GCV.Cp", discrete = FALSE, discrete = 1, min.sp = 1, chunk.size = 100, cluster = list(1), use.chol = TRUE,
    samfrac = 0.1, in.out = list(sp = 1), nei = list(), mustart = sim$y, control = list(epsilon = 1e-3), gamma = 0,
    rho = 1, scale = NA, coef = "a", progress = "yes", device = "gpu", fit = NA
  )
  for (i in seq_along(unsupported)) {
    arguments <- modifyList(list(y ~ s(x), data = sim, device = device), unsupported[i])
    refused(do.call(gamhal::bam, arguments), paste0("^", names(unsupported)[i]))
  }
  refused(ours(count ~ s(x), poisson, sim, rho = 0.5), "^rho")
  refused(ours(y ~ s(x) + s(z) + s(u), data = sim, discrete = c(20, 30)), "^discrete")
  refused(ours(y ~ x, data = sim), "no smooth")
  refused(ours(list(y ~ s(x), ~ s(z)), data = sim), "list of formulas")
  refused(ours(~ s(x), data = sim), "response")
})

test_that("an unknown release of mgcv is refused", {
  other <- list2env(mget(names(known_forms), asNamespace("mgcv")))
  expect_no_error(check_forms(other))
  other$bgam.fitd <- function(model) NULL
  refused(check_forms(other), "bgam.fitd")
})
