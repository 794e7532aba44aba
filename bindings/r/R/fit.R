# The fitting loop's replacement: fits the model that mgcv has set up, and gives what mgcv's closing code expects.

fit_model <- function(device, setup, frame, scale, start, rho, control, gamma, progress) {
  data <- observed(setup$family, setup$y, setup$w)
  parameters <- parameters_of(setup)
  if (!is.null(start) && length(start) != ncol(setup$X)) refuse("coef must have ", ncol(setup$X), " values")
  options <- c(describe_family(setup$family, scale, rho), list(
    gamma = gamma, start = as.double(start), rho = rho, max_iterations = control$maxit,
    series_starts = if (rho == 0) integer() else which(as.logical(frame[["(AR.start)"]])) - 1L
  ))
  observations <- lapply(list(y = data$y, prior_weights = data$weights, offset = setup$offset), as.double)
  fit <- .Call(
    c_fit, device, describe_design(setup, rho != 0), observations, describe_penalties(setup, parameters), options,
    progress_reporter(if (is.na(progress) && control$trace) TRUE else progress)
  )
  for (text in fit$warnings) warning(warningCondition(text, class = "gamhal_warning"))

  object <- list(
    coefficients = fit$coefficients, linear.predictors = fit$linear_predictor,
    fitted.values = setup$family$linkinv(fit$linear_predictor), y = data$y, prior.weights = data$weights,
    # With rho, the library's weights are the diagonal of a tridiagonal matrix.
    wt = if (rho == 0) fit$weights else data$weights, AR1.rho = rho, family = setup$family,
    sp = fit$lambda[match(seq_along(setup$sp), parameters)], full.sp = fit$lambda,
    sig2 = fit$scale, scale.est = fit$scale, gcv.ubre = fit$score, rank = fit$rank,
    edf = fit$edf, edf1 = fit$test_edf, edf2 = colSums(fit$corrected_covariance * fit$gram) / fit$scale,
    Vp = fit$covariance, Ve = fit$frequentist_covariance, Vc = fit$corrected_covariance,
    R = gram_root(device, fit$gram), iter = fit$iterations, mgcv.conv = TRUE, optimizer = c("gamhal", "fast_reml"),
    outer.info = list(conv = "full convergence", iter = fit$iterations)
  )
  if (inherits(setup$family, "extended.family")) object <- with_theta(object, fit$theta, setup)
  if (length(object$sp) > 0) object$outer.info$hess <- score_hessian(fit$hessian, object, setup, scale <= 0, gamma)
  object
}

# An R with crossprod(R) equal to the Gram matrix, which the tests of terms use. Newton's weights can be negative, as
# for nb with the identity link; if that makes the matrix indefinite, R is of its positive part.
gram_root <- function(device, gram) {
  factor <- tryCatch(.Call(c_pivoted_cholesky, device, gram), gamhal_not_positive_definite = function(error) NULL)
  if (!is.null(factor)) return(factor$upper[, order(factor$permutation), drop = FALSE])
  parts <- eigen(gram, symmetric = TRUE)
  sqrt(pmax(parts$values, 0)) * t(parts$vectors)
}

# The family nb holds its theta, and works out its own name and null deviance.
with_theta <- function(object, theta, setup) {
  object$family$putTheta(log(theta))
  found <- object$family$postproc(
    object$family, object$y, object$prior.weights, object$fitted.values, object$linear.predictors, setup$offset,
    setup$intercept
  )
  object$family$family <- found$family
  object$null.deviance <- found$null.deviance
  object
}

# With `progress` NA, it speaks once the fit has run for `patience` seconds.
progress_reporter <- function(progress, patience = 2) {
  begun <- proc.time()[["elapsed"]]
  function(iteration, score, gradient) {
    seconds <- proc.time()[["elapsed"]] - begun
    if (if (is.na(progress)) seconds >= patience else progress) {
      message(sprintf("gamhal: %.1f s, iteration %d, score %.4f, slope %.2g", seconds, iteration, score, gradient))
    }
  }
}
