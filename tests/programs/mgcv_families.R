# Each family and link under each method, against gam() and bam().
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
source(file.path(here, "mgcv_helpers.R"))

set.seed(2)
n <- 400
d <- data.frame(x = runif(n), z = runif(n), f = gl(3, 1, n), w = sample(3, n, TRUE), start = seq_len(n) %% 50 == 1)
d$shape <- with(d, (sin(6 * x) + 4 * (z - 0.5)^2 + as.integer(f) / 4 + 1) / 3.75)  # From 0 to 1.
mu <- 3 + 6 * d$shape
d <- transform(d, real = mu + rnorm(n) / sqrt(w), share = rbinom(n, 4 * w, 0.1 + 0.6 * shape) / (4 * w),
               count = rpois(n, mu), size = rgamma(n, 8 * w, 8 * w / mu), clumped = rnbinom(n, mu = mu, size = 4),
               mass = rTweedie(mu, 1.4, 1.5), wander = mu + as.numeric(arima.sim(list(ar = 0.6), n)))

cases <- list(
  list("real", "gaussian(link = '%s')", c("identity", "log", "inverse"), TRUE),
  list("share", "binomial(link = '%s')", c("logit", "probit", "cloglog", "log"), TRUE),
  list("count", "poisson(link = '%s')", c("log", "identity", "sqrt"), TRUE),
  list("size", "Gamma(link = '%s')", c("inverse", "log", "identity"), TRUE),
  list("clumped", "nb(link = '%s')", c("log", "sqrt"), TRUE),
  list("clumped", "negbin(3, link = '%s')", c("log", "sqrt"), TRUE),
  list("size", "inverse.gaussian(link = '%s')", c("1/mu^2", "log", "inverse", "identity"), FALSE),
  list("clumped", "quasipoisson(link = '%s')", c("log", "sqrt"), FALSE),
  list("share", "quasibinomial(link = '%s')", c("logit", "probit"), FALSE),
  list("mass", "Tweedie(1.4, link = '%s')", c("log", "sqrt"), FALSE)
)

for (case in cases) for (link in case[[3]]) {
  name <- sprintf(case[[2]], link)
  d$prior <- switch(case[[1]], share = 4 * d$w, real = , size = d$w, 1)
  formula <- reformulate(c("f", "s(x, bs = 'cr')", "s(z, bs = 'cr')"), case[[1]])
  fit <- function(fitter, ...) fitter(formula, eval(str2lang(name)), d, weights = prior, ...)
  setup <- gam(formula, eval(str2lang(name)), d, weights = prior, fit = FALSE)
  if (case[[4]]) {
    model <- fit(gam, method = "REML")
    found <- gam_reml(setup)
    expect_same_fit(paste(name, "reml"), found, model)
    theta <- if (startsWith(name, "nb")) found$theta / model$family$getTheta(TRUE) - 1
    expect_close("", c(score = found$reml_score - unname(model$gcv.ubre), scale = found$scale / model$scale - 1,
                       deviance = found$deviance / model$deviance - 1, theta = theta,
                       test_edf = (found$test_edf - sum(model$edf1)) / 50), 1e-3)
  }
  # Unlike gam(), bam() would estimate a scale for negbin().
  model <- fit(bam, discrete = TRUE, scale = as.numeric(startsWith(name, "negbin")))
  found <- suppressWarnings(gam_reml(setup, if (case[[4]]) "--method fast-reml"))
  expect_same_fit(paste(name, "fast_reml"), found, model)
}

formula <- wander ~ f + s(x, bs = "cr") + s(z, bs = "cr")
model <- bam(formula, data = d, weights = w, rho = 0.6, AR.start = start, discrete = TRUE)
found <- gam_reml(gam(formula, data = d, weights = w, fit = FALSE), "--rho 0.6 --method fast-reml",
                  function(folder) write_matrix_market(as.numeric(d$start), file.path(folder, "starts.mtx")))
expect_same_fit("AR1", found, model)
expect_close("", c(score = found$reml_score - unname(model$gcv.ubre), scale = found$scale / model$sig2 - 1), 1e-3)

# The first-order correction for the uncertainty in lambda, from mgcv's derivatives. Its Hessian ends with the scale.
model <- gam(real ~ s(x) + s(z), data = d, method = "REML")
added <- diag(model$db.drho %*% solve(model$outer.info$hess)[1:2, 1:2] %*% t(model$db.drho))
found <- gam_reml(model)
expect_close("the corrected covariance",
             c(added = max(abs(found$corrected_se^2 - found$coefficient_se^2 - added)) / max(added)), 1e-3)
finish()
