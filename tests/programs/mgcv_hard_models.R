# The models of $GAMHAL_DATA/hard_models.R, and more of their kinds.
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
source(file.path(here, "mgcv_helpers.R"))
file <- file.path(Sys.getenv("GAMHAL_DATA"), "hard_models.R")
if (!file.exists(file)) quit(status = 77)
source(file)

d <- transform(d, first_gap = count * (site != 1), both_ends = ifelse(site == 2, 1, ifelse(site == 5, 0, event)),
               u = runif(240))
hard_models <- c(hard_models, list(
  zero_baseline = list(model = list(first_gap ~ site + s(x), poisson, data = d),
                       right = list(first_gap ~ relevel(site, "2") + s(x), poisson, data = d)),
  zero_and_one = list(model = list(both_ends ~ site + s(x), binomial("probit"), data = d)),
  line_and_spline = list(model = list(count ~ x + s(x, bs = "ps"), poisson, data = d)),
  stamps_by_level = list(model = list(y ~ f * stamp + s(x), data = d), right = list(y ~ f * second + s(x), data = d)),
  stamp_twice = list(model = list(y ~ stamp + second + s(x), data = d), right = list(y ~ second + s(x), data = d)),
  three_overlap = list(model = list(y ~ te(x, z, u, k = 4), data = d, sp = c(0.1, 1e17, 1e22)),
                       right = list(y ~ te(x, z, u, k = 4), data = d, sp = c(0.1, 1e9, 1e9))),
  gamma_counts = list(model = list(count ~ s(x) + s(z), poisson, data = d, gamma = 2))
))

# The lowest REML score and its edf, from the covariance of y, for an intercept and smooths of full-rank penalties.
dense_minimum <- function(setup) {
  n <- length(setup$y)
  contrasts <- qr.Q(qr(rep(1, n)), complete = TRUE)[, -1]
  y <- crossprod(contrasts, setup$y)
  parts <- Map(function(penalty, first) {
    x <- crossprod(contrasts, setup$X[, first - 1 + seq_len(ncol(penalty))])
    x %*% solve(penalty, t(x))
  }, setup$S, setup$off)
  figures <- function(log_sp) {
    v <- Reduce(`+`, Map(`*`, parts, exp(-log_sp)), diag(n - 1))
    scale <- sum(y * solve(v, y)) / (n - 1)
    c(score = ((n - 1) * (1 + log(2 * pi * scale)) + c(determinant(v)$modulus) + log(n)) / 2,
      edf = n - sum(diag(solve(v))))
  }
  minima <- vapply(c(0, 5, 10), function(start) {
    figures(optim(rep(start, length(parts)), function(log_sp) figures(log_sp)[["score"]], method = "L-BFGS-B",
                  lower = -10, upper = 30, control = list(factr = 1e3))$par)
  }, numeric(2))
  minima[, which.min(minima["score", ])]
}
# Rounding decides the null-space penalty of mgcv's "cs" basis, so the stored figures are those of some machines only.
hard_models$wide$right <- dense_minimum(do.call(gam, c(hard_models$wide$model, fit = FALSE)))

dependent <- c("shared_and_by", "line_and_smooth", "empty_cell", "line_and_spline", "stamp_twice")
infinite <- list(zero_level = 4, zero_baseline = 1, zero_and_one = c(2, 5))

for (name in names(hard_models)) {
  case <- hard_models[[name]]
  right <- if (is.null(case$right)) case$model else case$right
  found <- gam_reml(do.call(gam, c(case$model, fit = FALSE)))
  warned <- function(phrase) any(grepl(phrase, found$messages))
  expect(paste(name, "warns as it should"),
         c(warned("dropped") == name %in% dependent, warned("infinity.*site") == name %in% names(infinite),
           length(found$dropped) == name %in% dependent, found$coefficients[found$dropped] == 0))
  if (!is.list(right)) {
    errors <- c(score = found$reml_score, edf = found$edf_total) - right
    expect_close(name, errors[!is.na(right)], c(1e-3, 0.05)[!is.na(right)])
    next
  }
  model <- suppressWarnings(do.call(gam, c(right, method = "REML")))
  rows <- switch(name, masked_row = d$kept > 0, if (name %in% names(infinite)) !d$site %in% infinite[[name]] else TRUE)
  expect_same_fit(name, found, model, rows)
  if (name %in% names(infinite)) expect("  the limit", abs(found$fitted - model$y)[!rows] < 1e-8)
  if (!name %in% c(dependent, names(infinite))) {
    expect_close("", c(score = found$reml_score - unname(model$gcv.ubre)), 1e-3)
  }
  if (name == "t2") {
    # Where lambda runs to infinity, a standard error is as small as the search was long.
    se <- sqrt(diag(model$Vp))
    expect_close("", c(coefficients = max(abs(found$coefficients - coef(model)) / se),
                       se = max(abs(found$coefficient_se / se - 1)[se > max(se) / 50])), c(0.05, 0.01))
  }
  # For a Gaussian model the methods are one, and for the others they must at least find the same trouble.
  if (model$family$family != "gaussian") {
    fast <- gam_reml(do.call(gam, c(case$model, fit = FALSE)), "--method fast-reml")
    expect("  under fast_reml",
           c(identical(fast$messages, found$messages), abs(fast$link - found$link)[rows] < found$link_se[rows]))
  }
}
finish()
