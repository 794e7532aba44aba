# The tests run on the reference, or on the device that GAMHAL_TEST_DEVICE names.
device <- Sys.getenv("GAMHAL_TEST_DEVICE", "reference")

simulated <- function(n = 600) {
  set.seed(7)
  data <- data.frame(
    x = runif(n), z = runif(n), u = runif(n), w = runif(n, 0.5, 2), f = factor(sample(letters[1:3], n, TRUE)),
    g = factor(sample(12, n, TRUE)), first = seq_len(n) %% 100 == 1
  )
  data$eta <- sin(2 * pi * data$x) + 4 * (data$z - 0.5)^2 + 0.3 * as.integer(data$f) * cos(5 * data$u) +
    rnorm(12, 0, 0.4)[data$g] + sin(4 * data$x * data$z)
  data$y <- data$eta + rnorm(n, 0, 0.4)
  data$count <- rnbinom(n, size = 4, mu = exp(data$eta))
  data$hits <- rbinom(n, 5, plogis(data$eta - 1))
  data$size <- rgamma(n, 8, 8 / (3 + data$eta / 2))
  data
}
sim <- simulated()

ours <- function(...) eval.parent(substitute(gamhal::bam(..., device = device, progress = FALSE)))

# Fits the model with both packages.
both <- function(..., discrete = TRUE) {
  call <- match.call()
  call$discrete <- discrete
  call[[1]] <- quote(mgcv::bam)
  theirs <- eval.parent(call)
  call[[1]] <- ours
  list(ours = eval.parent(call), theirs = theirs)
}

term_edf <- function(model) vapply(model$smooth, function(term) sum(model$edf[term$first.para:term$last.para]), 0)

# The limits are those of the library's own tests against mgcv.
expect_agreement <- function(fits) {
  expected <- predict(fits$theirs, se.fit = TRUE)
  found <- predict(fits$ours, se.fit = TRUE)
  testthat::expect_identical(names(coef(fits$ours)), names(coef(fits$theirs)))
  testthat::expect_identical(names(fits$ours$sp), names(fits$theirs$sp))
  testthat::expect_lt(max(abs(found$fit - expected$fit) / expected$se.fit, na.rm = TRUE), 0.05)
  testthat::expect_lt(max(abs(found$se.fit / expected$se.fit - 1), na.rm = TRUE), 0.01)
  testthat::expect_lt(max(abs(term_edf(fits$ours) - term_edf(fits$theirs))), 0.05)
  testthat::expect_equal(fits$ours$linear.predictors, fits$theirs$linear.predictors, tolerance = 2e-3)
  parts <- c("sig2", "deviance", "null.deviance", "aic", "prior.weights", "y", "rank")
  testthat::expect_equal(fits$ours[parts], fits$theirs[parts], tolerance = 2e-3)
  # With rho, mgcv 1.9 leaves the roots of the working weights in their place.
  weights <- if (fits$theirs$AR1.rho == 0) fits$theirs$weights else fits$theirs$prior.weights
  testthat::expect_equal(fits$ours$weights, weights, tolerance = 2e-3)
  invisible(fits)
}

agrees <- function(...) expect_agreement(eval.parent(substitute(both(...))))

refused <- function(code, message) testthat::expect_error(code, message, class = "gamhal_invalid_argument")
